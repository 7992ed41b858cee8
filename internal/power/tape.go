package power

import "elanad/internal/measure"

// tape is all that a GPU's worker read for one window. The GPU's lock guards it.
type tape struct {
	samples   []timedSample
	polls     map[Source]recording
	throttled bool
	// steady is the power that the card had held, for steadySeconds, when the tape started.
	steady        measure.Watts
	steadySeconds float64
}

// steadyFor is how many seconds the card had been at the given power when the tape started.
func (t *tape) steadyFor(level measure.Watts) float64 {
	if !steadyAt(level, t.steady) {
		return 0
	}
	return t.steadySeconds
}

func (g *GPU) startTape(method Method) *tape {
	defer g.poke()
	g.mu.Lock()
	defer g.mu.Unlock()
	t := &tape{polls: map[Source]recording{}, steady: g.rest.steady, steadySeconds: g.now() - g.rest.steadySince}
	g.tapes[t] = method
	return t
}

func (g *GPU) stopTape(t *tape) {
	g.mu.Lock()
	defer g.mu.Unlock()
	delete(g.tapes, t)
}

// recordingFor reports whether any running tape uses the method.
func (g *GPU) recordingFor(method Method) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, m := range g.tapes {
		if m == method {
			return true
		}
	}
	return false
}

// record writes to every running tape that uses the method.
func (g *GPU) record(method Method, write func(*tape)) {
	g.update(func() {
		for t, m := range g.tapes {
			if m == method {
				write(t)
			}
		}
	})
}
