package power

import (
	"cmp"
	"math"
	"slices"
	"time"

	"elanad/internal/measure"
)

const (
	// usualPeriod stands in until a sensor has changed often enough to show its own.
	usualPeriod = 0.1
	// slowestPeriod is that of the slowest known cards: so long must pass before no change means none.
	slowestPeriod = 0.5
	// Real cards follow a load step some tens of milliseconds late.
	sampleLag, pollLag = 0.05, 0.03
	// quarter is the share of its period that an A100's or H100's power reading watches.
	quarter = 0.25
	// recipePeriod is how often the paper reads power.
	recipePeriod = 100 * time.Millisecond
	drainPeriod  = 250 * time.Millisecond
	// counterSlack is how far a counter may be from power readings that watch only part of the time.
	counterSlack = 1.0 / 3
)

// Sensor is the choice made for one device, and what has been learned of it.
type Sensor struct {
	Source Source
	// Period is how often it updates, in seconds; 0 until that has been seen.
	Period float64
	// CounterVerdict is what became of the energy counter.
	CounterVerdict Verdict

	// witness is the power reading that a counter is checked against; "" if there is none.
	witness Source
	// disagreements counts the windows in a row in which the counter failed that check.
	disagreements int
	// coverageVotes is how many more falling edges spoke for full coverage than against.
	coverageVotes int
}

// Verdict is the self-test's finding about an energy counter.
type Verdict string

// The findings.
const (
	Untested  Verdict = "untested"
	NoCounter Verdict = "absent"
	Agrees    Verdict = "agrees"
	Disagrees Verdict = "disagrees"
	Lossy     Verdict = "lossy" // reading it fast makes it lose energy, for other programs too
)

func (s *Sensor) period() float64 {
	if s.Period == 0 {
		return usualPeriod
	}
	return s.Period
}

// learn takes the period that a recording shows. A longer one than is known may only be
// the known one's repeats, so it takes many witnesses; and a lone gap counts only if it is clearly shorter.
func (s *Sensor) learn(r recording) {
	const many = 6
	seen, witnesses := r.period()
	confirms := witnesses > 1 && seen < 1.5*s.Period
	shortens := witnesses > 0 && (s.Period == 0 || seen < 0.7*s.Period)
	if witnesses >= many || confirms || shortens {
		s.Period = seen
	}
}

func (s *Sensor) pollEvery() time.Duration {
	if s.Source == Samples {
		return drainPeriod
	}
	return min(max(duration(s.period()/25), 2*time.Millisecond), 5*time.Millisecond)
}

// response says how long power goes on showing in the source's readings, and how much of each period they miss.
func (s *Sensor) response(source Source, info *Info) (lag, blind float64) {
	period := s.period()
	switch {
	case source == Samples:
		return sampleLag, period / 2 // what a sample averages over is not documented
	case source == Counter:
		return pollLag, 0
	case source == Average && info.Averaging == nil && period > usualPeriod/2:
		return 1, quarter // so slow a reading may be a one-second average
	case source == Average && info.Averaging != nil && *info.Averaging > 0:
		// Such an average is no clean boxcar, so a part of it counts as unwatched.
		return info.Averaging.Seconds(), quarter * info.Averaging.Seconds()
	case info.Coverage > 0:
		return pollLag, period * (1 - info.Coverage)
	case period <= usualPeriod/2:
		return pollLag, period / 2
	case s.coverageVotes < 0:
		return pollLag, period * (1 - quarter)
	default:
		return pollLag, 0
	}
}

// guards is the quiet time that a measurement needs before a request, and after it.
func (s *Sensor) guards(info *Info) (lead, tail time.Duration) {
	lag, _ := s.response(s.Source, info)
	longest := cmp.Or(s.Period, slowestPeriod)
	return duration(lag + max(2.3*s.period(), 0.1)), duration(lag + 1.2*longest + 0.01)
}

// tape is all that a GPU's worker read for one window.
type tape struct {
	samples   []timedSample
	polls     map[Source]recording
	throttled bool
}

// timeline makes readings of the tape, on the GPU's clock, and learns from it.
func (s *Sensor) timeline(t *tape, info *Info, ceiling measure.Watts) measure.Timeline {
	line := measure.Timeline{Ceiling: ceiling}
	source := s.Source
	switch source {
	case Samples:
		if folded, is := repeated(t.samples); is {
			period, _ := folded.period()
			line.Readings, line.Jitter = folded.powerReadings(period)
			line.Source = string(source)
			line.Lag = sampleLag
			line.Blind = period * (1 - quarter)
			s.Period = period
			return line
		}
		if spacing := spacing(t.samples); spacing > 0 {
			s.Period = spacing
		}
		line.Readings = sampleReadings(t.samples, s.period())
	case Counter:
		s.learn(t.polls[Counter])
		line.Readings, line.Jitter = t.polls[Counter].counterReadings(s.period(), ceiling)
		if s.witness == "" {
			break
		}
		witnessed, jitter := t.polls[s.witness].powerReadings(s.period())
		if !s.counterHolds(line.Readings, witnessed) {
			source = s.witness
			line.Readings = witnessed
			line.Jitter = jitter
		}
	default:
		s.learn(t.polls[source])
		line.Readings, line.Jitter = t.polls[source].powerReadings(s.period())
	}
	if s.Period == 0 && len(t.polls[source]) > 1 {
		line.Readings = nil // the value changed, and what time it stands for is not known
	}
	line.Source = string(source)
	line.Lag, line.Blind = s.response(source, info)
	return line
}

// counterHolds checks the counter in every window, since one that is stuck
// at a steady rate passes a self-test made at that power. Three misses in a row retire it.
func (s *Sensor) counterHolds(counted, witnessed []measure.Reading) bool {
	if len(witnessed) == 0 {
		return true
	}
	if len(counted) > 0 && !slices.ContainsFunc(counted, func(r measure.Reading) bool { return r.Rejected }) {
		from, to := counted[0].Start, counted[len(counted)-1].End
		if math.Abs(float64(meanPower(counted, from, to)/meanPower(witnessed, from, to))-1) <= counterSlack {
			s.disagreements = 0
			return true
		}
	}
	s.disagreements++
	if s.disagreements == 3 {
		s.Source = s.witness
		s.CounterVerdict = Disagrees
	}
	return false
}

// meanPower is NaN if no accepted reading touches the interval.
func meanPower(readings []measure.Reading, from, to float64) measure.Watts {
	var energy measure.Joules
	seconds := 0.0
	for _, r := range readings {
		if overlap := min(to, r.End) - max(from, r.Start); overlap > 0 && !r.Rejected {
			energy += r.Watts.Over(overlap)
			seconds += overlap
		}
	}
	return energy.Per(seconds)
}

// spacing is the usual time between samples, or 0 if they are too few.
func spacing(samples []timedSample) float64 {
	if len(samples) < 4 {
		return 0
	}
	gaps := make([]float64, len(samples)-1)
	for i := range gaps {
		gaps[i] = samples[i+1].at - samples[i].at
	}
	return median(gaps)
}
