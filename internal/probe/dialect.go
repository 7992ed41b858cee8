package probe

import (
	"net/http"
	"sync"

	"elanad/internal/engine"
	"elanad/internal/protocol"
)

// dialect is the optional fields that a server takes. Those of a recognised server are known;
// another's replies show under which name it takes the output cap.
type dialect struct {
	// guessed says that the name of the cap may be wrong.
	guessed bool

	mu     sync.Mutex
	fields protocol.Dialect
	// proven says that a reply ran to its cap, so that a refusal has another cause.
	proven bool
}

func newDialect(server *engine.Engine, api *protocol.API) *dialect {
	return &dialect{fields: server.Dialect(api), guessed: server == engine.Generic && api == protocol.OpenAIChat}
}

func (d *dialect) current() protocol.Dialect {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.fields
}

// learn changes the name of the cap if the server refused it, or ignored it.
func (d *dialect) learn(job *Job, t *transcript, failure *Failure) {
	d.mu.Lock()
	defer d.mu.Unlock()
	limit := job.OutputTokens
	overran := t.streamed() > limit+max(4, limit/10) || t.usage.Output > overrun(limit)
	refused := failure != nil &&
		(failure.Status == http.StatusBadRequest || failure.Status == http.StatusUnprocessableEntity)
	undecided := d.guessed && job.dialect == d.fields
	switch {
	case undecided && (refused && !d.proven || overran && d.fields.MaxCompletionTokens):
		d.fields.MaxCompletionTokens = !d.fields.MaxCompletionTokens
	case failure == nil && t.trace.OutputTokens() >= limit:
		d.proven = true
	}
}
