package measure

// A request's end is a step in power at a known time, so it shows how the sensor responds.
// The functions here take readings whose lag has not been taken out.

// leastFall is the share of its power that a card must shed for the step to be timed.
const leastFall = 0.2

// Lag is how many seconds after the last token the readings show power to fall, looked for up to longest.
// It is negative where a sensor did not watch the part of its period that was still decode.
func Lag(t *Timeline, ttft, ttlt, longest float64) (seconds float64, seen bool) {
	readings := stretch(t.Readings)
	if ttft == ttlt { // there is one phase
		ttft = 0
	}
	before := readings.inside(ttft+longest, ttlt).accepted()
	after := readings.inside(ttlt+longest, endless).accepted()
	if len(before) == 0 || len(after) == 0 {
		return 0, false
	}
	high, low := before[len(before)-1], after[0]
	around := readings.bridged().inside(high.Start, low.End)
	if !around.covers(high.Start, low.End) || !(low.Watts < high.Watts*(1-leastFall)) {
		return 0, false
	}
	if around.guessed(high.End, low.Start) > (high.Watts - low.Watts).Over(longest/20) {
		return 0, false // the reading that held the step is lost
	}
	excess := around.between(high.End, low.Start) - low.Watts.Over(low.Start-high.End)
	fell := high.End + float64(excess)/float64(high.Watts-low.Watts)
	return min(max(fell, high.End), low.Start) - ttlt, true
}

// Averaging is how many seconds the readings go on showing a request after its end, looked for up to longest.
func Averaging(t *Timeline, ttlt, longest float64) (seconds float64, seen bool) {
	const faded = 0.05 // of the step
	readings := stretch(t.Readings).accepted()
	fading := readings.where(func(r Reading) bool { return r.End > 0 && r.End < ttlt+longest })
	later := readings.where(func(r Reading) bool { return r.End >= ttlt+longest })
	if len(fading) == 0 || len(later) == 0 {
		return 0, false
	}
	rest := later[0].Watts
	_, peak := fading.extremes()
	if !(rest < peak*(1-leastFall)) {
		return 0, false
	}
	showing := fading.where(func(r Reading) bool { return r.Watts > rest+max(faded*(peak-rest), 3*readingNoise*rest) })
	last := showing[len(showing)-1]
	return max(0, last.End+last.seconds()/2-ttlt), true
}
