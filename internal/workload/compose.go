package workload

import (
	"math/rand/v2"
	"strings"

	"elanad/internal/protocol"
)

// vocabulary is words so short and common that nearly every tokenizer makes each one token.
var vocabulary = strings.Fields(`
	the of and to in is you it he was for on are as his at be or one had by but not all we can use an she do how if
	up out so her him has two go see no way my who oil its now day did get may new me our man say too old any boy
	set put end big why ask men us try off air add own eye saw few got run car sea far let cut eat red top dog sun
	cat bed box cup egg fit fun gas hat hot ice job key law leg lot low map mix net pay pen raw row sad sit six sky
	son tax tea ten tip van war web win yes yet age art bad bag bar bit bus buy`)

const (
	// fewestToShuffle words have over 2^64 orders. Fewer are drawn at random instead, at 7 bits each.
	fewestToShuffle = 21
	// invitation asks for a long answer where the length cannot be forced.
	invitation = "\n\nThose words mean nothing. Now write a very long story, and do not stop."
)

// composer makes up one prompt, at any length. A given length always holds the same words, in a fresh order:
// so no two prompts begin alike, and yet their count of tokens carries over from one to the next.
type composer struct {
	seed   uint64
	invite bool
}

func (c composer) messages(words int) []protocol.Message {
	random := rand.New(rand.NewPCG(c.seed, c.seed>>32))
	chosen := make([]uint8, words)
	for i := range chosen {
		chosen[i] = uint8(i % len(vocabulary))
		if words < fewestToShuffle {
			chosen[i] = uint8(random.IntN(len(vocabulary)))
		}
	}
	random.Shuffle(words, func(i, j int) { chosen[i], chosen[j] = chosen[j], chosen[i] })

	var text strings.Builder
	text.Grow(4*words + len(invitation))
	for i, word := range chosen {
		if i > 0 {
			text.WriteByte(' ')
		}
		text.WriteString(vocabulary[word])
	}
	if c.invite {
		text.WriteString(invitation)
	}
	return []protocol.Message{{Role: "user", Content: text.String()}}
}
