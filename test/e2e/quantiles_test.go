//go:build e2e

package e2e

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	client "github.com/prometheus/client_golang/prometheus"

	"elanad/internal/exporter"
	"elanad/internal/measure"
	"elanad/internal/power"
	"elanad/internal/sink"
	h "elanad/test/harness"
)

// lognormal is the value that a share of such a distribution lies under.
func lognormal(median, spread, share float64) float64 {
	return median * math.Exp(spread*math.Sqrt2*math.Erfinv(2*share-1))
}

// TestQuantilesKeepTheirStatedBounds slides latencies of several spreads across two classic buckets.
func TestQuantilesKeepTheirStatedBounds(t *testing.T) {
	t.Parallel()
	const probes, positions = 1000, 40
	spreads := []float64{0.001, 0.05, 0.3}
	p := startBackfillable(t)
	now := time.Now().Truncate(time.Minute)
	e := &exporter.Exporter{
		GPUs:   func() []power.Snapshot { return nil },
		Status: func() sink.Status { return sink.Status{} },
	}
	registry := client.NewRegistry()
	registry.MustRegister(e)

	truth := map[string]float64{}
	feeds := map[sink.Feed][]float64{}
	for _, spread := range spreads {
		for position := range positions {
			name := fmt.Sprintf("%g/%d", spread, position)
			median := 0.125 * math.Exp2((float64(position)+0.2)/positions)
			truth[name] = lognormal(median, spread, 0.99)
			feed := e.Open(sink.Subject{Name: name, Model: "m"})
			for i := range probes {
				feeds[feed] = append(feeds[feed], lognormal(median, spread, (float64(i)+0.5)/probes))
			}
		}
	}
	out := backfill{}
	for _, at := range []time.Time{now.Add(-time.Minute), now} { // the panel shows the rise from one to the other
		for feed, latencies := range feeds {
			for _, ttft := range latencies {
				result := measure.Result{Outcome: measure.OK, Load: measure.Idle, Latency: measure.Latency{TTFT: &ttft}}
				feed.Ticked(&sink.Tick{Record: &measure.Record{Result: result}})
			}
		}
		storeBothForms(t, out, registry, at)
	}
	out.send(t, p)

	for form, bounds := range map[string][2]float64{"classic": {-0.29, 0.42}, "native": {-0.045, 0.045}} {
		for _, spread := range spreads {
			var errs []float64
			chosen := variables{probe: fmt.Sprintf("%s %g/.*", form, spread), load: "idle"}
			for _, s := range p.at(t, now, namedQuery(t, "TTFT/C").with(chosen)) {
				errs = append(errs, s.Value.value/truth[strings.TrimPrefix(s.Metric["probe"], form+" ")]-1)
			}
			if len(errs) != positions {
				t.Fatalf("%s has %d results", chosen.probe, len(errs))
			}
			low, high := slices.Min(errs), slices.Max(errs)
			t.Logf("%s, spread %g: p99 is off by %+.1f%% to %+.1f%%", form, spread, 100*low, 100*high)
			if !(low >= bounds[0] && high <= bounds[1]) {
				t.Errorf("%s is outside %v", form, bounds)
			}
		}
	}
}

// storeBothForms keeps each TTFT histogram twice, with the form put before the probe's name.
func storeBothForms(t *testing.T, out backfill, registry *client.Registry, at time.Time) {
	families, err := registry.Gather()
	h.Must(t, err)
	for _, family := range families {
		if family.GetName() != "elana_ttft_seconds" {
			continue
		}
		for _, m := range family.GetMetric() {
			labels := func(form string) map[string]string {
				all := map[string]string{}
				for _, pair := range m.GetLabel() {
					all[pair.GetName()] = pair.GetValue()
				}
				all["probe"] = form + " " + all["probe"]
				return all
			}
			out.addNative(family.GetName(), labels("native"), at, m.GetHistogram())
			out.addClassic(family.GetName(), labels("classic"), at, m.GetHistogram())
		}
	}
}
