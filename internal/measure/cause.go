package measure

// Cause is why a probe was slow.
type Cause string

// The causes.
const (
	QueueCause      Cause = "queue"
	PrefillCause    Cause = "prefill"
	NetworkCause    Cause = "network"
	ModelLoadCause  Cause = "model_load"
	ContentionCause Cause = "contention"
	ThrottleCause   Cause = "throttle"
	DecodeCause     Cause = "decode"
	PreemptionCause Cause = "preemption"
	StallCause      Cause = "stall"
	BufferingCause  Cause = "buffering"
	UnknownCause    Cause = "unknown"
)

// Causes lists every cause.
var Causes = []Cause{
	QueueCause, PrefillCause, NetworkCause, ModelLoadCause, ContentionCause, ThrottleCause,
	DecodeCause, PreemptionCause, StallCause, BufferingCause, UnknownCause,
}

// Finding is the diagnosis of a slow probe. It is zero for any other.
type Finding struct {
	Cause Cause `json:"cause,omitempty"`
	// Diagnosis is one sentence, with its figures.
	Diagnosis string `json:"diagnosis,omitempty"`
}
