package measure

import (
	"cmp"
	"slices"
	"strings"
)

// Absence says why an energy figure is missing although GPUs are bound.
type Absence string

// The reasons.
const (
	GPUUnreadable    Absence = "gpu_unreadable"
	GPUNotServing    Absence = "gpu_not_serving"
	ReadingsMissing  Absence = "readings_missing"
	NoIdleBaseline   Absence = "no_idle_baseline"
	DecodeTooShort   Absence = "decode_too_short"
	SensorTooCoarse  Absence = "sensor_too_coarse"
	ImplausiblePower Absence = "implausible"
)

// Estimate is an energy and how far it may be off, the sensor's gain error apart.
type Estimate struct{ Joules, Uncertainty Joules }

// Phases is the energy of one request on one GPU or several. A nil figure is unresolved, and Absent says why.
type Phases struct {
	Prefill, Decode, Request *Estimate
	Idle                     *Watts
	Source                   string
	Absent                   Absence
}

// Estimator finds the phases of a request in a timeline, given the request's TTFT and TTLT in seconds.
type Estimator func(t *Timeline, ttft, ttlt float64) Phases

const (
	// idleSpan is how much time before a request gives its idle power; older readings may show a warmer card.
	idleSpan = 0.35
	// edgeSpan is how much of the decode stands in for its unobserved ends.
	edgeSpan = 0.1
	// coarsest is the uncertainty at which a figure is withheld, as a share of the phase at peak power.
	// It is not a share of the estimate, since that would keep the high errors and drop the low ones.
	coarsest = 0.5
)

// ByPhase recovers each phase's own energy on a GPU that had no other work. The request is all that the
// readings which touch it hold above idle, plus idle; decode comes from the readings wholly inside it;
// prefill is the rest.
func ByPhase(t *Timeline, ttft, ttlt float64) Phases {
	phases := Phases{Source: t.Source}
	from, to := -t.Jitter, ttlt+t.Lag+t.Jitter
	readings, guessed := stretch(t.Readings).bridged(from, to)
	touching := readings.touching(from, to)
	if !touching.covers(from, to) {
		return phases.without(ReadingsMissing)
	}
	quiet := stretch(t.Readings).inside(t.QuietFrom+t.Lag, from).accepted()
	if len(quiet) == 0 {
		return phases.without(NoIdleBaseline)
	}
	quiet = quiet.touching(quiet[len(quiet)-1].End-idleSpan, from)
	idle := quiet.mean()
	phases.Idle = &idle

	drawn, seconds := touching.totals()
	_, peak := touching.extremes()
	outside := seconds - ttlt
	request := Estimate{
		Joules:      drawn - idle.Over(outside),
		Uncertainty: combine((peak - idle).Over(t.Blind), quiet.spread().Over(outside), peak.Over(t.Jitter), guessed),
	}
	phases.Request, phases.Absent = t.vet(request, ttlt, peak)
	if phases.Request == nil {
		return phases
	}
	if ttlt == ttft {
		phases.Prefill = phases.Request
		return phases
	}

	inner := readings.inside(ttft+t.Lag+t.Jitter, ttlt-t.Jitter)
	if len(inner) == 0 {
		return phases.without(DecodeTooShort)
	}
	decode := extendDecode(inner, ttft, ttlt)
	prefill := Estimate{request.Joules - decode.Joules, combine(request.Uncertainty, decode.Uncertainty)}
	decode.Uncertainty = combine(
		decode.Uncertainty, inner.mean().Over(t.Jitter), inner.spread().Over(t.Blind), guessed)
	phases.Decode, phases.Absent = t.vet(decode, ttlt-ttft, peak)
	if phases.Decode != nil {
		phases.Prefill, phases.Absent = t.vet(prefill, ttft, peak)
	}
	return phases
}

// extendDecode carries the readings inside the decode out to its two ends. Each end takes the power
// nearest to it, so that a decode which is not flat leaves no remainder to be mistaken for prefill.
func extendDecode(inner stretch, ttft, ttlt float64) Estimate {
	start, end := inner[0].Start, inner[len(inner)-1].End
	head, tail := start-ttft, ttlt-end
	seen, _ := inner.totals()
	early := inner.touching(start, start+edgeSpan).mean()
	late := inner.touching(end-edgeSpan, end).mean()
	return Estimate{
		Joules:      seen + early.Over(head) + late.Over(tail),
		Uncertainty: combine(inner.spread().Over(head), inner.spread().Over(tail)),
	}
}

func (t *Timeline) vet(e Estimate, seconds float64, peak Watts) (*Estimate, Absence) {
	switch {
	case e.Uncertainty > coarsest*peak.Over(seconds):
		return nil, SensorTooCoarse
	case e.Joules <= 0 || e.Joules > t.Ceiling.Over(seconds):
		return nil, ImplausiblePower
	}
	return &e, ""
}

