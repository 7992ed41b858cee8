package workload

// syntheticSource makes up each prompt.
type syntheticSource struct{ prompt, output Range }

func synthetic(s Spec) Source { return syntheticSource{prompt: s.PromptTokens, output: s.OutputTokens} }

func (s syntheticSource) Next(style Style) Request {
	return Request{Prompt: style.Compose(s.prompt.Draw()), OutputTokens: s.output.Draw()}
}

func (s syntheticSource) MeanTokens() (prompt, output float64) {
	return s.prompt.Mean(), s.output.Mean()
}
