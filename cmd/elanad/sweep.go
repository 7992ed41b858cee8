package main

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"elanad/internal/bench"
	"elanad/internal/config"
	"elanad/internal/runfile"
)

type sweepCommand struct {
	Concurrency    []int           `xor:"load" placeholder:"N" help:"Levels of requests in flight (closed loop). With no levels, it searches."`
	Rate           []float64       `xor:"load" placeholder:"N" help:"Levels of requests a second (open loop)."`
	Arrivals       string          `default:"poisson" enum:"${arrivals}" help:"How a rate is spread: one of ${enum}."`
	Duration       config.Duration `default:"30s" help:"The measuring window of each level."`
	WarmupDuration config.Duration `placeholder:"TIME" help:"The load before each window (a fifth of it, or 1.5 requests' time)."`
	MaxConcurrency int             `default:"1024" help:"Bounds the search, and the requests in flight at a rate."`
	PricePerHour   float64         `placeholder:"PRICE" help:"What the server costs to run."`
	lengthFlags
	benchFlags
}

func (c *sweepCommand) Validate() error {
	if time.Duration(c.Duration) < 10*time.Millisecond {
		return errors.New("--duration must be at least 10ms")
	}
	return cmp.Or(
		checkList("--concurrency", c.Concurrency, 1, maxStreams),
		checkList("--rate", c.Rate, 0.001, maxStreams),
		checkList("--max-concurrency", []int{c.MaxConcurrency}, 1, maxStreams),
		checkList("--price-per-hour", []float64{c.PricePerHour}, 0, 1e9),
	)
}

func (c *sweepCommand) Run(ctx context.Context) error {
	p, err := c.Target.build(c.lengthFlags, benchTimeout)
	if err != nil {
		return err
	}
	run := bench.NewRun(runfile.Sweep, version(), &p)
	run.Settings.DurationSeconds = c.Duration.Seconds()
	run.Settings.PricePerHour = c.PricePerHour
	if len(c.Rate) > 0 {
		run.Settings.Arrivals = c.Arrivals
	}
	return c.measure(ctx, p, run, func(b *bench.Bench) error {
		return b.Sweep(ctx, bench.Plan{
			Levels:         c.levels(),
			Duration:       time.Duration(c.Duration),
			WarmUp:         time.Duration(c.WarmupDuration),
			MaxConcurrency: c.MaxConcurrency,
		})
	})
}

// levels is in rising order.
func (c *sweepCommand) levels() (levels []bench.Pacer) {
	for _, concurrency := range slices.Sorted(slices.Values(c.Concurrency)) {
		levels = append(levels, bench.ClosedLoop(concurrency))
	}
	arrival := bench.Arrivals[slices.Index(bench.ArrivalNames(), c.Arrivals)] // the flag's enum has checked it
	for _, rate := range slices.Sorted(slices.Values(c.Rate)) {
		levels = append(levels, arrival.At(rate))
	}
	return levels
}
