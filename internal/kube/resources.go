package kube

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	podresources "k8s.io/kubelet/pkg/apis/podresources/v1"
)

const kubeletTimeout = 2 * time.Second

// KnowsGPUs reports whether pods' GPUs can be looked up.
func (c *Cluster) KnowsGPUs() bool { return c.PodResourcesSocket != "" }

// GPUsOf returns a function that gives the ids of a local pod's GPUs, as the device plugin names them.
// A pod keeps its devices for life, so the kubelet is asked only until it has answered.
func (c *Cluster) GPUsOf(pod Pod) func(context.Context) ([]string, error) {
	var known atomic.Pointer[[]string]
	return func(ctx context.Context) ([]string, error) {
		if ids := known.Load(); ids != nil {
			return *ids, nil
		}
		ids, err := c.askKubelet(ctx, pod)
		if err != nil {
			return nil, fmt.Errorf("the kubelet's pod-resources socket: %w", err)
		}
		known.Store(&ids)
		return ids, nil
	}
}

func (c *Cluster) askKubelet(ctx context.Context, pod Pod) ([]string, error) {
	ctx, cancel := context.WithTimeout(ctx, kubeletTimeout)
	defer cancel()
	conn, err := grpc.NewClient("unix:"+c.PodResourcesSocket, grpc.WithTransportCredentials(insecure.NewCredentials()))
	if err != nil {
		return nil, err
	}
	defer func() { _ = conn.Close() }()
	kubelet := podresources.NewPodResourcesListerClient(conn)
	list, err := kubelet.List(ctx, &podresources.ListPodResourcesRequest{}, grpc.MaxCallRecvMsgSize(16<<20))
	if err != nil {
		return nil, err
	}
	for _, resources := range list.GetPodResources() {
		if resources.GetNamespace() == pod.Namespace && resources.GetName() == pod.Name {
			return c.gpusIn(ctx, resources)
		}
	}
	return nil, errors.New("it does not list the pod")
}

func (c *Cluster) gpusIn(ctx context.Context, pod *podresources.PodResources) (ids []string, err error) {
	var claimed []*podresources.ClaimResource
	for _, container := range pod.GetContainers() {
		for _, devices := range container.GetDevices() {
			for _, id := range devices.GetDeviceIds() {
				if isGPU(devices.GetResourceName(), id) {
					ids = append(ids, id)
				}
			}
		}
		for _, dynamic := range container.GetDynamicResources() {
			for _, claim := range dynamic.GetClaimResources() {
				if claim.GetDriverName() == draDriver {
					claimed = append(claimed, claim)
				}
			}
		}
	}
	if len(claimed) == 0 {
		return ids, nil
	}
	dynamic, err := c.resolveClaims(ctx, claimed)
	return append(ids, dynamic...), err
}

// isGPU also looks at the id, since the device plugin may be set to advertise GPUs under other names.
func isGPU(resource, id string) bool {
	return strings.HasPrefix(resource, "nvidia.com/gpu") || strings.HasPrefix(resource, "nvidia.com/mig-") ||
		strings.HasPrefix(id, "GPU-") || strings.HasPrefix(id, "MIG-")
}
