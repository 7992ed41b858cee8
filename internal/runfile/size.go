package runfile

// ModelSize is what the model's files tell. Zero is not known.
type ModelSize struct {
	Source      string `json:"source"`
	Parameters  int64  `json:"parameters,omitempty"`
	WeightBytes int64  `json:"weight_bytes,omitempty"`
	CacheDType  string `json:"cache_dtype"`
}
