package llm

import (
	"cmp"
	"encoding/json"
	"net/http"
	"strings"
)

// Server names the software behind a URL.
type Server string

// The servers. Generic is any other, hosted APIs included.
const (
	VLLM        Server = "vllm"
	SGLang      Server = "sglang"
	TGI         Server = "tgi"
	TensorRTLLM Server = "tensorrt-llm"
	LlamaCpp    Server = "llama.cpp"
	Ollama      Server = "ollama"
	Generic     Server = "generic"
)

// Servers lists every server.
var Servers = []Server{VLLM, SGLang, TGI, TensorRTLLM, LlamaCpp, Ollama, Generic}

// Dialect is which optional fields a request may carry.
type Dialect struct {
	// MaxCompletionTokens names the output cap so, in place of max_tokens.
	MaxCompletionTokens bool
	IgnoreEOS           bool
	ContinuousUsage     bool
	TimingsPerToken     bool
}

// Dialect is what the server accepts in the given protocol.
func (s Server) Dialect(api API) Dialect {
	classic := api == OpenAIChat || api == OpenAICompletions
	switch s {
	case VLLM, SGLang, TensorRTLLM:
		return Dialect{IgnoreEOS: classic, ContinuousUsage: classic}
	case LlamaCpp:
		return Dialect{IgnoreEOS: classic || api == OpenAIResponses, TimingsPerToken: classic}
	case Generic:
		return Dialect{MaxCompletionTokens: api == OpenAIChat}
	default:
		return Dialect{}
	}
}

// MetricsPath is where the server's Prometheus metrics are, or "" if it has none.
func (s Server) MetricsPath() string {
	switch s {
	case Ollama:
		return ""
	case TensorRTLLM:
		return "/prometheus/metrics" // its /metrics is JSON, and reading it drains a queue
	default:
		return "/metrics"
	}
}

// Catalogue is what a server's list of models tells.
type Catalogue struct {
	Models []string
	Server Server // Generic if the list does not give it away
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
	owners := map[string]Server{"vllm": VLLM, "sglang": SGLang, "tensorrt_llm": TensorRTLLM, "llamacpp": LlamaCpp}
	var c Catalogue
	for _, model := range list.Data {
		c.Models, c.Server = append(c.Models, model.ID), cmp.Or(c.Server, owners[model.OwnedBy])
	}
	if len(c.Models) == 0 {
		for _, model := range list.Models {
			c.Models = append(c.Models, strings.TrimPrefix(model.Name, "models/"))
		}
	}
	switch {
	case header.Get("Server") == "llama.cpp":
		c.Server = LlamaCpp
	case header.Get("X-Compute-Type") != "":
		c.Server = TGI
	}
	c.Server = cmp.Or(c.Server, Generic)
	return c
}

// About is a route on which a server names itself.
type About struct {
	Server Server
	Path   string
	// Telling says that no other server answers there in this form.
	Telling bool
}

// AboutRoutes lists where servers give their versions.
var AboutRoutes = []About{
	{Ollama, "/api/version", true}, {TGI, "/info", true},
	{VLLM, "/version", false}, {TensorRTLLM, "/version", false}, {SGLang, "/get_server_info", false}, {LlamaCpp, "/props", false},
}

// Version reads the reply of the route. It returns "" if that is not this server's reply.
func (a About) Version(body []byte) string {
	var about struct {
		Version string `json:"version"`
		Build   string `json:"build_info"`
		ModelID string `json:"model_id"`
	}
	if json.Unmarshal(body, &about) != nil || a.Server == TGI && about.ModelID == "" {
		return ""
	}
	return cmp.Or(about.Version, about.Build)
}
