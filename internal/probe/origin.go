package probe

import (
	"context"

	"elanad/internal/engine"
)

// Origin finds the server and its model, and asks where that came from. It generates nothing.
func (p *Prober) Origin(ctx context.Context) (engine.Origin, error) {
	found, answered, failure := identifier{p.caller}.identify(ctx, p.Identity())
	if failure != nil {
		return engine.Origin{}, failure
	}
	routes := &routes{caller: p.caller, timeout: p.target.Timeout}
	if !answered { // the model's name was given, so that was no failure
		if _, err := routes.post(ctx)("/v1/models", nil); err != nil {
			return engine.Origin{}, err
		}
	}
	origin, err := found.Engine.Origin(routes.post(ctx), found.exactModel)
	origin.Place = routes.secrets.CleanName(origin.Place)
	return origin, err
}
