package modelsize

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

// config is what matters here of a model's config.json. Where models spell a key in several ways, the usual is first.
type config struct {
	checker
	family *family

	ModelType    string       `json:"-"`
	DType        string       `json:"dtype"`
	TorchDType   string       `json:"torch_dtype"`
	Tied         dimension    `json:"tie_word_embeddings"`
	Quantization quantization `json:"quantization_config"`

	Layers     dimension `json:"num_hidden_layers"`
	NLayer     dimension `json:"n_layer"`
	Hidden     dimension `json:"hidden_size"`
	NEmbd      dimension `json:"n_embd"`
	NEmbed     dimension `json:"n_embed"`
	Positions  dimension `json:"max_position_embeddings"`
	NPositions dimension `json:"n_positions"`

	attentionKeys
	layoutKeys
	stateKeys
}

// parseConfig fills in what the file leaves out from its family's defaults, as transformers does.
func parseConfig(text []byte) (*config, error) {
	// Python writes these, and no key that is read here holds one.
	text = []byte(strings.NewReplacer("-Infinity", "null", "Infinity", "null", "NaN", "null").Replace(string(text)))
	var outer struct {
		ModelType  string          `json:"model_type"`
		DType      string          `json:"dtype"`
		TorchDType string          `json:"torch_dtype"`
		Text       json.RawMessage `json:"text_config"`
		LLM        json.RawMessage `json:"llm_config"`
	}
	if err := json.Unmarshal(text, &outer); err != nil {
		return nil, describeKey(err)
	}
	// A multimodal model nests the keys of its language model.
	nested := outer.Text
	if len(nested) == 0 || string(nested) == "null" {
		nested = outer.LLM
	}
	var inner struct {
		ModelType string `json:"model_type"`
	}
	isNested := len(nested) > 0 && nested[0] == '{' && json.Unmarshal(nested, &inner) == nil

	modelType := cmp.Or(inner.ModelType, outer.ModelType)
	if modelType == "" {
		return nil, errors.New("model_type is missing, so the architecture is not known")
	}
	f := findFamily(modelType)
	if f == nil {
		return nil, unknownArchitecture(modelType)
	}
	c := &config{family: f, ModelType: modelType}
	sources := [][]byte{[]byte(cmp.Or(f.defaults, "{}")), text}
	if isNested {
		sources = [][]byte{sources[0], []byte(cmp.Or(f.nestedDefaults, "{}")), sharedKeys(text), nested}
	}
	for _, keys := range sources {
		if err := json.Unmarshal(keys, c); err != nil {
			return nil, describeKey(err)
		}
	}
	c.DType = cmp.Or(outer.DType, outer.TorchDType, c.DType, c.TorchDType) // a server loads the whole in one type
	c.Layers = cmp.Or(c.Layers, c.NLayer)
	c.Hidden = cmp.Or(c.Hidden, c.NEmbd, c.NEmbed)
	c.Positions = cmp.Or(c.Positions, c.NPositions)
	return c, nil
}

// sharedKeys keeps the keys of a multimodal model that hold for its language model too.
func sharedKeys(text []byte) []byte {
	var keys struct {
		Tied         json.RawMessage `json:"tie_word_embeddings,omitempty"`
		Quantization json.RawMessage `json:"quantization_config,omitempty"`
	}
	_ = json.Unmarshal(text, &keys) // the text has been parsed before
	kept, _ := json.Marshal(keys)
	return kept
}

func describeKey(err error) error {
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && wrong.Field != "" {
		key := wrong.Field[strings.LastIndex(wrong.Field, ".")+1:]
		return fmt.Errorf("%s may not be a JSON %s", shown(key), wrong.Value)
	}
	return damaged("%w", err)
}

// cache takes the type that the model computes in from the configuration, or else from its weights, which may be nil.
func (c *config) cache(weights *Weights) (*Cache, error) {
	cache := &Cache{computeType: c.computeType(weights)}
	cache.keyType = cache.computeType
	cache.ssmType = findDType(cmp.Or(c.SSMCacheDType, c.SSMDType))
	for i, kind := range c.layout() {
		var l layer
		if kind == full || kind == sliding || kind == both {
			l = c.attention(i, kind)
		}
		if kind == recurrent || kind == both {
			l.state = c.state()
		}
		cache.layers = append(cache.layers, l)
	}
	if cache.empty() {
		c.fail("none of its layers keeps a cache")
	}
	return cache, c.err
}

func (c *config) computeType(weights *Weights) *DType {
	names := []string{c.DType}
	if weights != nil {
		for _, t := range weights.Types {
			names = append(names, t.Type)
		}
	}
	for _, name := range names {
		if t := findDType(name); t != nil && !t.quantised() {
			return t
		}
	}
	return &bfloat16Type // as in the ELANA paper
}
