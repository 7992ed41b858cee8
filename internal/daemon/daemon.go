// Package daemon decides when to probe: each target on its own schedule, reconciled with the configuration.
package daemon

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"reflect"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"

	"elanad/internal/config"
	"elanad/internal/exporter"
	"elanad/internal/kube"
	"elanad/internal/probe"
	"elanad/internal/web"
)

// Options is what a daemon is made of.
type Options struct {
	// Load reads the configuration, at the start and for each reload.
	Load     func() ([]config.Probe, error)
	Host     *probe.Host
	Exporter *exporter.Exporter
	Cluster  *kube.Cluster
	Log      *zap.Logger
}

// Daemon runs the configured probes.
type Daemon struct {
	Options
	reloads chan chan error

	mu          sync.Mutex
	probes      []config.Probe
	configError string
	groups      map[string]*task[config.Probe]
	runners     map[*runner]struct{}
	troubles    map[string]string // by probe: why its list of pods is stale
}

// New starts nothing.
func New(options Options) *Daemon {
	return &Daemon{
		Options: options, reloads: make(chan chan error),
		groups: map[string]*task[config.Probe]{}, runners: map[*runner]struct{}{}, troubles: map[string]string{},
	}
}

// task is a goroutine that works from a description.
type task[T any] struct {
	from   T
	cancel context.CancelFunc
	done   chan struct{}
}

// reconcile leaves running the tasks whose description is unchanged, stops the others, and starts what is missing.
func reconcile[T any](ctx context.Context, tasks map[string]*task[T], wanted map[string]T, run func(context.Context, T)) {
	var stopping []*task[T]
	for name, t := range tasks {
		if now, stays := wanted[name]; !stays || !reflect.DeepEqual(now, t.from) {
			t.cancel()
			stopping = append(stopping, t)
			delete(tasks, name)
		}
	}
	for _, t := range stopping {
		<-t.done // its series must be gone before a successor's appear
	}
	for name, from := range wanted {
		if tasks[name] == nil {
			own, cancel := context.WithCancel(ctx)
			t := &task[T]{from, cancel, make(chan struct{})}
			tasks[name] = t
			go func() {
				defer close(t.done)
				run(own, from)
			}()
		}
	}
}

// Configure reads the configuration. A bad one is refused, and the one before it stands.
func (d *Daemon) Configure() error {
	probes, err := d.Load()
	for _, p := range probes {
		if err == nil && p.Pods != nil {
			err = d.Cluster.Check(*p.Pods)
		}
	}
	d.Exporter.SetReloaded(err == nil)
	d.mu.Lock()
	defer d.mu.Unlock()
	if err != nil {
		d.configError = err.Error()
		return err
	}
	d.probes, d.configError = probes, ""
	for _, p := range probes {
		for _, warning := range p.Warnings() {
			d.Log.Warn(warning, zap.String("probe", p.Spec.Name))
		}
	}
	return nil
}

// Run probes what Configure read, until the context ends.
func (d *Daemon) Run(ctx context.Context) {
	defer reconcile(ctx, d.groups, nil, nil)
	d.apply(ctx)
	for {
		select {
		case <-ctx.Done():
			return
		case outcome := <-d.reloads:
			err := d.Configure()
			if err != nil {
				d.Log.Error("the new configuration is refused; the old one runs on", zap.Error(err))
			} else {
				d.apply(ctx)
				d.Log.Info("configuration reloaded", zap.Int("probes", len(d.groups)))
			}
			outcome <- err
		}
	}
}

func (d *Daemon) apply(ctx context.Context) {
	wanted := map[string]config.Probe{}
	for _, p := range d.configured() {
		wanted[p.Spec.Name] = p
	}
	reconcile(ctx, d.groups, wanted, func(ctx context.Context, p config.Probe) {
		if p.Pods != nil {
			d.followPods(ctx, p)
		} else {
			d.runProbe(ctx, p, kube.Pod{}, len(wanted))
		}
	})
}

func (d *Daemon) runProbe(ctx context.Context, p config.Probe, pod kube.Pod, peers int) {
	r := newRunner(d, p, pod)
	d.change(func() { d.runners[r] = struct{}{} })
	// Many probes start over a longer time, so that their warm-ups do not come as a burst.
	r.run(ctx, time.Second+time.Duration(peers)*25*time.Millisecond)
	d.change(func() { delete(d.runners, r) })
	r.series.Remove()
}

func (d *Daemon) change(apply func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	apply()
}

func (d *Daemon) configured() (probes []config.Probe) {
	d.change(func() { probes = d.probes })
	return probes
}

// Reload reads the configuration again, and returns when it is in force or refused.
func (d *Daemon) Reload(ctx context.Context) error {
	outcome := make(chan error, 1)
	select {
	case d.reloads <- outcome:
		return <-outcome
	case <-ctx.Done():
		return errors.New("the daemon is stopping")
	}
}

// Config is the configuration in force, without its secrets.
func (d *Daemon) Config() ([]byte, error) { return config.Redacted(d.configured()) }

// State is what the status page shows.
func (d *Daemon) State() web.State {
	state := web.State{GPUs: d.Host.Power.Snapshots()}
	d.mu.Lock()
	runners := slices.Collect(maps.Keys(d.runners))
	if d.configError != "" {
		state.Problems = append(state.Problems, "The configuration is refused: "+d.configError)
	}
	for _, name := range slices.Sorted(maps.Keys(d.troubles)) {
		state.Problems = append(state.Problems, "The list of pods for "+name+" may be stale: "+d.troubles[name])
	}
	d.mu.Unlock()
	for _, r := range runners {
		state.Probes = append(state.Probes, r.history.view())
	}
	slices.SortFunc(state.Probes, func(a, b web.Probe) int { return cmp.Compare(a.ID(), b.ID()) })
	return state
}
