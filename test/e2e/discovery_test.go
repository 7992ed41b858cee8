//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"net"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc"
	podresources "k8s.io/kubelet/pkg/apis/podresources/v1"

	"elanad/internal/sim"
	h "elanad/test/harness"
)

// allotted is each pod's device, in every form that a device plugin uses, and the stand-in GPU that it means.
var allotted = map[string]struct{ resource, id, gpu string }{
	"whole":   {"nvidia.com/gpu", "GPU-standin-0", "0"},
	"slice":   {"nvidia.com/gpu.shared", "GPU-standin-1::3", "1"},
	"index":   {"nvidia.com/gpu", "2", "2"},
	"gke":     {"nvidia.com/gpu", "nvidia4", "3"},
	"gke-mig": {"nvidia.com/gpu", "nvidia3/gi3/vgpu1", "4"},
	"renamed": {"example.com/accelerator", "GPU-standin-5", "5"},
	"dra":     {"", "gpu-6", "6"},
	"mig":     {"nvidia.com/mig-1g.10gb", "MIG-standin-7::1", "7"},
	"no-gpu":  {"example.com/nic", "0", ""},
}

// kubelet speaks the pod-resources protocol with the kubelet's own generated code.
type kubelet struct {
	podresources.UnimplementedPodResourcesListerServer
}

func (kubelet) List(
	context.Context, *podresources.ListPodResourcesRequest,
) (*podresources.ListPodResourcesResponse, error) {
	var list podresources.ListPodResourcesResponse
	for pod, device := range allotted {
		list.PodResources = append(list.PodResources, &podresources.PodResources{
			Namespace:  "llm",
			Name:       pod,
			Containers: []*podresources.ContainerResources{containerWith(device.resource, device.id)},
		})
	}
	return &list, nil
}

// containerWith gives the device through Dynamic Resource Allocation if no resource is named.
func containerWith(resource, id string) *podresources.ContainerResources {
	if resource != "" {
		return &podresources.ContainerResources{
			Devices: []*podresources.ContainerDevices{{ResourceName: resource, DeviceIds: []string{id}}},
		}
	}
	claims := []*podresources.ClaimResource{{DriverName: "gpu.nvidia.com", PoolName: "here", DeviceName: id}}
	return &podresources.ContainerResources{DynamicResources: []*podresources.DynamicResource{{ClaimResources: claims}}}
}

func startKubelet(t *testing.T) (socket string) {
	socket = filepath.Join(t.TempDir(), "k.sock")
	listener, err := net.Listen("unix", socket)
	h.Must(t, err)
	server := grpc.NewServer()
	podresources.RegisterPodResourcesListerServer(server, kubelet{})
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	return socket
}

// addPod has an annotation and a port that must not be believed, and a finalizer that holds it while it is deleted.
func (c *cluster) addPod(t *testing.T, name, app, node string) {
	manifest := fmt.Sprintf(`{apiVersion: v1, kind: Pod,
  metadata: {name: %s, labels: {app: %s}, finalizers: [example.com/hold], annotations: {prometheus.io/port: "1"}},
  spec: {nodeName: %s, containers: [{name: c, image: i, ports: [{containerPort: 1}]}]}}`, name, app, node)
	c.kubectl(t, manifest, "apply --namespace llm -f -")
	c.setReady(t, name, "True")
}

func (c *cluster) setReady(t *testing.T, pod, status string) {
	patch := fmt.Sprintf(`{"status":{"podIP":"127.0.0.1","conditions":[{"type":"Ready","status":%q}]}}`, status)
	c.kubectl(t, "", "patch --namespace llm pod "+pod+" --subresource status --type merge --patch "+patch)
}

