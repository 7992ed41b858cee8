package measure

// Activity is a server's work at one moment, by its own metrics.
type Activity struct {
	Running, Waiting float64
	// Prompt and Output are running totals of tokens; on some servers they move only when a request ends.
	Prompt, Output float64
	// Steps is a running total that moves with every decoded token, on servers whose Output does not.
	Steps *float64
	// ProcessStart tells replicas and restarts apart; 0 if unknown.
	ProcessStart float64
	// StaleGauges says that Running may go on showing a request for long after it ended.
	StaleGauges bool
}

// InFlight counts the requests that are running or waiting.
func (a *Activity) InFlight() float64 { return a.Running + a.Waiting }

// Occupied reports whether the gauges show a request that is surely still there.
func (a *Activity) Occupied() bool {
	if a.StaleGauges {
		return a.InFlight() > 1 // one may be the probe before
	}
	return a.InFlight() > 0
}

// Usage adds up what some requests asked of a server.
type Usage struct {
	Requests, PromptTokens, OutputTokens int
	// Uncounted says that some output was counted in chunks; Failed that a request failed.
	Uncounted, Failed bool
}

// Add counts a request.
func (u *Usage) Add(r *Record) {
	u.Requests++
	u.PromptTokens += r.PromptTokens
	u.OutputTokens += r.OutputTokens
	u.Uncounted = u.Uncounted || r.Trace.Counted == 0
	u.Failed = u.Failed || r.Outcome != OK
}

// JudgeLoad says whether the server did anything between two readings but serve elanad's own usage.
// The verdict is not final while a later reading may change it.
func JudgeLoad(before, after *Activity, own Usage) (load Load, final bool) {
	// promptSlack allows for special tokens that a server counts in one place and not in the other.
	const promptSlack, stepSlack = 8, 2
	requests := float64(max(1, own.Requests))
	output := float64(own.OutputTokens)
	rose := after.Output - before.Output
	switch {
	case after.ProcessStart != before.ProcessStart || rose < 0:
		return UnknownLoad, true // another replica, or a restart
	case rose < output:
		return UnknownLoad, false // not counted yet, or counted by another replica
	case rose > output && own.Uncounted && !before.Occupied():
		return UnknownLoad, true // a chunk may have held several tokens
	case rose > output:
		return Busy, true
	case own.PromptTokens > 0 && after.Prompt-before.Prompt > float64(own.PromptTokens)+promptSlack*requests:
		return Busy, true
	case before.Steps != nil && after.Steps != nil:
		if *after.Steps-*before.Steps > output+stepSlack*requests {
			return Busy, true
		}
		return Idle, true
	case before.Occupied():
		return Busy, true
	case before.InFlight() > 0:
		return UnknownLoad, true // a stale gauge, or a long request whose tokens count only at its end
	case after.Occupied():
		return Busy, false // it may still be showing the probe
	}
	return Idle, true
}
