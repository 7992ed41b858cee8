// Package runfile is the file format of a profile or a sweep.
package runfile

import (
	"fmt"
	"iter"
	"slices"
	"time"

	"elanad/internal/measure"
)

// Schema is the version of the format. A later elanad opens every earlier one.
const Schema = 1

// Kind is the command that made a run.
type Kind string

// The kinds.
const (
	Profile Kind = "profile"
	Sweep   Kind = "sweep"
)

// Run is all that a profile or a sweep found. A nil figure is unknown.
type Run struct {
	Schema      int       `json:"schema"`
	Kind        Kind      `json:"kind"`
	Version     string    `json:"elanad_version"`
	Started     time.Time `json:"started"`
	Interrupted bool      `json:"interrupted,omitempty"`
	Server      Server    `json:"server"`
	Settings    Settings  `json:"settings"`

	Size *ModelSize `json:"size,omitempty"`
	// ServerProfile says where on the server's host its own profiler wrote a trace.
	ServerProfile string `json:"server_profile,omitempty"`
	// Shard is set in a run that holds only one process's share. MergedShards counts those of a merged one.
	Shard        *Shard `json:"shard,omitempty"`
	MergedShards int    `json:"merged_shards,omitempty"`

	Rows   []Row   `json:"rows,omitempty"`
	Levels []Level `json:"levels,omitempty"`
	Conclusions
}

// Shard is one of Count processes that shared a load. Index counts from 0.
type Shard struct {
	Index int `json:"index"`
	Count int `json:"count"`
}

func (s *Shard) String() string { return fmt.Sprintf("%d/%d", s.Index, s.Count) }

// Server is what was measured.
type Server struct {
	URL      string `json:"url"`
	API      string `json:"api"`
	Kind     string `json:"kind,omitempty"`
	Version  string `json:"version,omitempty"`
	Model    string `json:"model,omitempty"`
	GPUs     int    `json:"gpus,omitempty"`
	GPUModel string `json:"gpu_model,omitempty"`
}

// Settings is what was asked for. Texts that may be private are kept as digests.
type Settings struct {
	PromptTokens    string `json:"prompt_tokens,omitempty"`
	OutputTokens    string `json:"output_tokens"`
	PromptsDigest   string `json:"prompts_digest,omitempty"`
	ExtraBodyDigest string `json:"extra_body_digest,omitempty"`
	PrefixCache     string `json:"prefix_cache"`
	EnergyMethod    string `json:"energy_method"`

	TimeoutSeconds float64        `json:"timeout_seconds"`
	SLO            measure.SLO    `json:"slo"`
	Price          *measure.Price `json:"price,omitempty"`
	PricePerHour   float64        `json:"price_per_hour,omitempty"`

	DurationSeconds float64 `json:"duration_seconds,omitempty"`
	Arrivals        string  `json:"arrivals,omitempty"`
	Runs            Runs    `json:"runs,omitzero"`

	Requests           int       `json:"requests,omitempty"`
	Seed               *uint64   `json:"seed,omitempty"`
	SharedPrefixTokens int       `json:"shared_prefix_tokens,omitempty"`
	Turns              int       `json:"turns,omitempty"`
	ThinkSeconds       float64   `json:"think_time_seconds,omitempty"`
	TraceDigest        string    `json:"trace_digest,omitempty"`
	StartAt            time.Time `json:"start_at,omitzero"`
	StartTogether      bool      `json:"start_together,omitempty"`
}

// Runs is how many batches a profile times for each figure.
type Runs struct {
	TTFT int `json:"ttft"`
	TPOT int `json:"tpot"`
	TTLT int `json:"ttlt"`
}

// Sample is what a row and a level have in common.
type Sample struct {
	TTFT *measure.Summary `json:"ttft_seconds,omitempty"`
	TPOT *measure.Summary `json:"tpot_seconds,omitempty"`
	TTLT *measure.Summary `json:"ttlt_seconds,omitempty"`

	Sent     int                     `json:"requests_sent"`
	Failures map[measure.Outcome]int `json:"failures,omitempty"`
	Notes    map[measure.Note]int    `json:"notes,omitempty"`
	// OverContext counts the prompts that were refused as too long. They are among Sent, and are no Failures.
	OverContext int `json:"requests_over_context,omitempty"`
	// FirstError is the text of the first failure.
	FirstError   string          `json:"first_error,omitempty"`
	Load         measure.Load    `json:"load"`
	EnergySource string          `json:"energy_source,omitempty"`
	EnergyAbsent measure.Absence `json:"energy_absent,omitempty"`
	Throttled    bool            `json:"gpu_throttled,omitempty"`

	// Requests is in the order of their starts. Only a file has it.
	Requests []Request `json:"requests,omitempty"`
}

// Failed counts the failures of every cause.
func (s *Sample) Failed() (n int) {
	for _, count := range s.Failures {
		n += count
	}
	return n
}

