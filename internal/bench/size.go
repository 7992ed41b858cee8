package bench

import (
	"elanad/internal/modelsize"
	"elanad/internal/runfile"
)

// noteSize gives the row the cache that its batch holds at the last token. The model may be nil.
func (b *Bench) noteSize(row *runfile.Row, model *modelsize.Model) {
	if model == nil {
		return
	}
	b.Run.Size = &runfile.ModelSize{Source: model.Source, CacheDType: model.Cache.Type()}
	if model.Weights != nil {
		b.Run.Size.Parameters = model.Weights.Parameters
		b.Run.Size.WeightBytes = model.Weights.Bytes
	}
	if row.PromptTokens > 0 {
		row.CacheBytes, _ = model.Cache.Bytes(row.Batch, row.PromptTokens+row.OutputTokens) // too large stays unknown
	}
}
