package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"go.uber.org/zap"

	"elanad/internal/config"
	"elanad/internal/llm"
	"elanad/internal/measure"
	"elanad/internal/power"
	"elanad/internal/probe"
	"elanad/internal/report"
	"elanad/internal/wire"
)

type doctorCommand struct {
	Target  oneTarget   `embed:"" group:"Target (optional)"`
	Lengths lengthFlags `embed:"" group:"Target (optional)"`
	Host    hostFlags   `embed:"" group:"Host"`
}

func (c *doctorCommand) Run(ctx context.Context) error {
	var p config.Probe
	hasTarget := c.Target.URL != "" || c.Target.ConfigFile != ""
	if hasTarget {
		var err error
		if p, err = c.Target.build(c.Lengths, probeTimeout); err != nil {
			return err
		}
	}
	host := c.Host.host(zap.NewNop()) // the findings say all that its log would
	defer sample(ctx, host)()
	host.Power.AwaitReady(ctx)

	var findings report.Findings
	if hasTarget {
		examineServer(ctx, &findings, &p, probe.New(p.Target, host))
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

var failureAdvice = map[measure.Outcome]string{
	measure.Connect:     "check the URL, and that the server is up",
	measure.Auth:        "give a valid key with --api-key-file",
	measure.Timeout:     "raise --timeout, or ask for fewer tokens",
	measure.RateLimited: "wait, and then probe less often",
	measure.Rejected:    "check --model, --api and the URL's path; --extra-body can remove a field that is refused",
	measure.BadStream:   "check --api, and that no gateway buffers or replaces the reply",
	measure.ServerError: "see the server's log",
	measure.Truncated:   "see the server's log, and the timeouts of any gateway",
}

func examineServer(ctx context.Context, f *report.Findings, p *config.Probe, prober *probe.Prober) {
	t := &p.Target
	f.Add(report.Good, "url", wire.RedactURL(t.Endpoint.Base())+", as "+p.Spec.API, "")
	if failure := prober.Identify(ctx); failure != nil {
		f.Add(report.Bad, "server", failure.Text, failureAdvice[failure.Outcome])
		return
	}
	result := prober.WarmUp(ctx, 1, 0)
	if result == nil {
		result = new(prober.Probe(ctx, 0))
	}
	found := prober.Identity()
	if found.Server == llm.Generic {
		f.Add(report.Note, "server", "not recognised, so it gets plain requests", "behind a gateway, name it with --server")
	} else {
		f.Add(report.Good, "server", strings.TrimSpace(string(found.Server)+" "+found.Version), "")
	}
	listed := len(found.Listed) == 0 || slices.Contains(found.Listed, found.Model) || slices.Contains(found.Listed, found.Model+":latest")
	f.Check(listed, "model", found.Model, found.Model+" is not in the server's list", "some servers answer to any name: check --model")
	if result.Outcome != measure.OK {
		f.Add(report.Bad, "probe", string(result.Outcome)+": "+result.Error, failureAdvice[result.Outcome])
		return
	}
	f.Add(report.Good, "probe", fmt.Sprintf("TTFT %s, TPOT %s, TTLT %s", measure.FormatSeconds(*result.TTFT),
		measure.Show(result.TPOT, measure.FormatSeconds), measure.FormatSeconds(*result.TTLT)), "")
	features := prober.Features()
	examineWorkload(f, t, result, features)
	switch {
	case !features.Metrics:
		f.Add(report.Note, "load", "unknown: "+cmp.Or(features.MetricsProblem, "no metrics were read"),
			cmp.Or(metricsAdvice[found.Server], "if the server has metrics elsewhere, set --metrics-url"))
	case result.Load == measure.UnknownLoad:
		f.Add(report.Note, "load", "unknown: the metrics do not show this probe, or the GPU is shared", "probe each replica, not their balancer")
	default:
		f.Add(report.Good, "load", string(result.Load)+", by the server's own metrics", "")
	}
	examineClock(f, features.KernelStamps)
	switch gpus, advice := prober.GPUs(ctx); {
	case advice != "":
		f.Add(report.Note, "energy", "no GPU is bound", advice)
	case result.RequestJoules != nil:
		f.Add(report.Good, "energy", fmt.Sprintf("%v a request, on %d GPU(s), from %s", *result.RequestJoules, len(gpus), result.EnergySource), "")
	}
	for _, remark := range result.Remarks() {
		f.Add(report.Note, "note", remark, "")
	}
}

var metricsAdvice = map[llm.Server]string{
	llm.LlamaCpp: "start llama-server with --metrics", llm.SGLang: "start SGLang with --enable-metrics",
	llm.TensorRTLLM: "set return_perf_metrics in TensorRT-LLM", llm.Ollama: "Ollama has none",
}

func examineWorkload(f *report.Findings, t *probe.Target, r *measure.Result, features probe.Features) {
	switch length := fmt.Sprint(r.PromptTokens, " tokens, "); {
	case len(t.Prompts) > 0:
		f.Add(report.Good, "prompt", fmt.Sprintf("%d from the file", len(t.Prompts)), "")
	case r.PromptTokens == 0:
		f.Add(report.Note, "prompt", "its length is a guess: the server neither tokenizes nor counts", "")
	case features.Tokenizer:
		f.Add(report.Good, "prompt", length+"fitted with the server's tokenizer", "")
	default:
		f.Add(report.Good, "prompt", length+"calibrated from the server's counts", "")
	}
	output := fmt.Sprint(r.OutputTokens, " tokens")
	if t.Endpoint.API == llm.OpenAIChat && features.Dialect.MaxCompletionTokens {
		output += ", capped by max_completion_tokens"
	} else if t.Endpoint.API == llm.OpenAIChat {
		output += ", capped by max_tokens"
	}
	f.Check(features.Dialect.IgnoreEOS, "output", output+", forced by ignore_eos", output+"; invited, as it cannot be forced", "")
	f.Check(r.Trace.Chunks[0].Count > 0, "counts", "every chunk has a running count", "no running counts: the first chunk is taken for one token", "")
	cache := "defeated by a random opening"
	if t.CacheHit {
		cache = "hit on purpose"
	}
	if !r.Has(measure.CacheHit) && !r.Has(measure.CacheMiss) {
		f.Add(report.Good, "cache", cache, "")
	}
}

func examineClock(f *report.Findings, kernelStamps bool) {
	f.Check(kernelStamps, "clock", "arrival times come from the kernel", "arrival times are taken when read, so a busy host adds to them", "run on Linux, outside a sandbox")
}

func examineGPUs(f *report.Findings, monitor *power.Monitor) {
	if len(monitor.GPUs()) == 0 {
		f.Add(report.Note, "gpu", "none found, so latency alone is measured", monitor.Problem())
	}
	for _, gpu := range monitor.GPUs() {
		s := gpu.Snapshot()
		name := s.Model + ", " + s.UUID
		if len(s.Aliases) > 0 {
			name = s.Aliases[0] + ": " + name
		}
		if !s.Readable {
			f.Add(report.Bad, "gpu", strings.TrimLeft(name+" is unreadable", ", "), s.Problem)
			continue
		}
		sensor := "sensor: " + string(s.Sensor.Source)
		if s.Sensor.Period > 0 {
			sensor += ", every " + measure.FormatSeconds(s.Sensor.Period)
		}
		switch {
		case s.Sensor.CounterVerdict == power.Lossy:
			f.Add(report.Note, "gpu", name+"; "+sensor, "fast reads make its energy counter lose energy, for other programs too; --gpu.fast-reads=false avoids them")
		case s.Sensor.CounterVerdict == power.Disagrees:
			f.Add(report.Note, "gpu", name+"; "+sensor, "its energy counter disagrees with its power readings, and is not used")
		case s.Partitioned:
			f.Add(report.Note, "gpu", name+"; "+sensor, "under MIG power is the whole card's, so results are never idle")
		default:
			f.Add(report.Good, "gpu", name+"; "+sensor, "")
		}
	}
}
