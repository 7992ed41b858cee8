// Package bench probes in batches and load levels, through the daemon's own measuring path.
package bench

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"time"

	"elanad/internal/config"
	"elanad/internal/measure"
	"elanad/internal/probe"
	"elanad/internal/runfile"
	"elanad/internal/wire"
)

// Bench is what a profile and a sweep share.
type Bench struct {
	Probe config.Probe
	Host  *probe.Host
	// Run is filled in as rows or levels finish, and Finished is called after each.
	Run      *runfile.Run
	Finished func()
	// Progress hears of each stage, with the share of it that is done.
	Progress func(stage string, done float64)
	// Advise hears what to set to get energy figures.
	Advise func(advice string)
}

// NewRun records what is about to be measured.
func NewRun(kind runfile.Kind, version string, p *config.Probe) *runfile.Run {
	s := runfile.Settings{
		OutputTokens: p.Spec.OutputTokens.String(), PrefixCache: p.Spec.PrefixCache, EnergyMethod: p.Spec.EnergyMethod,
		TimeoutSeconds: p.Target.Timeout.Seconds(), SLO: p.SLO, Price: p.Spec.Price, ExtraBodyDigest: digest(p.Target.ExtraBody),
	}
	if len(p.Target.Prompts) == 0 {
		s.PromptTokens = p.Spec.PromptTokens.String()
	} else if prompts, err := json.Marshal(p.Target.Prompts); err == nil {
		s.PromptsDigest = digest(prompts)
	}
	return &runfile.Run{
		Schema: runfile.Schema, Kind: kind, Version: version, Started: time.Now(), Settings: s,
		Server: runfile.Server{URL: wire.RedactURL(p.Target.Endpoint.Base()), API: p.Spec.API},
	}
}

func digest(data []byte) string {
	if len(data) == 0 {
		return ""
	}
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:6])
}

// connect finds the server and warms it up, so that a mistake shows before any load is sent.
func (b *Bench) connect(ctx context.Context, target probe.Target) (*probe.Prober, error) {
	prober := probe.New(target, b.Host)
	if failure := prober.Identify(ctx); failure != nil {
		return nil, fmt.Errorf("looking up the model: %w", failure)
	}
	if failure := prober.WarmUp(ctx, 1, 0); failure != nil {
		return nil, fmt.Errorf("the warm-up failed: %s: %s", failure.Outcome, failure.Error)
	}
	found, server := prober.Identity(), &b.Run.Server
	if _, advice := prober.GPUs(ctx); advice != "" && server.Kind == "" {
		b.Advise(advice)
	}
	server.Kind, server.Version, server.Model = string(found.Server), found.Version, found.Model
	return prober, nil
}

// note keeps what a session saw around the requests. A sample of several sessions takes the worst load.
func (b *Bench) note(sample *runfile.Sample, seen *probe.Seen) {
	if sample.Load == "" || sample.Load == measure.Idle || seen.Load == measure.Busy {
		sample.Load = seen.Load
	}
	if seen.Phases.Request != nil {
		sample.EnergySource, b.Run.Server.GPUs, b.Run.Server.GPUModel = seen.Phases.Source, seen.GPUs, seen.GPUModel
	} else if seen.Phases.Absent != "" {
		sample.EnergyAbsent = seen.Phases.Absent
	}
	sample.Throttled = sample.Throttled || seen.Throttled
}
