package config

import (
	"cmp"
	"fmt"
	"path/filepath"

	"elanad/internal/protocol"
	"elanad/internal/textfile"
	"elanad/internal/workload"
)

const maxPromptFileBytes = 64 << 20

// promptFiles reads each file once, however many probes name it.
type promptFiles map[string][][]protocol.Message

func (files promptFiles) load(path string) ([][]protocol.Message, error) {
	if prompts, read := files[path]; read {
		return prompts, nil
	}
	text, err := textfile.Read(path, maxPromptFileBytes)
	if err != nil {
		return nil, err
	}
	prompts, err := workload.ParsePrompts(text, filepath.Ext(path))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	files[path] = prompts
	return prompts, nil
}

func (p *Probe) setWorkload(files promptFiles) (err error) {
	s := &p.Spec
	var prompts [][]protocol.Message
	switch {
	case s.PromptFile == "":
		s.PromptTokens = cmp.Or(s.PromptTokens, Tokens(workload.Exactly(DefaultPromptTokens)))
	case s.PromptTokens != Tokens{}:
		return mistake("prompt_tokens", "prompts from a file are sent as they are, so their length cannot be set")
	default:
		prompts, err = files.load(s.PromptFile)
		if err != nil {
			return &keyError{"prompt_file", err}
		}
	}
	s.OutputTokens = cmp.Or(s.OutputTokens, Tokens(workload.Exactly(DefaultOutputTokens)))
	if api := p.Target.Endpoint.API; s.OutputTokens.Min < api.MinOutputTokens() {
		return mistake("output_tokens", "the %s API takes at least %d", api, api.MinOutputTokens())
	}
	s.PrefixCache, err = oneOf("prefix_cache", cmp.Or(s.PrefixCache, "miss"), "miss", "hit")
	if err != nil {
		return err
	}
	cacheHit := s.PrefixCache == "hit"
	if cacheHit && s.PromptTokens.Min != s.PromptTokens.Max {
		return mistake("prefix_cache", "hit repeats one prompt, so prompt_tokens cannot be a range")
	}
	p.Target.ExtraBody = []byte(s.ExtraBody)
	p.Target.Workload = workload.Spec{
		PromptTokens: workload.Range(s.PromptTokens),
		OutputTokens: workload.Range(s.OutputTokens),
		Prompts:      prompts,
		CacheHit:     cacheHit,
	}
	return nil
}
