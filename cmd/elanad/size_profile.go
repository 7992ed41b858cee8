package main

import (
	"context"
	"errors"
	"fmt"

	"elanad/internal/modelsize"
)

// profileSizeFlags give profile the model whose sizes it shows.
type profileSizeFlags struct {
	SizeOf string `placeholder:"MODEL" help:"Show the weights and cache of this folder, GGUF file or name on Hugging Face. The default is --model, if that is on this host."`
	cacheFlags
}

// openModel returns nil if there is no model to size. The hub is asked only about one that --size-of names.
func (f profileSizeFlags) openModel(ctx context.Context, served string) (*modelsize.Model, error) {
	var model *modelsize.Model
	hub := newHub()
	switch {
	case f.SizeOf != "":
		named, err := modelsize.Open(ctx, f.SizeOf, hub)
		if err != nil {
			return nil, fmt.Errorf("--size-of: %w", err)
		}
		model = named
	case served != "":
		hub.Offline = true
		model, _ = modelsize.Open(ctx, served, hub) // most names of served models stand for no files here
	}
	if model == nil && f.CacheDtype != nil {
		return nil, usageError{errors.New("--cache-dtype needs --size-of")}
	}
	f.apply(model)
	return model, nil
}
