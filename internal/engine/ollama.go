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
	Loaded:        &LoadedRoute{Path: "/api/ps", Lacks: ollamaLacks},
}

func ollamaLacks(body []byte, model string) bool {
	var list struct {
		Models []struct {
			Name string `json:"name"`
		} `json:"models"`
	}
	if json.Unmarshal(body, &list) != nil || list.Models == nil {
		return false
	}
	for _, loaded := range list.Models {
		if strings.EqualFold(loaded.Name, model) || strings.EqualFold(loaded.Name, model+":latest") {
			return false
		}
	}
	return true
}