// WholeCard is the card's mean power over each phase, whatever drew it. It is all that can be said under load.
func WholeCard(t *Timeline, ttft, ttlt float64) Phases {
	phases := Phases{Source: t.Source}
	readings, guessed := stretch(t.Readings).bridged(0, ttlt)
	touching := readings.touching(0, ttlt)
	if !touching.covers(0, ttlt) {
		return phases.without(ReadingsMissing)
	}
	low, high := touching.extremes()
	doubt := combine((high - low).Over(touching[0].seconds()/2+t.Blind), guessed)
	phases.Prefill = &Estimate{touching.between(0, ttft), doubt}
	phases.Request = &Estimate{touching.between(0, ttlt), doubt}
	if ttlt > ttft {
		phases.Decode = &Estimate{touching.between(ttft, ttlt), doubt}
	}
	return phases
}

// ByRecipe is the ELANA paper's method: the plain mean of the readings taken during a phase, times its length.
// Here a reading starts when it was taken. A phase too short to hold one uses the reading before it.
func ByRecipe(t *Timeline, ttft, ttlt float64) Phases {
	phases := Phases{Source: t.Source}
	readings, _ := stretch(t.Readings).bridged(0, ttlt)
	touching := readings.touching(0, ttlt)
	if !touching.covers(0, ttlt) {
		return phases.without(ReadingsMissing)
	}
	low, high := stretch(t.Readings).accepted().extremes()
	estimate := func(from, to float64) *Estimate {
		taken := touching.where(func(r Reading) bool { return r.Start >= from && r.Start < to })
		if len(taken) == 0 {
			taken = touching.touching(from, to)
		}
		var sum Watts
		for _, r := range taken {
			sum += r.Watts
		}
		return &Estimate{(sum / Watts(len(taken))).Over(to - from), (high - low).Over(min(to-from, t.Lag+t.Blind))}
	}
	phases.Prefill = estimate(0, ttft)
	phases.Request = estimate(0, ttlt)
	if ttlt > ttft {
		phases.Decode = estimate(ttft, ttlt)
	}
	return phases
}

func (p Phases) without(reason Absence) Phases {
	p.Absent = reason
	return p
}

// SumPhases adds up the GPUs of one server. A figure that any of them lacks is absent.
// Uncertainties add linearly, since the cards of a tensor-parallel server err together.
func SumPhases(gpus []Phases) Phases {
	add := func(a, b *Estimate) *Estimate {
		if a == nil || b == nil {
			return nil
		}
		return &Estimate{a.Joules + b.Joules, a.Uncertainty + b.Uncertainty}
	}
	sum := gpus[0]
	sources := []string{sum.Source}
	for _, p := range gpus[1:] {
		sum.Prefill = add(sum.Prefill, p.Prefill)
		sum.Decode = add(sum.Decode, p.Decode)
		sum.Request = add(sum.Request, p.Request)
		sum.Absent = cmp.Or(sum.Absent, p.Absent)
		if sum.Idle != nil && p.Idle != nil {
			sum.Idle = new(*sum.Idle + *p.Idle)
		} else {
			sum.Idle = nil
		}
		sources = append(sources, p.Source)
	}
	slices.Sort(sources)
	sum.Source = strings.Join(slices.Compact(sources), "+")
	return sum
}

// Energy turns phases into a result's figures.
func (p Phases) Energy(ttlt float64, decodeSteps int) Energy {
	energy := Energy{EnergyAbsent: p.Absent}
	if p.Request == nil {
		return energy
	}
	energy.EnergySource = p.Source
	energy.IdleWatts = p.Idle
	energy.RequestJoules = &p.Request.Joules
	energy.RequestUncertainty = &p.Request.Uncertainty
	if p.Idle != nil {
		energy.AboveIdleJoules = new(p.Request.Joules - p.Idle.Over(ttlt))
	}
	if p.Prefill != nil {
		energy.PromptJoules = &p.Prefill.Joules
		energy.PromptUncertainty = &p.Prefill.Uncertainty
	}
	if steps := Joules(decodeSteps); p.Decode != nil && steps > 0 {
		energy.TokenJoules = new(p.Decode.Joules / steps)
		energy.TokenUncertainty = new(p.Decode.Uncertainty / steps)
	}
	return energy
}

// FallingEdge tests whether a sensor watches its whole period, by the reading in which a request ended.
// One that does reads in proportion to the part of it that was still decode. The test is not conclusive
// when the step is small, or lies near an edge of the reading.
func FallingEdge(t *Timeline, p Phases, ttft, ttlt float64) (proportional, conclusive bool) {
	last := stretch(t.Readings).touching(ttlt, ttlt+1e-9).accepted()
	if p.Decode == nil || p.Idle == nil || len(last) == 0 || last[0].Start < ttft {
		return false, false
	}
	step := p.Decode.Joules.Per(ttlt-ttft) - *p.Idle
	share := (ttlt - last[0].Start) / last[0].seconds()
	if step < *p.Idle/4 || share < 0.3 || share > 0.75 {
		return false, false
	}
	return float64((last[0].Watts-*p.Idle)/step) > share/2, true
}
