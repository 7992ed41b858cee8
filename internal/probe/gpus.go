package probe

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"slices"

	"elanad/internal/measure"
	"elanad/internal/power"
)

var gpuID = regexp.MustCompile(`\b(GPU|MIG)-[0-9A-Za-z-]{8,}(::\d+)?`)

// bind finds the target's GPUs. The error says what to set; there is none where no GPU is to be expected.
func (p *Prober) bind(ctx context.Context) (power.Binding, error) {
	choice, monitor := p.target.GPUs, p.host.Power
	if choice.Mode == NoGPUs || p.target.Place == OtherHost {
		return power.Binding{}, nil
	}
	monitor.AwaitReady(ctx)
	if choice.File != "" {
		content, err := readSmallFile(choice.File, 64<<10)
		if err != nil {
			return power.Binding{}, fmt.Errorf("gpus_file: %w", err)
		}
		if choice.IDs = gpuID.FindAllString(content, -1); len(choice.IDs) == 0 {
			return power.Binding{}, errors.New("gpus_file names no GPU by its UUID")
		}
	}
	if choice.Lookup != nil {
		var err error
		if choice.IDs, err = choice.Lookup(ctx); err != nil {
			return power.Binding{}, err
		}
	}
	if choice.Mode == NamedGPUs || choice.Lookup != nil {
		return monitor.Named(choice.IDs)
	}
	all, err := monitor.All()
	switch {
	case choice.Mode == AllGPUs:
		return all, err
	case len(all.GPUs) == 0:
		return power.Binding{}, nil
	case !p.knowledge().local:
		return power.Binding{}, errors.New("the server is not on this host; if it does use a GPU here, name that in gpus (--gpus)")
	case len(all.GPUs) > 1:
		return power.Binding{}, fmt.Errorf("this host has %d GPUs; set gpus (--gpus) to the server's UUIDs or indices, or to all", len(all.GPUs))
	}
	return all, nil
}

// GPUs says which GPUs are bound, or else what to set to bind some.
func (p *Prober) GPUs(ctx context.Context) (bound []power.Snapshot, advice string) {
	binding, err := p.bind(ctx)
	if err != nil {
		return nil, err.Error()
	}
	if p.knowledge().serving == notServing {
		return nil, "probes leave the GPU at idle power, as a forwarded port or a CPU server does; set gpus (--gpus) if it is the server's all the same"
	}
	for _, gpu := range binding.GPUs {
		bound = append(bound, gpu.Snapshot())
	}
	return bound, ""
}

func (p *Prober) onThisHost(ctx context.Context) bool {
	if p.target.Place != "" || p.target.GPUs.Mode == NoGPUs {
		return p.target.Place == ThisHost
	}
	resolving, cancel := context.WithTimeout(ctx, p.asideTimeout())
	defer cancel()
	addresses, err := net.DefaultResolver.LookupNetIP(resolving, "ip", p.target.Endpoint.Base().Hostname())
	if err != nil {
		return false
	}
	own, _ := net.InterfaceAddrs()
	return !slices.ContainsFunc(addresses, func(address netip.Addr) bool {
		address = address.Unmap()
		return !address.IsLoopback() && !address.IsUnspecified() && !slices.ContainsFunc(own, func(a net.Addr) bool {
			prefix, err := netip.ParsePrefix(a.String())
			return err == nil && prefix.Addr() == address
		})
	})
}

// serving is what probes have shown of whether the bound GPUs are the server's.
type serving int

const (
	undecided serving = iota
	isServing
	notServing
)

// gpusServe checks a binding that rests on a guess, or that the server's address speaks against.
func (p *Prober) gpusServe(load measure.Load, phases measure.Phases, timelines []measure.Timeline, ttlt float64) (serve bool) {
	const leastRise = 1.04
	k := p.knowledge()
	certain := k.local && (p.target.GPUs.Mode != AutoGPUs || p.target.GPUs.Lookup != nil)
	if certain || phases.Request == nil {
		return k.serving != notServing
	}
	responded, low := false, true
	for i := range timelines {
		mean, flat := timelines[i].Flat()
		responded, low = responded || !flat, low && mean < timelines[i].Ceiling/8 // a quarter of the power limit
	}
	if phases.Idle != nil {
		responded = phases.Request.Joules > leastRise*phases.Idle.Over(ttlt)
	}
	switch {
	case load == measure.Busy: // a busy card may be flat at its limit, but not at a fraction of it
		return k.serving == isServing || k.serving == undecided && (responded || !low)
	case responded:
		k.serving = isServing
	case k.serving == undecided || load == measure.Idle && phases.Idle != nil:
		k.serving = notServing
	}
	p.learn(func(known *knowledge) { known.serving = k.serving })
	return k.serving == isServing
}
