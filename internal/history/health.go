package history

import (
	"slices"

	"elanad/internal/measure"
	"elanad/internal/sink"
)

// Health is a probe's state in a word.
type Health string

// The states, worst first.
const (
	Failing    Health = "failing"
	BackingOff Health = "backing_off"
	// NotSent is a probe that this host had no means to send.
	NotSent  Health = "not_sent"
	Slow     Health = "slow"
	Starting Health = "starting"
	// NotLoaded is a model that is left alone until another client has the server load it.
	NotLoaded Health = "not_loaded"
	Healthy   Health = "ok"
)

// Healths lists them.
var Healths = []Health{Failing, BackingOff, NotSent, Slow, Starting, NotLoaded, Healthy}

// health tells the state from the latest tick.
func (e *Entry) health() Health {
	switch {
	case e.condition == NotLoaded || e.condition == NotSent:
		return e.condition
	case e.Latest == nil || e.InGrace:
		return Starting
	case !e.BackoffUntil.IsZero():
		return BackingOff
	}
	return e.condition
}

// conditionOf judges a tick that has a record. One with a cause is slow even where no threshold is set.
func conditionOf(tick *sink.Tick) Health {
	violated := slices.ContainsFunc(tick.Verdicts, func(v measure.Verdict) bool { return v.Violated })
	switch {
	case tick.Record.Outcome != measure.OK:
		return Failing
	case violated || tick.Record.Cause != "":
		return Slow
	}
	return Healthy
}
