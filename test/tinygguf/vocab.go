package main

import (
	"fmt"
	"strings"
)

const words = `
the of and to in is you that it he was for on are as with his they at be this have from or one had by word but not
what all were we when your can said there use an each which she do how their if will up other about out many then
them these so some her would make like him into time has look two more write go see number no way could people my
than first water been call who oil its now find long down day did get come made may part over new sound take only
little work know place year live me back give most very after thing our just name good sentence man think say great
where help through much before line right too mean old any same tell boy follow came want show also around form
three small set put end does another well large must big even such because turn here why ask went men read need land
different home us move try kind hand picture again change off play spell air away animal house point page letter
mother answer found study still learn should world high every near add food between own below country plant last
school father keep tree never start city earth eye light thought head under story saw left few while along might
close something seem next hard open example begin life always those both paper together got group often run
important until children side feet car mile night walk white sea began grow took river four carry state once book
hear stop without second later miss idea enough eat face watch far really almost let above girl sometimes mountain
cut young talk soon list song being leave family hello user system assistant`

const chatTemplate = `{% for message in messages %}` +
	`{{'<|im_start|>' + message['role'] + '\n' + message['content'] + '<|im_end|>' + '\n'}}{% endfor %}` +
	`{% if add_generation_prompt %}{{ '<|im_start|>assistant\n' }}{% endif %}`

// Token types, as in llama.cpp.
const (
	tokNormal  int32 = 1
	tokUnknown int32 = 2
	tokControl int32 = 3
	tokByte    int32 = 6
)

// never is the output bias of a token that must not be sampled.
const never = -60

type vocab struct {
	text  []string
	score []float32
	kind  []int32
	bias  []float32
	seen  map[string]bool
}

func (v *vocab) add(text string, kind int32, bias float64) {
	if v.seen[text] {
		return
	}
	v.seen[text] = true
	var score float32
	if kind == tokNormal {
		score = -1 // equal scores: SentencePiece then merges left to right
	}
	v.text = append(v.text, text)
	v.score = append(v.score, score)
	v.kind = append(v.kind, kind)
	v.bias = append(v.bias, float32(bias))
}

func newVocab() *vocab {
	v := &vocab{seen: map[string]bool{}}
	v.add("<unk>", tokUnknown, never)
	v.add("<s>", tokControl, never)
	v.add("<|im_end|>", tokControl, never)
	v.add("<|im_start|>", tokControl, never)
	for b := range 256 {
		v.add(fmt.Sprintf("<0x%02X>", b), tokByte, never)
	}
	for _, w := range strings.Fields(words) {
		v.add("▁"+w, tokNormal, 0)
	}
	// SentencePiece reaches a word only by merging pairs that are themselves
	// tokens, so every prefix of every word must be in the vocabulary.
	for _, w := range strings.Fields(words) {
		for i := range len(w) {
			v.add("▁"+w[:i], tokNormal, never)
		}
	}
	for c := '!'; c <= '~'; c++ {
		v.add(string(c), tokNormal, never)
	}
	return v
}
