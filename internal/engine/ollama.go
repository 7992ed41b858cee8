package engine

import (
	"encoding/json"
	"strings"
)

// Ollama is Ollama.
var Ollama = &Engine{
	Name:          "ollama",
	Version:       VersionRoute{Path: "/api/version", Read: readVersion, Identifies: true},
	MetricsAdvice: "Ollama has none",
	Loaded:        &LoadedRoute{Path: "/api/ps", Read: readOllamaModels},
}

func readOllamaModels(body []byte, model string) Residence {
	var list struct {
		Models []struct {
			Name   string `json:"name"`
			Digest string `json:"digest"`
		} `json:"models"`
	}
	if json.Unmarshal(body, &list) != nil || list.Models == nil {
		return Residence{}
	}
	for _, loaded := range list.Models {
		if strings.EqualFold(loaded.Name, model) || strings.EqualFold(loaded.Name, model+":latest") {
			return Residence{Digest: loaded.Digest}
		}
	}
	return Residence{Unloaded: true}
}
