package power

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Binding is the GPUs whose power belongs to one server.
type Binding struct {
	GPUs []*GPU
	// Shared says that other tenants may use them unseen: MIG, time slices or MPS.
	Shared bool
}

// The reasons for which All binds nothing.
var (
	ErrNoGPU   = errors.New("no GPU was found")
	ErrNoPower = errors.New("the GPU gives no power reading, as is usual on a vGPU")
)

// All binds every GPU of the first Kind that gives a power reading. So a processor's own graphics
// are left out beside a card, and a GPU that two sensors show is counted once.
func (m *Monitor) All() (Binding, error) {
	err := ErrNoGPU
	for kind := Card; kind < Other; kind++ {
		var b Binding
		for _, gpu := range m.GPUs() {
			switch s := gpu.Snapshot(); {
			case s.Kind != kind:
			case s.Powerless:
				err = ErrNoPower
			default:
				b.GPUs = append(b.GPUs, gpu)
				b.Shared = b.Shared || s.Partitioned
			}
		}
		if len(b.GPUs) > 0 {
			return b, nil
		}
	}
	return Binding{}, err
}

// Named binds the devices with the given ids: a UUID, an index, or an id as a Kubernetes device plugin gives it.
func (m *Monitor) Named(ids []string) (Binding, error) {
	var b Binding
	gpus := m.GPUs()
	wanted := make([]bool, len(gpus))
	for _, id := range ids {
		// "GPU-…::2" is a time slice; "nvidia0/gi3" and "nvidia0/vgpu1" are GKE's partitions.
		card, _, sliced := strings.Cut(id, "::")
		card, _, partitioned := strings.Cut(card, "/")
		card = strings.Replace(card, "MIG-GPU-", "GPU-", 1) // drivers before R470 name the parent
		at := slices.IndexFunc(gpus, func(g *GPU) bool {
			s := g.Snapshot()
			return strings.EqualFold(s.UUID, card) || slices.Contains(s.Aliases, card)
		})
		if at < 0 {
			return Binding{}, fmt.Errorf("no GPU here is called %q; \"elanad doctor\" lists them", id)
		}
		wanted[at] = true
		b.Shared = b.Shared || sliced || partitioned || gpus[at].Snapshot().Partitioned
	}
	for i, gpu := range gpus { // one order for all, since turns are taken in it
		if wanted[i] {
			b.GPUs = append(b.GPUs, gpu)
		}
	}
	return b, nil
}

// Model names the kind of GPU that is bound, or the kinds.
func (b Binding) Model() string {
	var models []string
	for _, gpu := range b.GPUs {
		models = append(models, gpu.Snapshot().Model)
	}
	slices.Sort(models)
	return strings.Join(slices.Compact(models), "+")
}
