package power

import (
	"math"
	"slices"
	"time"

	"elanad/internal/measure"
)

const (
	// longestLag is how many seconds late real cards may follow a load step.
	longestLag = 0.05
	// leastScatter allows for a client, which sees each edge of a request a moment before or after the GPU does.
	leastScatter = 0.001
	// longAverage is the time that many cards' ordinary power reading averages over.
	longAverage = 1.0
	// quarter is the share of its period that an A100's or H100's power reading watches.
	quarter = 0.25
	// fastPeriod is the longest period at which a short prefill still holds a reading.
	fastPeriod = 0.05
)

// response is how a sensor shows the true power, in seconds.
type response struct {
	// lag is how late it usually shows a step, and scatter how much that varies.
	lag, scatter float64
	// The others are as in measure.Timeline.
	blur, blind, lagDoubt float64
}

// calibration is a sensor's ways, as the kind of card tells them and as the ends of requests have shown them.
type calibration struct {
	source Source
	period float64
	info   *Info
	// seen holds lags; or, for a reading that may be a long average, the times that it averaged over.
	seen *recent
}

// averages reports whether the sensor is a long average, or may be one.
func (c calibration) averages() bool {
	if c.source != Average {
		return false
	}
	if c.info.Averaging == nil {
		return c.period > fastPeriod
	}
	return *c.info.Averaging > 0
}

// longest is how long power may go on showing in the readings after it was drawn.
func (c calibration) longest() float64 {
	if c.averages() {
		return longAverage
	}
	return longestLag
}

// observe learns from the end of a request that had the card to itself. The readings must not be shifted yet.
func (c calibration) observe(line *measure.Timeline, ttft, ttlt float64) {
	seconds, seen := measure.Lag(line, ttft, ttlt, c.longest())
	if c.averages() {
		seconds, seen = measure.Averaging(line, ttlt, c.longest())
	}
	if seen {
		c.seen.add(seconds)
	}
}

func (c calibration) response() response {
	if c.averages() {
		return c.averageResponse()
	}
	if len(*c.seen) == 0 {
		return response{blur: longestLag, blind: c.blind(0), lagDoubt: longestLag * 2 / 3}
	}
	var r response
	// Noise in the readings alone gives a lag of a few hundredths of a period.
	if usual := median(*c.seen); usual > c.period/25 {
		r.lag = usual
	}
	scatter := c.seen.scatter(r.lag)
	r.blind = c.blind(scatter)
	r.scatter = max(0, scatter-r.blind) // what a sensor does not watch scatters its lags too
	return r
}

// blind is how much of each period the sensor does not watch.
func (c calibration) blind(scatter float64) float64 {
	early := slices.DeleteFunc(slices.Clone(*c.seen), func(lag float64) bool { return lag > -0.15*c.period })
	switch {
	case c.source == Counter:
		return 0
	case c.source != Samples && c.info.Coverage > 0:
		return c.period * (1 - c.info.Coverage)
	case c.period <= fastPeriod && len(*c.seen) >= 3:
		return min(c.period/2, 2*scatter)
	case c.period <= fastPeriod:
		return c.period / 2 // what such a reading averages over is not documented
	case c.source == Samples, 5*len(early) > len(*c.seen):
		return c.period * (1 - quarter)
	}
	return 0
}

func (c calibration) averageResponse() response {
	// The readings that are averaged may themselves watch only part of the time.
	r := response{blind: min(c.period, usualPeriod) * (1 - quarter)}
	averaging := longAverage
	switch {
	case len(*c.seen) == 0 && c.info.Averaging == nil:
		r.lagDoubt = longAverage / 4
	case len(*c.seen) > 0 && median(*c.seen) < 0.8*longAverage: // as under some drivers
		averaging = median(*c.seen)
		r.lagDoubt = c.period / 2
	}
	r.lag = max(0, averaging-c.period) / 2
	r.blur = averaging / 2
	return r
}

// guards is the quiet time that a measurement needs before a request, and after it: on each side,
// the reading that straddles the edge and its neighbour.
func (c calibration) guards(periodKnown bool) (lead, trail time.Duration) {
	slowest := slowestPeriod
	if periodKnown {
		slowest = c.period
	}
	before := c.longest() + max(2.3*c.period, 0.1)
	if len(*c.seen) == 0 && !c.averages() {
		before += longestLag // until the lag is known, the readings are kept that far from an edge on both sides
	}
	return duration(before), duration(c.longest() + max(2.2*slowest, 0.07) + 0.01)
}

// apply takes the lag out of the readings, and says what doubt is left.
func (r response) apply(line *measure.Timeline) {
	line.Shift(-r.lag)
	line.Blur = r.blur
	line.Blind = r.blind
	line.LagDoubt = r.lagDoubt
	line.Jitter = math.Hypot(line.Jitter, max(r.scatter, leastScatter))
}

// recent is the last few observations of something.
type recent []float64

func (r *recent) add(value float64) {
	const kept = 9
	*r = append(*r, value)
	*r = (*r)[max(0, len(*r)-kept):]
}

// scatter is the distance from centre within which two thirds of the observations lie.
func (r recent) scatter(centre float64) float64 {
	distances := make([]float64, len(r))
	for i, value := range r {
		distances[i] = math.Abs(value - centre)
	}
	slices.Sort(distances)
	return distances[(2*len(r)-1)/3]
}
