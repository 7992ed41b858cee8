package history

import (
	"slices"
	"time"

	"elanad/internal/measure"
)

// incidentsKept holds for failures and for slow spells apart, so that neither pushes the other out.
const incidentsKept = 10

// Incident is an unbroken run of probes that failed in one way, or were slow for one cause.
type Incident struct {
	// Started is when its first probe was sent, and Ended when the first that differed was; zero while it lasts.
	Started time.Time `json:"started"`
	Ended   time.Time `json:"ended,omitzero"`
	Probes  int       `json:"probes"`
	// Result is ok for a slow spell.
	Result measure.Outcome `json:"result"`
	// The error and the diagnosis are those of the first probe.
	Error string `json:"error,omitempty"`
	measure.Finding
}

// Failed tells failures from a slow spell.
func (i Incident) Failed() bool { return i.Result != measure.OK }

// follow counts the record into the incident that lasts, or ends that and starts another.
func (e *Entry) follow(r *measure.Record, condition Health) {
	if e.condition == Slow && condition == Healthy && !r.Timed() {
		return // elanad was paused, so this probe does not show that the server has recovered
	}
	e.enter(condition, r.Started)
	current := e.currentIncident()
	if condition != Healthy && current != nil && current.Result == r.Outcome && current.Cause == r.Cause {
		current.Probes++
		return
	}
	e.endIncident(r.Started)
	if condition != Healthy {
		e.startIncident(Incident{Started: r.Started, Probes: 1, Result: r.Outcome, Error: r.Error, Finding: r.Finding})
	}
}

func (e *Entry) currentIncident() *Incident {
	if last := len(e.Incidents) - 1; last >= 0 && e.Incidents[last].Ended.IsZero() {
		return &e.Incidents[last]
	}
	return nil
}

func (e *Entry) endIncident(at time.Time) {
	if current := e.currentIncident(); current != nil {
		current.Ended = at
	}
}

func (e *Entry) startIncident(incident Incident) {
	var alike []int
	for i, kept := range e.Incidents {
		if kept.Failed() == incident.Failed() {
			alike = append(alike, i)
		}
	}
	if len(alike) == incidentsKept {
		e.Incidents = slices.Delete(e.Incidents, alike[0], alike[0]+1)
	}
	e.Incidents = append(e.Incidents, incident)
}
