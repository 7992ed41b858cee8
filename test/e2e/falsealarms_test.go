//go:build e2e && soak

package e2e

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"testing"
	"time"
)

const month, months = 30 * 24 * time.Hour, 20

// pageCondition is the shipped tiers, with every recorded series replaced by its own rule.
// A page needs them to hold, so no more pages go out than they allow.
func pageCondition(t *testing.T) string {
	recorded := map[string]string{}
	for _, r := range shippedRules(t) {
		if r.Labels["severity"] != "warning" {
			recorded[r.Record] = r.Expr
		}
	}
	name := regexp.MustCompile(`probe:[\w:]+`)
	expr := recorded["probe:elana_slo_burning:ratio"]
	for name.MatchString(expr) {
		expr = name.ReplaceAllStringFunc(expr, func(found string) string { return "(" + recorded[found] + ")" })
	}
	return expr
}

// violations says of each tick in turn whether it violates the SLO.
type violations func() bool

func independent(random *rand.Rand, share float64) violations {
	return func() bool { return random.Float64() < share }
}

// inOutages gathers the same share into outages that end at each tick with even odds, and so last a minute on average.
func inOutages(random *rand.Rand, share float64) violations {
	const ending = 0.5
	down := false
	return func() bool {
		if down {
			down = random.Float64() >= ending
		} else {
			down = random.Float64() < ending*share/(1-share)
		}
		return down
	}
}

// pagesIn plays each month as a probe of its own, and counts the times that the alert would begin to fire.
func pagesIn(t *testing.T, next violations) (pages int) {
	p := startBackfillable(t)
	end := time.Now().Truncate(time.Minute)
	began := end.Add(-month)
	for i := range months {
		out := backfill{}
		labels := map[string]string{"probe": fmt.Sprint(i), "slo": "all"}
		var probes, violated float64
		for at := began; at.Before(end); at = at.Add(tick) {
			out.add("elana_slo_probes_total", labels, at, probes)
			out.add("elana_slo_violations_total", labels, at, violated)
			if int(probes)%8 == 0 {
				out.add("elana_slo_objective_ratio", labels, at, 0.99)
			}
			probes++
			if next() {
				violated++
			}
		}
		out.send(t, p)
	}
	const keepFiring, piece = 15 * time.Minute, 24 * time.Hour
	condition := pageCondition(t)
	held := map[string][]float64{}
	for from := began; from.Before(end); from = from.Add(piece) {
		for _, s := range p.between(t, from.Add(time.Second), from.Add(piece), tick, condition) {
			for _, v := range s.Values {
				held[s.Metric["probe"]] = append(held[s.Metric["probe"]], v.at)
			}
		}
	}
	for _, times := range held {
		slices.Sort(times)
		for i, at := range times {
			if i == 0 || at-times[i-1] > keepFiring.Seconds() {
				pages++
			}
		}
	}
	return pages
}

// TestFalseAlarms runs the tiers on Prometheus, over servers that keep an objective of 99%.
func TestFalseAlarms(t *testing.T) {
	for _, c := range []struct {
		name        string
		pattern     func(*rand.Rand, float64) violations
		share, most float64
	}{
		{"independent", independent, 0.002, 0},
		{"independent", independent, 0.005, 0},
		{"independent", independent, 0.01, 0},
		{"in outages", inOutages, 0.002, 0.8},
		{"in outages", inOutages, 0.005, 2.4},
		{"in outages", inOutages, 0.01, 4.7},
	} {
		t.Run(fmt.Sprint(c.name, " ", c.share), func(t *testing.T) {
			pages := pagesIn(t, c.pattern(rand.New(rand.NewPCG(1, 1)), c.share))
			t.Logf("%d pages in %d months", pages, months)
			if float64(pages) > c.most*months {
				t.Errorf("want at most %v a month", c.most)
			}
			if pages == 0 && c.most > 2 {
				t.Error("the longest outages should page, so this test sees nothing")
			}
		})
	}
}
