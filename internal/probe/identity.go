package probe

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"elanad/internal/llm"
	"elanad/internal/measure"
)

// Identity is what answers at a target's URL.
type Identity struct {
	Server  llm.Server
	Version string
	Model   string
	// Listed is the server's own list of models.
	Listed []string
	// exactModel is the name to send; Model is the one that is fit to show.
	exactModel string
}

// Identity is the latest that is known. Its Server is empty until one has answered.
func (p *Prober) Identity() Identity {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.known.Identity
}

// Identify finds the server's kind and model. It asks again every few minutes, and after a failure
// that may mean another server. A server that has been identified is never failed for not listing its models.
func (p *Prober) Identify(ctx context.Context) *Failure {
	known := p.knowledge()
	if time.Now().Before(known.identifiedUntil) {
		return nil
	}
	timeout := p.target.Timeout
	if known.Model != "" {
		timeout = p.asideTimeout()
	}
	list, failure := p.fetch(ctx, p.target.Endpoint.Models(), nil, timeout)
	answered := failure == nil || failure.Outcome == measure.Rejected || failure.Outcome == measure.Auth
	found := known.Identity
	switch {
	case failure == nil:
		if found, failure = p.fromList(list, known.Identity); failure != nil {
			return failure
		}
	case known.Model == "":
		if failure.Status == http.StatusNotFound {
			failure.Text = "no model is set, and " + p.target.Endpoint.Models().Path + " gives HTTP 404: check the URL, or set the model"
		}
		return failure
	case known.Server == "":
		found.Server = cmp.Or(p.target.Server, llm.Generic)
	}
	if answered && !p.askVersion(ctx, &found) && known.Server != "" {
		found.Server, found.Version = known.Server, known.Version
	}
	local := p.onThisHost(ctx)
	p.learn(func(k *knowledge) {
		if found.Server != k.Server || found.Model != k.Model {
			*k = knowledge{dialect: found.Server.Dialect(p.target.Endpoint.API)}
		}
		if k.Identity, k.local = found, local; answered {
			k.identifiedUntil = time.Now().Add(featureRetry)
		}
	})
	return nil
}

// fromList keeps the model in use while the server still lists it, whatever has joined it.
func (p *Prober) fromList(list document, before Identity) (Identity, *Failure) {
	catalogue := llm.ParseCatalogue(list.header, list.body)
	found := Identity{Server: cmp.Or(p.target.Server, catalogue.Server), Model: before.Model, exactModel: before.exactModel}
	for _, name := range catalogue.Models {
		found.Listed = append(found.Listed, list.secrets.CleanName(name))
	}
	switch {
	case p.configuredModel() != "" || before.Model != "" && slices.Contains(catalogue.Models, before.exactModel):
	case len(found.Listed) == 1:
		found.Model, found.exactModel = found.Listed[0], catalogue.Models[0]
	default:
		return found, &Failure{Outcome: measure.Rejected, Text: whichModel(found.Listed)}
	}
	return found, nil
}

// askVersion also recognises the servers that their list of models does not give away.
// It reports false if that could not be told, since the server did not answer.
func (p *Prober) askVersion(ctx context.Context, found *Identity) bool {
	unrecognised := found.Server == llm.Generic && p.target.Server == ""
	for _, about := range llm.AboutRoutes {
		if about.Server != found.Server && !(unrecognised && about.Telling) {
			continue
		}
		doc, failure := p.fetch(ctx, p.target.Endpoint.Root(about.Path), nil, p.asideTimeout())
		if failure != nil && failure.Status == 0 {
			return !unrecognised
		}
		if version := about.Version(doc.body); version != "" {
			found.Server, found.Version = about.Server, doc.secrets.CleanName(version)
			break
		}
	}
	return true
}

func (p *Prober) configuredModel() string { return cmp.Or(p.target.Model, p.target.Endpoint.Model) }

func whichModel(listed []string) string {
	const shown = 5
	if len(listed) == 0 {
		return "no model is set, and the server lists none: check the URL, or set the model"
	}
	names := strings.Join(listed[:min(shown, len(listed))], ", ")
	if len(listed) > shown {
		names += ", ..."
	}
	return fmt.Sprintf("the server lists %d models (%s): set the model", len(listed), names)
}