func discovery(t *testing.T, c *cluster) {
	server := httptest.NewServer(sim.NewServer(sim.Behaviour{Prefill: 20 * time.Millisecond}, nil))
	t.Cleanup(server.Close)
	_, port, _ := net.SplitHostPort(server.Listener.Addr().String())
	values := []string{"--set", "discovery.namespaces={llm},discovery.port=" + port +
		",podResources.enabled=true,podResources.dra=true" +
		",config.defaults.interval=1s,config.defaults.output_tokens=2"}
	c.kubectl(t, render(t, "host", values...), "apply -f -")
	c.kubectl(t, "", "create --namespace llm serviceaccount default")
	c.kubectl(t, `{apiVersion: resource.k8s.io/v1, kind: ResourceSlice, metadata: {name: here},
  spec: {driver: gpu.nvidia.com, nodeName: here, pool: {name: here, generation: 1, resourceSliceCount: 1},
    devices: [{name: gpu-6, attributes: {uuid: {string: GPU-standin-6}}}]}}`, "apply -f -")
	for _, forbidden := range []string{
		"get secrets --namespace llm", "list pods --namespace default", "delete pods --namespace llm",
	} {
		stdout, _, _ := h.Run(t, c.command("", "auth can-i --as system:serviceaccount:host:elanad "+forbidden))
		if !strings.HasPrefix(stdout, "no") {
			t.Errorf("the chart's account can %s", forbidden)
		}
	}

	kubeconfig := c.kubeconfig(t, strings.TrimSpace(c.kubectl(t, "", "create token elanad --namespace host")))
	run := func(config string) *h.Daemon {
		cmd := h.Elanad("run", "--config.file", config, "--kube.config", kubeconfig,
			"--kube.pod-resources-socket", startKubelet(t))
		cmd.Env = append(h.NVML(t, "-DMIG"), "STANDIN_GPUS=8", "NODE_NAME=here")
		return h.StartDaemon(t, cmd)
	}
	d := run(renderedConfig(t, "host", values...))
	page := d.Await(t, 1, "elana_discovery_up")
	if strings.Contains(page, "elana_slo_") {
		t.Error("with no pods there are SLO series, which could page")
	}
	c.addPod(t, "elsewhere", "vllm", "there")
	c.addPod(t, "unrelated", "web", "here")
	for pod := range allotted {
		c.addPod(t, pod, "vllm", "here")
	}
	of := func(pod string) string { return `target_namespace="llm",target_pod="` + pod + `"` }
	for pod, device := range allotted {
		page := d.Await(t, 1, "elana_probes_total", `result="ok"`, of(pod))
		if strings.Contains(page, of("elsewhere")) || strings.Contains(page, of("unrelated")) {
			t.Error("a pod on another node, or of another app, is probed")
		}
		if device.gpu == "" && h.Sum(page, "elana_probe_gpu_info", of(pod)) > 0 {
			t.Errorf("%s has no GPU, and was given one", pod)
		}
		if device.gpu != "" {
			d.Await(t, 1, "elana_probe_gpu_info", of(pod), `gpu_uuid="GPU-standin-`+device.gpu+`"`)
		}
	}

	gone := func(pod string) {
		h.Eventually(t, "the series of "+pod+" to go", func() bool {
			return !strings.Contains(d.Await(t, 1, "elana_build_info"), of(pod))
		})
	}
	c.setReady(t, "slice", "False")
	gone("slice")
	c.kubectl(t, "", "delete --namespace llm pod gke --wait=false") // it stays, and stays Ready
	gone("gke")

	everywhere := run(renderedConfig(t, "host", values[0], values[1]+",kind=Deployment"))
	page = everywhere.Await(t, 1, "elana_probes_total", `result="ok"`, of("elsewhere"))
	if h.Sum(page, "elana_probe_gpu_info", of("elsewhere")) > 0 {
		t.Error("a local GPU was charged to a pod on another node")
	}
	everywhere.Stop()

	c.server.Stop()
	h.Eventually(t, "the daemon to say that its list is stale", func() bool {
		return strings.Contains(h.Get(d.URL), "may be stale")
	})
	made := h.Sum(h.Get(d.URL+"/metrics"), "elana_probes_total", of("whole"))
	h.Contains(t, d.Await(t, made+2, "elana_probes_total", of("whole")), `elana_discovery_up{probe="llm"} 0`)
	c.startServer(t)
	c.setReady(t, "slice", "True")
	d.Await(t, 1, "elana_probes_total", of("slice"))
	page = d.Await(t, 1, "elana_discovery_up")
	if h.Sum(page, "elana_probes_total", of("whole")) < made+2 {
		t.Error("a pod that never left lost its counts")
	}
}
