package workload

// syntheticSource makes up each prompt.
type syntheticSource struct {
	prompt, output Range
	prefix         *Prefix
	dice           dice
}

func synthetic(s Spec) Source {
	return &syntheticSource{prompt: s.PromptTokens, output: s.OutputTokens, prefix: s.Prefix, dice: s.dice()}
}

func (s *syntheticSource) Next(style Style) Request {
	random := s.dice.next()
	var shared composer
	if s.prefix != nil {
		shared.system, shared.systemWords = s.prefix.text(style.Calibration)
	}
	return Request{Prompt: style.compose(s.prompt.draw(random), shared), OutputTokens: s.output.draw(random)}
}

func (s *syntheticSource) MeanTokens() (prompt, output float64) {
	return s.prompt.Mean(), s.output.Mean()
}
