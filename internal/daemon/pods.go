package daemon

import (
	"context"
	"net"

	"go.uber.org/zap"

	"elanad/internal/config"
	"elanad/internal/exporter"
	"elanad/internal/kube"
	"elanad/internal/probe"
)

// followPods keeps a runner for each Ready pod that the probe selects.
func (d *Daemon) followPods(ctx context.Context, p config.Probe) {
	name, runners := p.Spec.Name, map[string]*task[kube.Pod]{}
	log := d.Log.With(zap.String("probe", name))
	defer func() {
		reconcile(ctx, runners, nil, nil)
		d.Exporter.DropDiscovery(name)
		d.change(func() { delete(d.troubles, name) })
	}()
	d.Exporter.SetDiscovery(name, exporter.Discovery{})
	wasCurrent := true
	d.Cluster.Follow(ctx, *p.Pods, func(pods []kube.Pod, trouble error) {
		wanted := map[string]kube.Pod{}
		for _, pod := range pods {
			wanted[pod.Namespace+"/"+pod.Name] = pod
		}
		reconcile(ctx, runners, wanted, func(ctx context.Context, pod kube.Pod) { d.runProbe(ctx, d.aimedAt(p, pod), pod, len(wanted)) })

		d.Exporter.SetDiscovery(name, exporter.Discovery{Current: trouble == nil, Pods: len(pods)})
		d.change(func() {
			if delete(d.troubles, name); trouble != nil {
				d.troubles[name] = trouble.Error()
			}
		})
		if trouble != nil && wasCurrent {
			log.Warn("cannot follow the pods; the last list stands", zap.Int("pods", len(pods)), zap.Error(trouble))
		} else if trouble == nil && !wasCurrent {
			log.Info("following the pods again", zap.Int("pods", len(pods)))
		}
		wasCurrent = trouble == nil
	})
}

// aimedAt takes a pod's address and nothing else from it: scheme, port, path and credentials are the configuration's.
func (d *Daemon) aimedAt(p config.Probe, pod kube.Pod) config.Probe {
	t := &p.Target
	t.Endpoint = t.Endpoint.WithHost(net.JoinHostPort(pod.IP.String(), t.Endpoint.Base().Port()))
	if t.Place = probe.OtherHost; pod.Local {
		t.Place = probe.ThisHost
		if t.GPUs.Mode == probe.AutoGPUs && d.Cluster.KnowsGPUs() {
			t.GPUs.Lookup = d.Cluster.GPUsOf(pod)
		}
	}
	return p
}
