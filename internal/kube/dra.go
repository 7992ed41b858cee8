package kube

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"

	podresources "k8s.io/kubelet/pkg/apis/podresources/v1"
)

const draDriver = "gpu.nvidia.com"

type draAttribute struct{ String string }

type resourceSlices struct {
	Items []struct {
		Spec struct {
			Pool    struct{ Name string }
			Devices []struct {
				Name       string
				Attributes struct{ UUID, ParentUUID draAttribute }
			}
		}
	}
}

// resolveClaims looks up devices of Dynamic Resource Allocation, which the kubelet knows by pool and name alone.
func (c *Cluster) resolveClaims(ctx context.Context, claims []*podresources.ClaimResource) ([]string, error) {
	body, err := c.get(ctx, "apis/resource.k8s.io/v1/resourceslices", url.Values{
		"fieldSelector": {"spec.driver=" + draDriver + ",spec.nodeName=" + c.NodeName},
	})
	if err != nil {
		return nil, fmt.Errorf("listing ResourceSlices: %w", err)
	}
	var slices resourceSlices
	if err := errors.Join(json.NewDecoder(body).Decode(&slices), body.Close()); err != nil {
		return nil, err
	}
	uuids := map[[2]string]string{}
	for _, slice := range slices.Items {
		for _, device := range slice.Spec.Devices {
			// A MIG instance draws its parent's power.
			uuids[[2]string{slice.Spec.Pool.Name, device.Name}] = cmp.Or(device.Attributes.ParentUUID.String, device.Attributes.UUID.String)
		}
	}
	ids := make([]string, len(claims))
	for i, claim := range claims {
		if ids[i] = uuids[[2]string{claim.GetPoolName(), claim.GetDeviceName()}]; ids[i] == "" {
			return nil, fmt.Errorf("no ResourceSlice gives the UUID of device %q", claim.GetDeviceName())
		}
	}
	return ids, nil
}
