// Package probe is the one path by which every command measures a server:
// target, request, stamped chunks, trace and power timeline, Result.
package probe

import (
	"context"
	"encoding/json"
	"math/rand/v2"
	"net/url"
	"sync/atomic"
	"time"

	promconfig "github.com/prometheus/common/config"

	"elanad/internal/llm"
	"elanad/internal/power"
	"elanad/internal/wire"
)

// Target is a server and how to probe it, already validated.
type Target struct {
	Name     string
	Endpoint llm.Endpoint
	Model    string     // "" finds the server's only one
	Server   llm.Server // "" recognises it
	Key      Key
	HTTP     promconfig.HTTPClientConfig
	// MetricsURL replaces the server's usual one; NoMetrics leaves its metrics unread.
	MetricsURL *url.URL
	NoMetrics  bool

	Workload
	Timeout, FirstTokenTimeout time.Duration

	GPUs      GPUChoice
	Method    power.Method
	Place     Place
	Simulated bool
}

// Workload is what to ask for.
type Workload struct {
	PromptTokens, OutputTokens Range
	// Prompts, if any, replace the made-up ones, and PromptTokens with them.
	Prompts   [][]llm.Message
	CacheHit  bool
	ExtraBody json.RawMessage
}

// Range is a number of tokens, drawn anew for each request.
type Range struct{ Min, Max int }

// Exactly is the range of one number.
func Exactly(n int) Range { return Range{n, n} }

func (r Range) draw() int { return r.Min + rand.IntN(r.Max-r.Min+1) }

// Mean is the middle of the range.
func (r Range) Mean() float64 { return float64(r.Min+r.Max) / 2 }

// GPUMode is how a target's GPUs are chosen.
type GPUMode string

// The modes.
const (
	AutoGPUs  GPUMode = "auto"
	AllGPUs   GPUMode = "all"
	NoGPUs    GPUMode = "none"
	NamedGPUs GPUMode = "named"
)

// GPUChoice says whose power to read. Named GPUs come from IDs, or from File, which is read for each probe.
type GPUChoice struct {
	Mode GPUMode
	IDs  []string
	File string
	// Lookup, if set, settles AutoGPUs: it gives the GPUs that the server was allotted.
	Lookup func(context.Context) ([]string, error)
}

// Place is where discovery found the server. It is empty where only the URL can tell.
type Place string

// The places.
const (
	ThisHost  Place = "this host"
	OtherHost Place = "another host"
)

// Host is what all probers in one process share.
type Host struct {
	Power     *power.Monitor
	UserAgent string
	pauses    wire.PauseWatch
	probers   atomic.Uint64
}
