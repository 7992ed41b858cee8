package modelsize

import (
	"slices"
	"strings"
)

// checkpointWeights adds up the safetensors of a model in transformers' layout.
func checkpointWeights(tensors []tensor, c *config) (*Weights, error) {
	tensors = slices.DeleteFunc(tensors, isStaleBuffer)
	if c.Tied > 0 {
		tensors = withoutTiedHead(tensors)
	}
	weights, err := sumTensors(tensors)
	if err != nil {
		return nil, err
	}
	weights.Parameters = c.Quantization.parameters(tensors)
	return weights, nil
}

// isStaleBuffer finds the masks and tables that old checkpoints saved, and that no server loads.
func isStaleBuffer(t tensor) bool {
	mask := strings.HasSuffix(t.name, ".bias") && len(t.shape) == 4
	return mask || endsInAny(t.name, ".masked_bias", "rotary_emb.inv_freq", ".position_ids")
}

// withoutTiedHead drops the second copy of the embeddings that some checkpoints hold.
func withoutTiedHead(tensors []tensor) []tensor {
	head := slices.IndexFunc(tensors, func(t tensor) bool { return endsInAny(t.name, "lm_head.weight") })
	if head < 0 {
		return tensors
	}
	isOriginal := func(t tensor) bool {
		embeds := endsInAny(t.name, "embed_tokens.weight", "embeddings.weight", "wte.weight")
		return embeds && slices.Equal(t.shape, tensors[head].shape)
	}
	if !slices.ContainsFunc(tensors, isOriginal) {
		return tensors
	}
	return slices.Delete(tensors, head, head+1)
}

func endsInAny(name string, endings ...string) bool {
	return slices.ContainsFunc(endings, func(ending string) bool { return strings.HasSuffix(name, ending) })
}
