package web

import (
	"bytes"
	"embed"
	"fmt"
	"html/template"
	"math"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-chi/chi/v5"

	"elanad/internal/chart"
	"elanad/internal/history"
	"elanad/internal/measure"
	"elanad/internal/power"
)

// maxCards keeps the page light for a large fleet. Those in trouble come first.
const maxCards = 100

//go:embed page.html static
var assets embed.FS

var pageTemplate = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("page.html").Funcs(template.FuncMap{
		"ago":    ago,
		"number": measure.FormatCount,
		"watts":  func(w *measure.Watts) string { return measure.Show(w, measure.Watts.String) },
		"scaled": func(value *float64, scale float64, unit string) string {
			return measure.Show(value, func(v float64) string {
				return measure.Trim(measure.FormatNumber(v/scale)) + " " + unit
			})
		},
		"seconds": func(s float64) string { return measure.Trim(measure.FormatSeconds(s)) },
		"percent": func(share float64) string { return fmt.Sprintf("%g%%", math.Floor(share*1e5+1e-6)/1e3) },
		"words":   func(h history.Health) string { return strings.ReplaceAll(string(h), "_", " ") },
	}).ParseFS(assets, "page.html"))
})

func static(w http.ResponseWriter, r *http.Request) {
	if name := chi.URLParam(r, "name"); name != "chart.css" {
		http.ServeFileFS(w, r, assets, "static/"+name)
		return
	}
	http.ServeContent(w, r, "chart.css", time.Time{}, strings.NewReader(chart.CSS))
}

type page struct {
	Version   string
	Simulated bool
	Problems  []string
	Tallies   []tally
	Cards     []card
	Omitted   int
	GPUs      []power.Snapshot
}

type tally struct {
	Health history.Health
	Count  int
}

type card struct {
	*history.Entry
	Open, Only bool
	Tiles      []tile
	All        history.SLO
	Met        float64
	Picture    template.HTML
}

type tile struct {
	Label, Value, Unit, Aside string
	Violated                  bool
	Sparkline                 template.HTML
}

func (s *Site) page(w http.ResponseWriter, r *http.Request) {
	entries := s.Probes()
	open := r.URL.Query().Get("open")
	p := page{Version: s.Version, Problems: s.problems(), GPUs: s.GPUs()}
	slices.SortStableFunc(entries, func(a, b history.Entry) int { return urgency(a.Health) - urgency(b.Health) })
	counts := map[history.Health]int{}
	for i := range entries {
		probe := &entries[i]
		counts[probe.Health]++
		p.Simulated = p.Simulated || probe.Simulated
		if only := len(entries) == 1; i < maxCards || probe.ID() == open {
			p.Cards = append(p.Cards, newCard(probe, only || probe.ID() == open, only))
		}
	}
	p.Omitted = len(entries) - len(p.Cards)
	for _, health := range history.Healths {
		if counts[health] > 0 {
			p.Tallies = append(p.Tallies, tally{health, counts[health]})
		}
	}
	var body bytes.Buffer
	if err := pageTemplate().Execute(&body, p); err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Cache-Control", "no-store")
	_, _ = w.Write(body.Bytes())
}

// urgency lifts only lasting trouble, so that cards do not jump at each slow probe.
func urgency(h history.Health) int {
	if h == history.Failing || h == history.BackingOff {
		return 0
	}
	return 1
}

func newCard(p *history.Entry, open, only bool) card {
	c := card{Entry: p, Open: open, Only: only, All: p.SLOs[len(p.SLOs)-1]}
	if c.All.Probes > 0 {
		c.Met = math.Floor(1e4*(1-float64(c.All.Violations)/float64(c.All.Probes))) / 1e4
	}
	if p.LatestSuccess == nil {
		return c
	}
	for i, f := range history.Tiles {
		if f.Unit != measure.InJoules || len(p.GPUs) > 0 {
			c.Tiles = append(c.Tiles, newTile(p, i))
		}
	}
	if open {
		c.Picture = picture(p.LatestSuccess)
	}
	return c
}

// newTile shows no figure while the probe fails: an old one would pass for the present.
func newTile(p *history.Entry, index int) tile {
	figure := history.Tiles[index]
	t := tile{Label: figure.Label, Value: "–"}
	if at := slices.IndexFunc(p.SLOs, func(s history.SLO) bool { return s.Name == figure.Name }); at >= 0 {
		t.Aside = "SLO " + measure.Trim(measure.FormatSeconds(p.SLOs[at].ThresholdSeconds))
		t.Violated = p.SLOs[at].LatestViolated
	}
	if value := figure.Of(p.Latest); value != nil && p.Latest.Outcome == measure.OK {
		t.Value, t.Unit, _ = strings.Cut(figure.Unit.Format(*value), " ")
		if figure.Uncertainty != nil && figure.Uncertainty(p.Latest) != nil {
			t.Aside = fmt.Sprintf("± %.0f%%", math.Ceil(100**figure.Uncertainty(p.Latest) / *value))
		}
	}
	values := make([]float64, len(p.Recent))
	for i, point := range p.Recent {
		values[i] = float64(point[index])
	}
	colour := 0
	if figure.Unit == measure.InJoules {
		colour = 2
	}
	t.Sparkline = chart.Sparkline(values, colour)
	return t
}

func ago(t time.Time) string {
	switch since := time.Since(t); {
	case since < -time.Second:
		return "in " + (-since).Round(time.Second).String()
	case since < 90*time.Second:
		return fmt.Sprintf("%.0f s ago", max(0, since.Seconds()))
	case since < 90*time.Minute:
		return fmt.Sprintf("%.0f min ago", since.Minutes())
	case since < 48*time.Hour:
		return fmt.Sprintf("%.0f h ago", since.Hours())
	default:
		return fmt.Sprintf("%.0f days ago", since.Hours()/24)
	}
}
