package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"elanad/internal/engine"
	"elanad/internal/modelsize"
	"elanad/internal/probe"
)

// sizeServerFlags are the few of a target's flags that size needs.
type sizeServerFlags struct {
	URL        string `placeholder:"URL" help:"Ask this server what it serves."`
	Model      string `placeholder:"NAME" help:"Optional where the server lists exactly one."`
	APIKeyFile string `placeholder:"FILE" help:"Holds the server's API key."`
	APIKeyEnv  string `placeholder:"NAME" help:"The environment variable that holds it."`
	transportFlags
}

func (f *sizeServerFlags) open(ctx context.Context, model string) (*modelsize.Model, error) {
	target := oneTarget{targetFlags: targetFlags{
		URL: f.URL, Model: cmp.Or(f.Model, model), APIKeyFile: f.APIKeyFile, APIKeyEnv: f.APIKeyEnv,
		transportFlags: f.transportFlags,
	}}
	p, err := target.build(lengthFlags{}, probeTimeout)
	if err != nil {
		return nil, err
	}
	origin, err := probe.New(p.Target, newHost(nil)).Origin(ctx)
	if err != nil {
		return nil, fmt.Errorf("asking the server for its model: %w", err)
	}
	m, err := openOrigin(ctx, origin)
	if err != nil {
		return nil, err
	}
	m.MaxContext = cmp.Or(origin.MaxContext, m.MaxContext)
	return m, nil
}

func openOrigin(ctx context.Context, origin engine.Origin) (*modelsize.Model, error) {
	if origin.Header != nil {
		m, err := modelsize.FromOllama(origin.Header)
		if err != nil {
			return nil, err
		}
		m.Source = origin.Place + ", as the server describes it"
		return m, nil
	}
	place := origin.Place
	if _, err := os.Stat(place); err != nil && origin.Revision != "" {
		place += "@" + origin.Revision
	}
	m, err := modelsize.Open(ctx, place, newHub())
	// The same path may hold another model on this host than on the server's.
	if err == nil && origin.WeightBytes > 0 && (m.Weights == nil || m.Weights.Parameters != origin.Parameters) {
		err = errors.New(place + " is another model here than the one that the server loaded")
	}
	switch {
	case err == nil:
		m.Notes = append(m.Notes, "these are the types in the model's files: a server may be set to convert them")
		return m, nil
	case origin.WeightBytes == 0:
		return nil, fmt.Errorf("cannot read the server's model, so give its folder or name in place of --url: %w", err)
	}
	return &modelsize.Model{
		Source:  place + ", as the server describes it",
		Weights: &modelsize.Weights{Parameters: origin.Parameters, Bytes: origin.WeightBytes},
		Notes:   []string{"the cache is unknown without the model's file: " + err.Error()},
	}, nil
}
