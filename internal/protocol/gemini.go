package protocol

import (
	"encoding/json"
	"net/url"
	"regexp"
	"strings"
)

// Gemini is Google's generateContent API.
var Gemini = &API{
	Name:    "gemini",
	version: "/v1beta",
	modelInPath: &modelRoute{
		pattern: regexp.MustCompile(`/models/([^/:]+):(streamG|g)enerateContent$`),
		extend:  extendForGemini,
	},
	keyHeader: "X-Goog-Api-Key",
	encode:    encodeGemini,
	decode:    decodeGemini,
}

func extendForGemini(base *url.URL, model string) {
	base.Path += "/models/" + strings.TrimPrefix(model, "models/") + ":streamGenerateContent"
	query := base.Query()
	query.Set("alt", "sse")
	base.RawQuery = query.Encode()
}

type geminiPart struct {
	Text string `json:"text"`
}

type geminiContent struct {
	Role  string       `json:"role,omitempty"`
	Parts []geminiPart `json:"parts"`
}

func encodeGemini(r *Request) ([]byte, error) {
	var body struct {
		System   *geminiContent  `json:"systemInstruction,omitempty"`
		Contents []geminiContent `json:"contents"`
		Config   struct {
			MaxOutputTokens int `json:"maxOutputTokens"`
		} `json:"generationConfig"`
	}
	body.Config.MaxOutputTokens = r.MaxTokens
	system, turns := splitSystem(r.Messages)
	if system != "" {
		body.System = &geminiContent{Parts: []geminiPart{{system}}}
	}
	for _, turn := range turns {
		role := "user"
		if turn.Role == "assistant" {
			role = "model"
		}
		body.Contents = append(body.Contents, geminiContent{role, []geminiPart{{turn.Content}}})
	}
	return json.Marshal(body)
}

func decodeGemini(s *scanner, e *Event) {
	for key := range s.fields {
		switch string(key) {
		case "candidates":
			for range s.items {
				decodeCandidate(s, e)
			}
		case "modelVersion":
			s.name(&s.model)
		case "usageMetadata":
			e.Usage = decodeGeminiUsage(s)
		case "promptFeedback":
			for key := range s.fields {
				if string(key) == "blockReason" {
					e.Failure = Failure{Message: "the prompt was blocked: " + string(s.text()), Kind: Filtered}
				}
			}
		case "error":
			e.Failure = s.failure()
		}
	}
}

func decodeCandidate(s *scanner, e *Event) {
	e.Slot = true
	for key := range s.fields {
		switch string(key) {
		case "finishReason":
			switch reason := s.text(); string(reason) {
			case "", "FINISH_REASON_UNSPECIFIED":
			case "STOP", "MAX_TOKENS":
				e.Finished = true
			default:
				e.abort(reason)
			}
		case "content":
			for key := range s.fields {
				if string(key) == "parts" {
					for range s.items {
						decodePart(s, e)
					}
				}
			}
		}
	}
}

func decodePart(s *scanner, e *Event) {
	var text []byte
	thought := false
	for key := range s.fields {
		switch string(key) {
		case "text":
			text = s.text()
		case "functionCall":
			e.Answer = s.filled() || e.Answer
		case "thought":
			thought = s.isTrue()
		}
	}
	if thought {
		e.reasoning(text)
		e.Opaque = true
	} else {
		s.answer(e, text)
	}
}

func decodeGeminiUsage(s *scanner) (u Usage) {
	for key := range s.fields {
		switch string(key) {
		case "promptTokenCount":
			u.Prompt = s.count()
		case "candidatesTokenCount":
			u.Output = s.count()
		case "thoughtsTokenCount":
			u.Reasoning = s.count()
		case "cachedContentTokenCount":
			s.cached(&u)
		}
	}
	u.Output += u.Reasoning // Gemini counts thoughts apart
	return u
}
