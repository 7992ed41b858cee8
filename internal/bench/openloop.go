package bench

import (
	"math/rand/v2"
	"time"

	"elanad/internal/runfile"
)

// FixedRate sends so many requests a second, evenly spaced.
func FixedRate(rate float64) Pacer { return openLoop{rate: rate, gap: func() float64 { return 1 }} }

// Poisson sends so many requests a second, as many independent users would.
func Poisson(rate float64) Pacer { return openLoop{rate: rate, gap: rand.ExpFloat64} }

// openLoop sends at planned times, whatever the server does. A request that is sent late counts its delay.
type openLoop struct {
	rate float64
	// gap draws the time to the next request, as a multiple of the mean.
	gap func() float64
}

func (o openLoop) level() runfile.Level { return runfile.Level{Rate: o.rate} }

func (o openLoop) start(d *driver) {
	d.spawn(func(s *sender) {
		planned := d.began
		for {
			job := s.nextJob()
			if !s.await(planned) || !s.launch(job, planned) {
				return
			}
			planned = planned.Add(time.Duration(o.gap() / o.rate * float64(time.Second)))
		}
	})
}
