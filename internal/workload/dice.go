package workload

import (
	"math/rand/v2"
	"sync/atomic"
)

// Shard is one of Count processes that share a load. The zero value has all of it.
type Shard struct{ Index, Count int }

// Has reports whether item n of a sequence that the shards take in turn is this one's.
func (s Shard) Has(n int) bool { return s.Count == 0 || n%s.Count == s.Index }

// dice gives each request its own random numbers, by its place in the whole load.
// So the lengths depend neither on which goroutine asks, nor on how many shards there are.
type dice struct {
	seed   uint64
	shard  Shard
	thrown *atomic.Uint64
}

func (s Spec) dice() dice {
	d := dice{seed: s.Seed, shard: s.Shard, thrown: new(atomic.Uint64)}
	if d.seed == 0 {
		d.seed = rand.Uint64()
	}
	return d
}

func (d dice) next() *rand.Rand {
	place := (d.thrown.Add(1)-1)*uint64(max(1, d.shard.Count)) + uint64(d.shard.Index)
	return Random(d.seed, place)
}

// Random gives one of a seed's streams. Seeds and streams that are neighbours give unrelated numbers.
func Random(seed, stream uint64) *rand.Rand {
	const golden = 0x9e3779b97f4a7c15
	scrambler := rand.NewPCG(seed*golden, stream*golden+1)
	return rand.New(rand.NewPCG(scrambler.Uint64(), scrambler.Uint64()))
}
