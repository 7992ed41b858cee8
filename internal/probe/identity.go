package probe

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strings"

	"elanad/internal/llm"
	"elanad/internal/measure"
)

// Identity is what answers at a target's URL.
type Identity struct {
	Server  llm.Server `json:"server"`
	Version string     `json:"version,omitempty"`
	Model   string     `json:"model"`
	// Listed is the server's own list of models.
	Listed []string `json:"-"`
}

// Identity is the latest that is known. Its Server is empty until one has answered.
func (p *Prober) Identity() Identity {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.known.Identity
}

// Identify finds the server's kind and model, unless they are settled.
func (p *Prober) Identify(ctx context.Context) *Failure {
	if p.knowledge().settled {
		return nil
	}
	found, listed, failure := p.askServer(ctx)
	if failure != nil {
		return failure
	}
	local := p.onThisHost(ctx)
	p.learn(func(k *knowledge) {
		if found.Server != k.Server || found.Model != k.Model {
			*k = knowledge{dialect: found.Server.Dialect(p.target.Endpoint.API)}
		}
		k.Identity, k.settled, k.settleOnSuccess, k.local = found, listed, true, local
	})
	return nil
}

// askServer reports whether the server listed its models. Where the model is configured it need not.
func (p *Prober) askServer(ctx context.Context) (found Identity, listed bool, failure *Failure) {
	endpoint, timeout := p.target.Endpoint, p.target.Timeout
	if found.Model = p.configuredModel(); found.Model != "" {
		timeout = p.asideTimeout()
	}
	list, failure := p.fetch(ctx, endpoint.Models(), nil, timeout)
	if failure != nil && found.Model == "" {
		if failure.Status == http.StatusNotFound {
			failure.Text = "no model is set, and " + endpoint.Models().Path + " gives HTTP 404: check the URL, or set the model"
		}
		return found, false, failure
	}
	catalogue := llm.ParseCatalogue(list.header, list.body)
	for _, name := range catalogue.Models {
		found.Listed = append(found.Listed, list.secrets.Clean(name))
	}
	if found.Model == "" {
		if len(found.Listed) != 1 {
			return found, false, &Failure{Outcome: measure.Rejected, Text: whichModel(found.Listed)}
		}
		found.Model = found.Listed[0]
	}
	found.Server = cmp.Or(p.target.Server, catalogue.Server)
	if failure == nil || failure.Outcome == measure.Rejected {
		p.askVersion(ctx, &found)
	}
	return found, failure == nil, nil
}

// askVersion also recognises the servers that their list of models does not give away.
func (p *Prober) askVersion(ctx context.Context, found *Identity) {
	unrecognised := found.Server == llm.Generic && p.target.Server == ""
	for _, about := range llm.AboutRoutes {
		if about.Server != found.Server && !(unrecognised && about.Telling) {
			continue
		}
		if doc, failure := p.fetch(ctx, p.target.Endpoint.Root(about.Path), nil, p.asideTimeout()); failure == nil {
			if version := about.Version(doc.body); version != "" {
				found.Server, found.Version = about.Server, doc.secrets.Clean(version)
				return
			}
		}
	}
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
