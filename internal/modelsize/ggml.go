package modelsize

import (
	"math"
	"slices"
)

// ggmlType is a type of a GGUF tensor, which is stored in blocks.
type ggmlType struct {
	name                      string
	blockElements, blockBytes float64
}

// ggmlTypes is indexed by a type's code.
var ggmlTypes = [...]ggmlType{
	0: {"F32", 1, 4}, 1: {"F16", 1, 2}, 28: {"F64", 1, 8}, 30: {"BF16", 1, 2}, 43: {"F8_E4M3", 1, 1},
	24: {"I8", 1, 1}, 25: {"I16", 1, 2}, 26: {"I32", 1, 4}, 27: {"I64", 1, 8},
	2: {"Q4_0", 32, 18}, 3: {"Q4_1", 32, 20}, 6: {"Q5_0", 32, 22}, 7: {"Q5_1", 32, 24},
	8: {"Q8_0", 32, 34}, 9: {"Q8_1", 32, 36}, 41: {"Q1_0", 128, 18}, 42: {"Q2_0", 64, 18},
	10: {"Q2_K", 256, 84}, 11: {"Q3_K", 256, 110}, 12: {"Q4_K", 256, 144},
	13: {"Q5_K", 256, 176}, 14: {"Q6_K", 256, 210}, 15: {"Q8_K", 256, 292},
	19: {"IQ1_S", 256, 50}, 29: {"IQ1_M", 256, 56},
	16: {"IQ2_XXS", 256, 66}, 17: {"IQ2_XS", 256, 74}, 22: {"IQ2_S", 256, 82},
	18: {"IQ3_XXS", 256, 98}, 21: {"IQ3_S", 256, 110}, 20: {"IQ4_NL", 32, 18}, 23: {"IQ4_XS", 256, 136},
	34: {"TQ1_0", 256, 54}, 35: {"TQ2_0", 256, 66}, 39: {"MXFP4", 32, 17}, 40: {"NVFP4", 64, 36},
}

// measure gives the tensor this type, and the size that follows from its shape.
func (g ggmlType) measure(t *tensor) error {
	blocks := t.elements() / g.blockElements
	negative := slices.ContainsFunc(t.shape, func(length int64) bool { return length < 0 })
	if negative || blocks != math.Trunc(blocks) || blocks*g.blockBytes > maxExact {
		return damaged("the tensor %q has a shape that does not fit the type %s", shown(t.name), g.name)
	}
	t.dtype = g.name
	t.bytes = int64(blocks * g.blockBytes)
	return nil
}
