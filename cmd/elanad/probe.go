package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"go.uber.org/zap"

	"elanad/internal/config"
	"elanad/internal/diagnose"
	"elanad/internal/measure"
	"elanad/internal/probe"
	"elanad/internal/report"
	"elanad/internal/wait"
)

const probeTimeout = 30 * time.Second

type probeCommand struct {
	Count     int             `default:"1" help:"How many probes to send, in turn."`
	Interval  config.Duration `default:"1s" help:"From the start of one to the start of the next."`
	Warmup    int             `default:"1" help:"Unreported requests to send first."`
	FailOnSLO bool            `name:"fail-on-slo" help:"Exit 1 if fewer probes meet the SLO than its objective asks."`
	JSON      bool            `help:"Print a line of JSON for each probe."`

	Target  oneTarget   `embed:"" group:"Target (the timeout defaults to 30s)"`
	Lengths lengthFlags `embed:"" group:"Target (the timeout defaults to 30s)"`
	Host    hostFlags   `embed:"" group:"Host"`
}

func (c *probeCommand) Validate() error {
	if c.Count < 1 || c.Warmup < 0 {
		return errors.New("--count must be at least 1, and --warmup at least 0")
	}
	return nil
}

func (c *probeCommand) Run(ctx context.Context) error {
	p, err := c.Target.build(c.Lengths, probeTimeout)
	if err != nil {
		return err
	}
	log := c.Host.logger(false)
	host, stop := c.Host.hostFor(ctx, &p, log)
	defer stop()
	prober := probe.New(p.Target, host)
	table := report.ProbeTable{Out: os.Stdout}
	var recent diagnose.Recent
	var tally sloTally
	allGood := true
	advised := ""
	var next time.Time
	for i := 0; i < c.Count && wait.Until(ctx, next); i++ {
		record, began := c.measure(ctx, prober, i, log)
		if ctx.Err() != nil {
			break
		}
		record.Finding = recent.Examine(record, p.SLO)
		tally.add(p.SLO.Judge(record))
		gpus, advice := prober.GPUs(ctx)
		if advice != "" && advice != advised && record.Outcome == measure.OK {
			advised = advice
			log.Info("no energy figures: " + advice)
		}
		table.Energy = table.Energy || i == 0 && len(gpus) > 0
		if c.JSON {
			err = report.ProbeLine(os.Stdout, record)
		} else {
			err = table.Add(record)
		}
		if err != nil {
			return err
		}
		allGood = allGood && record.Outcome == measure.OK
		next = began.Add(time.Duration(c.Interval))
		if resume := time.Now().Add(record.RetryAfter); record.RetryAfter > 0 && resume.After(next) && i+1 < c.Count {
			log.Warn("waiting as the server asks", zap.Duration("for", record.RetryAfter))
			next = resume
		}
		if i+1 < c.Count && record.RetryAfter == 0 {
			getReady(ctx, prober, next)
		}
	}
	if err := table.Close(); err != nil {
		return err
	}
	if !allGood || next.IsZero() {
		return errReported
	}
	if c.FailOnSLO {
		return tally.check(p.SLO)
	}
	return nil
}

// sloTally counts the probes that were held to the SLO.
type sloTally struct{ judged, met int }

func (t *sloTally) add(judgement measure.Judgement) {
	t.judged++
	if judgement.Met {
		t.met++
	}
}

func (t *sloTally) check(slo measure.SLO) error {
	if float64(t.met)/float64(t.judged) >= slo.Objective {
		return nil
	}
	return fmt.Errorf("the SLO was missed: %d of %d probes were within %s", t.met, t.judged, slo.Limits())
}

// measure also says when the probe itself began.
func (c *probeCommand) measure(
	ctx context.Context, prober *probe.Prober, index int, log *zap.Logger,
) (record *measure.Record, began time.Time) {
	began = time.Now()
	plan := probe.Plan{Settle: true, TailWithin: time.Duration(c.Interval)}
	plan.OnWarmedUp = func(last *measure.Record) bool {
		if last.Outcome != measure.OK {
			log.Debug("the warm-up failed", zap.String("error", last.Error))
		}
		began = time.Now()
		return last.RetryAfter == 0 // another request now is what the server asked not to get
	}
	if index == 0 {
		plan.WarmUps = c.Warmup
	}
	if index == c.Count-1 {
		plan.TailWithin = probe.Unhurried
	}
	record, _ = prober.Probe(ctx, plan)
	return record, began
}

// getReady takes the time until the next probe, or a moment if that is due.
func getReady(ctx context.Context, prober *probe.Prober, next time.Time) {
	const moment = 100 * time.Millisecond
	ctx, cancel := context.WithTimeout(ctx, max(time.Until(next), moment))
	defer cancel()
	prober.GetReady(ctx)
}
