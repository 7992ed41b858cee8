package daemon

import (
	"context"
	"net"
	"sync"

	"go.uber.org/zap"

	"elanad/internal/config"
	"elanad/internal/kube"
	"elanad/internal/probe"
	"elanad/internal/sink"
)

// followPods keeps a runner for each Ready pod that the probe selects.
func (d *Daemon) followPods(ctx context.Context, p *config.Probe) {
	name := p.Spec.Name
	log := d.Log.With(zap.String("probe", name))
	runners := map[string]*task[kube.Pod]{}
	defer d.change(func() { delete(d.discoveries, name) })
	defer reconcile(ctx, runners, nil, nil)

	d.change(func() { d.discoveries[name] = sink.Discovery{Probe: name} })
	wasCurrent := true
	d.Cluster.Follow(ctx, *p.Pods, func(pods []kube.Pod, trouble error) {
		wanted := map[string]kube.Pod{}
		for _, pod := range pods {
			wanted[pod.Namespace+"/"+pod.Name] = pod
		}
		reconcile(ctx, runners, wanted, func(ctx context.Context, pod kube.Pod) {
			var models sync.WaitGroup
			for _, one := range d.aimedAt(*p, pod).EachModel() {
				models.Go(func() { d.runProbe(ctx, &one, pod, len(wanted)) })
			}
			models.Wait()
		})

		state := sink.Discovery{Probe: name, Pods: len(pods), Current: trouble == nil}
		if trouble != nil {
			state.Trouble = trouble.Error()
		}
		d.change(func() { d.discoveries[name] = state })
		if wasCurrent && !state.Current {
			log.Warn("cannot follow the pods; the last list stands", zap.Int("pods", len(pods)), zap.Error(trouble))
		} else if state.Current && !wasCurrent {
			log.Info("following the pods again", zap.Int("pods", len(pods)))
		}
		wasCurrent = state.Current
	})
}

// aimedAt takes a pod's address and nothing else from it: scheme, port, path and credentials are the configuration's.
func (d *Daemon) aimedAt(p config.Probe, pod kube.Pod) config.Probe {
	t := &p.Target
	t.Endpoint = t.Endpoint.WithHost(net.JoinHostPort(pod.IP.String(), t.Endpoint.Base().Port()))
	t.Place = probe.OtherHost
	if pod.Local {
		t.Place = probe.ThisHost
		if t.GPUs.Mode == probe.AutoGPUs && d.Cluster.KnowsGPUs() {
			t.GPUs.Lookup = d.Cluster.GPUsOf(pod)
		}
	}
	return p
}