// Pass is the part of a profile that a request belongs to.
type Pass string

// The passes. Only the figures that a pass is for count in a row's summaries.
const (
	PrefillPass Pass = "prefill" // TTFT
	FullPass    Pass = "full"    // TPOT and TTLT
	DecodePass  Pass = "decode"  // more of TPOT
)

// Request is one request's figures.
type Request struct {
	Pass         Pass            `json:"pass,omitempty"`
	StartSeconds float64         `json:"start_seconds"`
	Outcome      measure.Outcome `json:"result"`
	Error        string          `json:"error,omitempty"`
	PromptTokens int             `json:"prompt_tokens,omitempty"`
	CachedTokens int             `json:"cached_tokens,omitempty"`
	OutputTokens int             `json:"output_tokens,omitempty"`
	OverContext  bool            `json:"over_context,omitempty"`
	measure.Latency
	// LateSeconds is how long after its planned start it was sent. Its TTFT and TTLT include that.
	LateSeconds float64        `json:"late_seconds,omitempty"`
	Notes       []measure.Note `json:"notes,omitempty"`
}

// Row is one cell of a profile's grid. Its joules are for a whole batch, as in the ELANA paper.
type Row struct {
	// PromptTokens and OutputTokens are the lengths asked for: the middle of a range, the mean of a file's prompts.
	PromptTokens int   `json:"prompt_tokens"`
	OutputTokens int   `json:"output_tokens"`
	Batch        int   `json:"batch"`
	FromFile     bool  `json:"prompts_from_file,omitempty"`
	CacheBytes   int64 `json:"cache_bytes,omitempty"`
	Sample

	PromptJoules  *measure.Joules `json:"prompt_joules,omitempty"`
	TokenJoules   *measure.Joules `json:"token_joules,omitempty"`
	RequestJoules *measure.Joules `json:"request_joules,omitempty"`

	PromptJoulesEach  *measure.Joules `json:"prompt_joules_per_sequence,omitempty"`
	TokenJoulesEach   *measure.Joules `json:"token_joules_per_sequence,omitempty"`
	RequestJoulesEach *measure.Joules `json:"request_joules_per_sequence,omitempty"`
}

// Name tells the row from the others of its run.
func (r *Row) Name() string {
	if r.FromFile {
		return fmt.Sprintf("own prompts, %d out, batch %d", r.OutputTokens, r.Batch)
	}
	return fmt.Sprintf("%d in, %d out, batch %d", r.PromptTokens, r.OutputTokens, r.Batch)
}

// Conclusions names the levels of a sweep that matter. Each is nil if no level qualifies.
type Conclusions struct {
	// Best has the highest goodput.
	Best *Level `json:"best,omitempty"`
	// Knee has the most throughput for its latency; past it, latency grows faster than throughput does.
	Knee *Level `json:"knee,omitempty"`
	// Highest is the highest load that meets the SLO, and LeastEnergy the one of those with the fewest joules a token.
	Highest     *Level `json:"highest_within_slo,omitempty"`
	LeastEnergy *Level `json:"least_energy,omitempty"`
	// SuggestedSLO keeps the thresholds that were given, and sets the others a little above what was seen.
	SuggestedSLO *measure.SLO `json:"suggested_slo,omitempty"`
}

// Samples yields each row or level, with its name.
func (r *Run) Samples() iter.Seq2[string, *Sample] {
	return func(yield func(string, *Sample) bool) {
		for i := range r.Rows {
			if !yield(r.Rows[i].Name(), &r.Rows[i].Sample) {
				return
			}
		}
		for i := range r.Levels {
			if !yield(r.Levels[i].Name(), &r.Levels[i].Sample) {
				return
			}
		}
	}
}

// Brief returns the run without what only a file keeps.
func (r *Run) Brief() *Run {
	brief := *r
	brief.Rows = slices.Clone(r.Rows)
	brief.Levels = slices.Clone(r.Levels)
	for i := range brief.Rows {
		brief.Rows[i].Requests = nil
	}
	for i := range brief.Levels {
		brief.Levels[i].Requests = nil
		brief.Levels[i].Slices = nil
		brief.Levels[i].ChunkGaps = nil
	}
	return &brief
}

// Add keeps what the format holds of a request.
func (s *Sample) Add(r *measure.Record, pass Pass, startSeconds, lateSeconds float64) {
	s.Requests = append(s.Requests, Request{
		Pass:         pass,
		StartSeconds: startSeconds,
		Outcome:      r.Outcome,
		Error:        r.Error,
		PromptTokens: r.PromptTokens,
		CachedTokens: r.CachedTokens,
		OutputTokens: r.OutputTokens,
		Latency:      r.Latency,
		LateSeconds:  lateSeconds,
		Notes:        r.Notes,
	})
}
