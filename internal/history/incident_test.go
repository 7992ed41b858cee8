package history

import (
	"slices"
	"testing"
	"time"

	"elanad/internal/measure"
	"elanad/internal/sink"
)

// played is one probe, which is sent each second from the epoch.
type played struct {
	History
	feed sink.Feed
	sent int64
}

func play() *played {
	p := &played{}
	p.feed = p.Open(sink.Subject{Name: "a"})
	return p
}

func (p *played) send(results ...measure.Result) Entry {
	for _, result := range results {
		result.Started = time.Unix(p.sent, 0)
		p.sent++
		r := &measure.Record{Result: result}
		p.feed.Ticked(&sink.Tick{Record: r, Verdicts: measure.SLO{}.Judge(r).Verdicts})
	}
	return p.Snapshot()[0]
}

var (
	good    = measure.Result{Outcome: measure.OK}
	refused = measure.Result{Outcome: measure.Connect, Error: "refused"}
	queued  = measure.Result{Outcome: measure.OK, Finding: measure.Finding{Cause: "queue", Diagnosis: "It waited."}}
)

func TestIncidentsTellAnOutageInOrder(t *testing.T) {
	p := play()
	down := p.send(good, refused, measure.Result{Outcome: measure.Connect, Error: "reset"},
		measure.Result{Outcome: measure.ServerError, Error: "500"})
	if down.Health != Failing || down.Since.Unix() != 1 {
		t.Errorf("%s since %v, want failing since the first failure of any kind", down.Health, down.Since)
	}
	if slow := p.send(queued, queued); slow.Health != Slow || slow.Since.Unix() != 4 {
		t.Errorf("%s since %v, want slow by its cause alone", slow.Health, slow.Since)
	}
	want := []Incident{
		{Started: time.Unix(1, 0), Ended: time.Unix(3, 0), Probes: 2, Result: measure.Connect, Error: "refused"},
		{Started: time.Unix(3, 0), Ended: time.Unix(4, 0), Probes: 1, Result: measure.ServerError, Error: "500"},
		{Started: time.Unix(4, 0), Ended: time.Unix(6, 0), Probes: 2, Result: measure.OK, Finding: queued.Finding},
	}
	if got := p.send(good, good).Incidents; !slices.Equal(got, want) {
		t.Errorf("got %+v\nwant %+v", got, want)
	}
	if !down.Incidents[1].Ended.IsZero() {
		t.Error("an earlier snapshot changed")
	}
}

func TestIncidentsAreBoundedAndSlowSpellsPushOutNoFailure(t *testing.T) {
	p := play()
	p.send(refused)
	e := p.send(slices.Repeat([]measure.Result{queued, good}, 100)...)
	if len(e.Incidents) != 1+incidentsKept || !e.Incidents[0].Failed() {
		t.Errorf("after slow spells: %+v", e.Incidents)
	}
	e = p.send(slices.Repeat([]measure.Result{good, refused}, 100)...)
	if len(e.Incidents) != 2*incidentsKept || e.Incidents[len(e.Incidents)-1].Started.Unix() != p.sent-1 {
		t.Errorf("after failures: %+v", e.Incidents)
	}
}

func TestAProbeThatCouldNotBeTimedDoesNotEndASlowSpell(t *testing.T) {
	paused := measure.Result{Outcome: measure.OK, Notes: []measure.Note{measure.ProberPaused}}
	if got := play().send(queued, paused, queued).Incidents; len(got) != 1 || got[0].Probes != 2 {
		t.Errorf("%+v", got)
	}
}

func TestALastingSkipIsAStateAndOneGap(t *testing.T) {
	for skip, want := range map[sink.Skip]Health{sink.NotLoaded: NotLoaded, sink.OwnTrouble: NotSent} {
		p := play()
		p.send(refused)
		for range 2 * pointsKept {
			p.feed.Ticked(&sink.Tick{Skip: skip, Skipped: 1})
		}
		e := p.send()
		// Only a server that answers can say that a model is not loaded.
		ended := !e.Incidents[0].Ended.IsZero()
		if e.Health != want || len(e.Recent) != 2 || ended != (skip == sink.NotLoaded) {
			t.Errorf("%s: %+v", skip, e)
		}
		if after := p.send(good); after.Health != Healthy {
			t.Errorf("%s, then a good probe: %s", skip, after.Health)
		}
	}
}

func TestReplicasAndModelsHaveTheirOwnIDs(t *testing.T) {
	var h History
	h.Open(sink.Subject{Name: "a", Replica: "h:1", Model: "x", OneOfModels: true})
	h.Open(sink.Subject{Name: "a", Replica: "h:1", Model: "y", OneOfModels: true}).Identified(sink.Server{Model: "z"})
	h.Open(sink.Subject{Name: "a", Replica: "h:2", Model: "x"})
	var ids []string
	for _, e := range h.Snapshot() {
		ids = append(ids, e.ID())
	}
	if !slices.Equal(ids, []string{"a/h:1/x", "a/h:1/y", "a/h:2"}) {
		t.Errorf("%q", ids)
	}
}
