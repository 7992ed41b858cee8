package workload

import "elanad/internal/protocol"

// questionSource asks the user's one question again and again.
type questionSource struct {
	messages []protocol.Message
	output   Range
	dice     dice
}

func question(s Spec) Source {
	if s.Question == "" {
		return nil
	}
	messages := []protocol.Message{{Role: "user", Content: s.Question}}
	return &questionSource{messages: messages, output: s.OutputTokens, dice: s.dice()}
}

func (q *questionSource) Next(Style) Request {
	prompt := Prompt{Messages: q.messages, own: q.messages, Cacheable: true}
	return Request{Prompt: prompt, OutputTokens: q.output.draw(q.dice.next())}
}

func (q *questionSource) MeanTokens() (prompt, output float64) {
	return float64(len(q.messages[0].Content)) / bytesPerToken, q.output.Mean()
}
