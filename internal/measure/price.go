package measure

// Price is what a million tokens cost, in the user's own currency.
type Price struct {
	Input  float64 `json:"input" yaml:"input"`
	Output float64 `json:"output" yaml:"output"`
}

// Of is the cost of the given tokens.
func (p Price) Of(promptTokens, outputTokens float64) float64 {
	return (p.Input*promptTokens + p.Output*outputTokens) / 1e6
}
