package engine

import (
	"cmp"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
)

// Catalogue is what a server's list of models tells.
type Catalogue struct {
	Models []string
	Engine *Engine // Generic if the list does not give it away
}

// ParseCatalogue reads a list of models in OpenAI's, Ollama's or Gemini's form.
func ParseCatalogue(header http.Header, body []byte) Catalogue {
	var list struct {
		Data []struct {
			ID      string `json:"id"`
			OwnedBy string `json:"owned_by"`
		} `json:"data"`
		Models []struct {
			Name string `json:"name"`
		} `json:"models"`
	}
	_ = json.Unmarshal(body, &list) // anything else lists no model

	var models []string
	var byOwner *Engine
	for _, model := range list.Data {
		models = append(models, model.ID)
		byOwner = cmp.Or(byOwner, ownedBy(model.OwnedBy))
	}
	if len(models) == 0 {
		for _, model := range list.Models {
			models = append(models, strings.TrimPrefix(model.Name, "models/"))
		}
	}
	return Catalogue{Models: models, Engine: cmp.Or(signedBy(header), byOwner, Generic)}
}

func ownedBy(owner string) *Engine {
	for _, e := range Engines {
		if slices.Contains(e.owners, owner) {
			return e
		}
	}
	return nil
}

func signedBy(header http.Header) *Engine {
	for _, e := range Engines {
		if e.signs != nil && e.signs(header) {
			return e
		}
	}
	return nil
}
