package power

import (
	"context"
	"errors"
	"sync"
	"time"

	"go.uber.org/zap"

	"elanad/internal/measure"
	"elanad/internal/wait"
)

const (
	// restPeriod is how often a device is read while no probe is on it.
	restPeriod = time.Second
	// The status is read seldom at rest, and often enough in a probe to catch throttling.
	statusAtRest, statusInWindow = 5 * time.Second, 400 * time.Millisecond
	// lostAfter is how many reads at rest must fail in a row before the device counts as lost.
	lostAfter = 3
)

var errImplausible = errors.New("implausible reading")

// run keeps the device open and read until the context ends.
func (g *GPU) run(ctx context.Context) {
	tried := sync.OnceFunc(func() { close(g.ready) })
	reported := false
	for ctx.Err() == nil {
		err := g.open(ctx)
		tried()
		if err == nil {
			g.logSensor()
			reported = false
			err = g.sample(ctx)
		}
		if ctx.Err() != nil {
			return
		}
		g.update(func() {
			g.state.Readable = false
			g.state.Problem = err.Error()
			g.forbidden = errors.Is(err, ErrForbidden)
			g.state.ReadErrors++
			release(g.flushes)
			g.flushes = nil
		})
		if !reported {
			g.log.Warn("cannot read a GPU; will keep trying", zap.String("gpu_uuid", g.Snapshot().UUID), zap.Error(err))
			reported = true
		}
		wait.For(ctx, restPeriod)
	}
}

func (g *GPU) logSensor() {
	s := g.Snapshot()
	log := g.log.With(zap.String("gpu_uuid", s.UUID))
	log.Info("reading power", zap.String("model", s.Model), zap.String("sensor", string(s.Sensor.Source)))
	if s.Sensor.CounterVerdict == Lossy {
		log.Warn("fast reads make this card's energy counter lose energy, for other programs too; " +
			"--gpu.fast-reads=false avoids them")
	}
}

func release(flushes []chan struct{}) {
	for _, done := range flushes {
		close(done)
	}
}

func (g *GPU) open(ctx context.Context) error {
	info, err := g.device.Open()
	for try := 1; err != nil && try < 3; try++ { // a passing error is ordinary
		info, err = g.device.Open()
	}
	if err != nil {
		return err
	}
	g.update(func() {
		g.state.Info = info
		g.forbidden = false
	})
	g.readStatus()
	sensor := g.Snapshot().Sensor
	if sensor.Source == "" { // a card that comes back is not tested again
		sensor = g.chooseSensor(ctx)
		if sensor.Source == "" {
			return errors.New("it gives no power reading")
		}
		g.update(func() { g.state.Sensor = sensor })
	}
	g.meter = meter{}
	g.drained = time.Now().Round(0)
	for range 3 {
		err = g.readAtRest(sensor.Source)
		if err == nil {
			g.update(func() {
				g.state.Readable = true
				g.state.Problem = ""
			})
			break
		}
	}
	return err
}

