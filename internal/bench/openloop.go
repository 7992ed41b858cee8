package bench

import (
	"iter"
	"math"
	"math/rand/v2"
	"time"

	"elanad/internal/runfile"
	"elanad/internal/workload"
)

// FixedRate sends so many requests a second, evenly spaced.
func FixedRate(rate float64) Pacer { return openLoop{rate: rate, spread: evenly} }

// Poisson sends so many requests a second, as many independent users would.
func Poisson(rate float64) Pacer { return openLoop{rate: rate, spread: independently} }

// spread yields the arrivals from one time up to another, in order. Times count in mean gaps from the window's start.
type spread func(from, to float64, random *rand.Rand) iter.Seq[float64]

// firstFrom is the first whole number that is not below a time, which rounding may have moved.
func firstFrom(at float64) float64 { return math.Ceil(at - 1e-6) }

func evenly(from, to float64, _ *rand.Rand) iter.Seq[float64] {
	return func(yield func(float64) bool) {
		at := firstFrom(from)
		for at < firstFrom(to) && yield(at) {
			at++
		}
	}
}

// independently is a Poisson process that is held to its mean count, so that like runs have a like load.
// Its arrivals are then uniform ones, of which each step draws the earliest.
func independently(from, to float64, random *rand.Rand) iter.Seq[float64] {
	return func(yield func(float64) bool) {
		at := from
		for left := firstFrom(to) - firstFrom(from); left > 0; left-- {
			at -= (to - at) * math.Expm1(-random.ExpFloat64()/left)
			if !yield(at) {
				return
			}
		}
	}
}

// openLoop sends at planned times, whatever the server does. A request that is sent late counts its delay.
type openLoop struct {
	rate   float64
	spread spread
}

func (o openLoop) level() runfile.Level { return runfile.Level{Rate: o.rate} }

func (o openLoop) window(plan *Plan, request time.Duration) window {
	if plan.Requests > 0 {
		return timedWindow(o.duration(float64(plan.Requests)), request)
	}
	return timedWindow(plan.Duration, request)
}

func (o openLoop) duration(gaps float64) time.Duration {
	return time.Duration(gaps / o.rate * float64(time.Second))
}

func (o openLoop) start(d *driver) {
	d.spawn(func(s *sender) {
		start := d.tally.start
		// Each stretch has a stream of its own, so that the window's arrivals do not depend on the warm-up.
		stretch := func(from, to float64, stream uint64) {
			measured := stream == windowArrivals
			for at := range o.spread(from, to, workload.Random(d.seed, stream)) {
				s.offer(d.sourceFor(measured), start.Add(o.duration(at)), measured)
				if s.cancelled() || !measured && d.feeding.Err() != nil {
					return
				}
			}
		}
		end := o.rate * d.window.length.Seconds()
		stretch(-o.rate*start.Sub(d.began).Seconds(), 0, warmUpArrivals)
		stretch(0, end, windowArrivals)
		s.pastWindow()
		stretch(end, o.rate*d.deadline.Sub(start).Seconds(), laterArrivals)
	})
}
