package probe

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"elanad/internal/llm"
)

// vocabulary is words so short and common that nearly every tokenizer makes each one token.
var vocabulary = strings.Fields(`the of and to in is you it he was for on are as his at be or one had by but not all we can use an
	she do how if up out so her him has two go see no way my who oil its now day did get may new me our man say too old any boy set put
	end big why ask men us try off air add own eye saw few got run car sea far let cut eat red top dog sun cat bed box cup egg fit fun
	gas hat hot ice job key law leg lot low map mix net pay pen raw row sad sit six sky son tax tea ten tip van war web win yes yet age
	art bad bag bar bit bus buy`)

const (
	// fewestToShuffle words have over 2^64 orders. Fewer are drawn at random instead, at 7 bits each.
	fewestToShuffle = 21
	openingWords    = 10
	fewestWords     = 4
	// invitation asks for a long answer where the length cannot be forced.
	invitation = "\n\nThose words mean nothing. Now write a very long story, and do not stop."
	// usualOverhead is a first guess at the tokens of a chat template.
	usualOverhead = 20
)

// composer makes up one prompt, at any length. A given length always holds the same words, in a fresh order:
// so no two prompts begin alike, and yet their count of tokens carries over from one to the next.
type composer struct {
	seed   uint64
	invite bool
}

func (c composer) messages(words int) []llm.Message {
	random := rand.New(rand.NewPCG(c.seed, c.seed>>32))
	chosen := make([]uint8, words)
	for i := range chosen {
		if chosen[i] = uint8(i % len(vocabulary)); words < fewestToShuffle {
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
	return []llm.Message{{Role: "user", Content: text.String()}}
}

// opened puts a random opening before a prompt of the user's own.
func opened(prompt []llm.Message) []llm.Message {
	prompt = slices.Clone(prompt)
	prompt[0].Content = composer{seed: rand.Uint64()}.messages(openingWords)[0].Content + "\n\n" + prompt[0].Content
	return prompt
}

// calibration is a line from words to tokens, through the latest count that the server gave.
type calibration struct {
	words, tokens int
	slope         float64
	// reach is the distance in words between the two counts that gave the slope; 0 while it is a guess.
	reach int
}

func (c *calibration) observe(words, tokens int) {
	const leastSlope, mostSlope = 0.5, 8
	if c.tokens == 0 {
		c.slope = min(max(float64(tokens)/float64(words+usualOverhead), leastSlope), mostSlope)
	} else if reach := max(words-c.words, c.words-words); reach >= max(8, c.reach/2) {
		// A count that does not follow the length is that of a cut prompt, or no count at all.
		if slope := float64(tokens-c.tokens) / float64(words-c.words); slope >= leastSlope && slope <= mostSlope {
			c.slope, c.reach = slope, reach
		}
	}
	c.words, c.tokens = words, tokens
}

// wordsFor is bounded, so that a server which silently cuts prompts cannot make them grow without end.
func (c *calibration) wordsFor(tokens int) int {
	words := tokens - usualOverhead
	if c.tokens > 0 {
		words = c.words + int(math.Round(float64(tokens-c.tokens)/c.slope))
	}
	return min(max(words, fewestWords), max(tokens*3/2, fewestWords))
}

func within(got, want int, share float64) bool {
	return math.Abs(float64(got-want)) <= share*float64(want)
}