// sample reads the device, fast while a window is open, until it is lost.
func (g *GPU) sample(ctx context.Context) error {
	timer := time.NewTimer(restPeriod)
	defer timer.Stop()
	var nextRest, nextRecipe time.Time
	failures := 0
	for {
		var sensor Sensor
		var flushes []chan struct{}
		g.update(func() {
			sensor = g.state.Sensor
			flushes = g.flushes
			g.flushes = nil
		})
		now := time.Now()
		statusEvery := statusAtRest
		if !now.Before(nextRest) {
			// All workers rest on one beat, so that the process wakes once for them all.
			nextRest = now.Add(restPeriod - now.Sub(g.epoch)%restPeriod)
			err := g.readAtRest(sensor.Source)
			failures++
			if err == nil {
				failures = 0
			}
			if failures == lostAfter {
				release(flushes)
				return err
			}
		}
		pause := nextRest.Sub(now)
		if g.recordingFor(Phase) {
			g.readFast(&sensor)
			pause = min(pause, sensor.pollEvery())
			statusEvery = statusInWindow
		}
		if g.recordingFor(Recipe) {
			if !now.Before(nextRecipe) {
				nextRecipe = now.Add(recipePeriod)
				g.readForRecipe()
			}
			pause = min(pause, nextRecipe.Sub(now))
			statusEvery = statusInWindow
		}
		if now.Sub(g.statusAt) >= statusEvery || len(flushes) > 0 {
			g.readStatus()
		}
		release(flushes)
		timer.Reset(pause - time.Since(now))
		select {
		case <-timer.C:
		case <-g.wake:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// polled is one value of a sensor, and when the call for it began and ended.
type polled struct{ value, began, ended float64 }

func (p polled) addTo(r recording) recording {
	r.add(p.value, p.began, p.ended)
	return r
}

// poll reads any source but the samples. It fails on a value that cannot be true.
func (g *GPU) poll(source Source) (polled, error) {
	p := polled{began: g.now()}
	var err error
	var watts measure.Watts
	believable := false
	switch source {
	case Counter:
		var joules measure.Joules
		joules, err = g.device.Energy()
		p.value = float64(joules)
		believable = joules > 0
	case Instant:
		watts, err = g.device.Instant()
	default:
		watts, err = g.device.Average()
	}
	p.ended = g.now()
	if source != Counter {
		p.value = float64(watts)
		believable = plausible(watts, g.ceiling())
	}
	if err == nil && !believable {
		err = errImplausible
	}
	g.count(err)
	return p, err
}

// count notes a failed read. A sensor that the device lacks is no failure.
func (g *GPU) count(err error) {
	if errors.Is(err, errImplausible) {
		g.update(func() { g.state.Rejected++ })
	} else if err != nil && !errors.Is(err, ErrUnsupported) {
		g.update(func() { g.state.ReadErrors++ })
	}
}

// drain fetches the driver's new samples and puts them on the GPU's clock.
func (g *GPU) drain() ([]timedSample, error) {
	now := time.Now()
	wall := now.Round(0)
	if !g.drainAt.IsZero() && (wall.Sub(g.drainAt.Round(0))-now.Sub(g.drainAt)).Abs() > 5*time.Millisecond {
		g.drained = wall // the clock was set, so the stamps of waiting samples are on an unknown scale
	}
	g.drainAt = now
	raw, err := g.device.Samples(g.drained)
	g.count(err)
	samples := make([]timedSample, 0, len(raw))
	ceiling := g.ceiling()
	for _, s := range raw {
		if !s.At.After(g.drained) || s.At.Sub(wall) > time.Second {
			continue
		}
		g.drained = s.At
		sample := timedSample{(now.Sub(g.epoch) + s.At.Sub(wall)).Seconds(), s.Watts, !plausible(s.Watts, ceiling)}
		samples = append(samples, sample)
		if sample.rejected {
			g.count(errImplausible)
		}
	}
	return samples, err
}

func (g *GPU) readSamples() error {
	samples, err := g.drain()
	g.record(Phase, func(t *tape) {
		room := maxRuns - len(t.samples)
		t.samples = append(t.samples, samples[:min(len(samples), room)]...)
	})
	for _, s := range samples {
		if !s.rejected {
			g.meter.addPower(s.at, s.watts)
		}
	}
	return err
}

func (g *GPU) readFast(sensor *Sensor) {
	if sensor.Source == Samples {
		if g.readSamples() != nil {
			_ = g.readSamples() // the window's last read must not fall to a passing error
		}
		return
	}
	for _, source := range []Source{sensor.Source, sensor.witness} {
		if source == "" {
			continue
		}
		if p, err := g.poll(source); err == nil {
			g.record(Phase, func(t *tape) { t.polls[source] = p.addTo(t.polls[source]) })
		}
	}
}

func (g *GPU) readForRecipe() {
	p, err := g.poll(Average)
	g.record(Recipe, func(t *tape) {
		if len(t.samples) < maxRuns {
			t.samples = append(t.samples, timedSample{p.ended, measure.Watts(p.value), err != nil})
		}
	})
}

// readAtRest keeps the power gauge and the energy total current. It fails if the device gives nothing.
func (g *GPU) readAtRest(source Source) (err error) {
	var p polled
	switch source {
	case Samples:
		err = g.readSamples()
	case Counter:
		p, err = g.poll(Counter)
		if err == nil {
			g.meter.addCount(p.ended, measure.Joules(p.value), g.ceiling())
		}
	default:
		// The average is preferred here: it watches the whole second, and reading it disturbs nothing.
		p, err = g.poll(Average)
		if errors.Is(err, ErrUnsupported) && source == Instant {
			p, err = g.poll(Instant)
		}
		if err == nil {
			g.meter.addPower(p.ended, measure.Watts(p.value))
		}
	}
	watts, gained := g.meter.take()
	g.update(func() {
		g.state.Watts = watts
		if gained > 0 {
			if g.state.Joules != nil {
				gained += *g.state.Joules
			}
			g.state.Joules = &gained
		}
	})
	return err
}

func (g *GPU) readStatus() {
	status := g.device.Status()
	g.statusAt = time.Now()
	g.update(func() {
		if status.PowerLimit == nil {
			status.PowerLimit = g.state.PowerLimit // a passing error must not lift the ceiling
		}
		g.state.Status = status
		for t := range g.tapes {
			t.throttled = t.throttled || status.Throttled != nil && len(*status.Throttled) > 0
		}
	})
}
