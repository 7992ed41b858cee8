package probe

import "context"

// Calibrate learns how many words make a prompt of each length, for a workload whose prompts have parts of a
// set size. A length that the server refuses is left as a guess.
func (p *Prober) Calibrate(ctx context.Context, lengths ...int) {
	w := warmUp{timer: p.timer, server: p.current(), source: p.source}
	for _, tokens := range lengths {
		w.calibrate(ctx, tokens)
	}
}
