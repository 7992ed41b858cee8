package main

import (
	"context"
	"os"

	"go.uber.org/zap"

	"elanad/internal/config"
	"elanad/internal/probe"
	"elanad/internal/report"
	"elanad/internal/wire"
)

type doctorCommand struct {
	Target  oneTarget   `embed:"" group:"Target (optional)"`
	Lengths lengthFlags `embed:"" group:"Target (optional)"`
	Energy  energyFlags `embed:"" group:"Energy"`
	Host    hostFlags   `embed:"" group:"Host"`
}

func (c *doctorCommand) Run(ctx context.Context) error {
	var p config.Probe
	hasTarget := c.Target.URL != "" || c.Target.ConfigFile != ""
	if err := c.Energy.check(hasTarget); err != nil {
		return usageError{err}
	}
	if hasTarget {
		var err error
		p, err = c.Target.build(c.Lengths, probeTimeout)
		if err != nil {
			return err
		}
	}
	if err := checkOut(c.Energy.Out, append(p.InputFiles(), c.Target.ConfigFile)...); err != nil {
		return err
	}
	host := c.Host.host(zap.NewNop()) // the findings say all that its log would
	defer sample(ctx, host)()
	host.Power.AwaitReady(ctx)

	var findings report.Findings
	if hasTarget {
		prober := probe.New(p.Target, host)
		examineServer(ctx, &findings, &p, prober)
		if c.Energy.Energy && !findings.Failed() {
			c.Energy.examine(ctx, &findings, prober)
		}
	} else {
		findings.Add(report.Note, "server", "none given", "add --url to examine one")
		examineClock(&findings, wire.KernelStamps(ctx))
	}
	examineGPUs(&findings, host.Power)
	if err := findings.Write(os.Stdout); err != nil {
		return err
	}
	if findings.Failed() {
		return errReported
	}
	return nil
}

func examineClock(f *report.Findings, kernelStamps bool) {
	f.Check(kernelStamps, "clock", "arrival times come from the kernel",
		"arrival times are taken when read, so a busy host adds to them", "run on Linux, outside a sandbox")
}
