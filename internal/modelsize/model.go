// Package modelsize finds the size of a model's weights and of its cache, from its configuration and headers.
package modelsize

import (
	"cmp"
	"slices"
)

// maxExact is the largest count that is given, about 9 PB. Sums are floats, which are exact up to it and never wrap.
const maxExact = 1 << 53

// Model is what a model's files tell of its size.
type Model struct {
	// Source says where the files were read.
	Source       string
	Architecture string
	// MaxContext is the most tokens that a sequence may have; 0 is not known.
	MaxContext int
	// Weights and Cache are nil where they are not known, and Notes then say why.
	Weights *Weights
	Cache   *Cache
	Notes   []string
}

// Weights is the tensors that a server loads.
type Weights struct {
	// Parameters is 0 where they are packed in a way that is not known.
	Parameters int64 `json:"parameters,omitempty"`
	Bytes      int64 `json:"weight_bytes"`
	// Types has the largest first.
	Types []TypeSize `json:"weight_types,omitempty"`
}

// TypeSize is the tensors of one type.
type TypeSize struct {
	Type    string `json:"type"`
	Tensors int    `json:"tensors"`
	Bytes   int64  `json:"bytes"`
}

// tensor is one entry of a file's header.
type tensor struct {
	name, dtype string
	shape       []int64
	bytes       int64
}

func (t tensor) elements() float64 {
	product := 1.0
	for _, length := range t.shape {
		product *= float64(length)
	}
	return product
}

// sumTensors leaves the count of parameters to the format.
func sumTensors(tensors []tensor) (*Weights, error) {
	w := &Weights{}
	places := map[string]int{}
	for _, t := range tensors {
		if t.bytes > maxExact-w.Bytes {
			return nil, damaged("its tensors add up to more than 9 PB")
		}
		place, seen := places[t.dtype]
		if !seen {
			place = len(w.Types)
			places[t.dtype] = place
			w.Types = append(w.Types, TypeSize{Type: t.dtype})
		}
		w.Types[place].Tensors++
		w.Types[place].Bytes += t.bytes
		w.Bytes += t.bytes
	}
	if w.Bytes == 0 {
		return nil, damaged("it holds no tensors")
	}
	slices.SortFunc(w.Types, func(a, b TypeSize) int {
		return cmp.Or(cmp.Compare(b.Bytes, a.Bytes), cmp.Compare(a.Type, b.Type))
	})
	return w, nil
}
