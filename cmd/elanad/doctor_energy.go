package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"elanad/internal/measure"
	"elanad/internal/power"
	"elanad/internal/probe"
	"elanad/internal/report"
	"elanad/internal/runfile"
	"elanad/internal/wait"
)

const (
	energyProbes = 3
	// energyRest comes before each of them. A replay of the trace needs it for its self-test and its quiet time.
	energyRest = 3 * time.Second
)

// energyFlags ask doctor for a closer look at the sensors.
type energyFlags struct {
	Energy bool   `help:"Send three more probes while every sensor of the server's GPUs is read, and show what each gave."`
	Out    string `placeholder:"FILE" help:"With --energy, save the raw readings, which can be replayed as a test."`
}

func (e energyFlags) check(hasTarget bool) error {
	switch {
	case e.Energy && !hasTarget:
		return errors.New("--energy needs a server to probe: give --url or --config.file")
	case e.Out == "":
		return nil
	case !e.Energy:
		return errors.New("--out saves the readings of --energy, so give that too")
	}
	return nil
}

func (e energyFlags) examine(ctx context.Context, f *report.Findings, prober *probe.Prober) {
	recorder := prober.RecordPower(ctx)
	if recorder == nil {
		f.Add(report.Bad, "trace", "no GPU is bound, so there is nothing to record", "")
		return
	}
	for i := 0; i < energyProbes && wait.For(ctx, energyRest); i++ {
		r, _ := prober.Probe(ctx, probe.Plan{TailWithin: probe.Unhurried})
		if r.Outcome != measure.OK {
			f.Add(report.Bad, "joules", string(r.Outcome)+": "+r.Error, failureAdvice[r.Outcome])
			break
		}
		// Only a request that had the GPUs to itself can be measured again from the readings alone.
		if r.Load != measure.Busy && r.EnergySource != string(power.Recipe) {
			recorder.Add(r.Started, *r.TTFT, *r.TTLT, r.Trace.DecodeSteps(), r.Energy)
		}
		describeJoules(f, r)
	}
	trace := recorder.Stop(ctx)
	for i := range trace.GPUs {
		describeSensors(f, &trace.GPUs[i])
	}
	if ctx.Err() != nil {
		f.Add(report.Bad, "trace", "interrupted", "")
	} else if e.Out != "" {
		e.save(f, &trace)
	}
}

func (e energyFlags) save(f *report.Findings, trace *power.Trace) {
	encode := func(w io.Writer) error { return json.NewEncoder(w).Encode(trace) }
	if err := runfile.WriteFile(e.Out, encode); err != nil {
		f.Add(report.Bad, "trace", err.Error(), "")
		return
	}
	f.Check(len(trace.Requests) > 0, "trace", "saved in "+e.Out, "saved in "+e.Out+", with no request to replay",
		"record it while the server is idle, and with the default energy method")
}

func describeJoules(f *report.Findings, r *measure.Record) {
	var parts []string
	for _, figure := range measure.Figures {
		if value := figure.Of(r); value != nil && figure.Unit == measure.InJoules {
			doubt := measure.Show(figure.Uncertainty(r), figure.Unit.Format)
			parts = append(parts, fmt.Sprintf("%s %s ± %s", figure.Label, figure.Unit.Format(*value), doubt))
		}
	}
	if r.IdleWatts != nil {
		parts = append(parts, fmt.Sprint("idle ", *r.IdleWatts))
	}
	text := "none"
	if len(parts) > 0 {
		text = strings.Join(parts, ", ") + ", from " + r.EnergySource
	}
	f.Check(len(parts) > 0 && len(r.Remarks()) == 0, "joules", text, text, strings.Join(r.Remarks(), "; "))
}

func describeSensors(f *report.Findings, gpu *power.GPUTrace) {
	var parts []string
	for _, source := range []power.Source{power.Samples, power.Counter, power.Instant, power.Average} {
		if period := gpu.Period(source); period > 0 {
			parts = append(parts, fmt.Sprintf("%s every %s", source, measure.FormatSeconds(period)))
		} else if len(gpu.Readings[source]) > 0 {
			parts = append(parts, string(source)+" hardly changes")
		}
	}
	f.Check(len(parts) > 0, "sensors", gpu.Model+": "+strings.Join(parts, ", "), gpu.Model+" gave no readings", "")
}
