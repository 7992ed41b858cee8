package modelsize

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/bits"
)

const (
	// maxGGUFHeader is ten times the size of one with the largest vocabularies.
	maxGGUFHeader  = 256 << 20
	maxGGUFEntries = 1 << 18
	// maxGGUFName is the format's limit on a key.
	maxGGUFName = 1<<16 - 1
	maxGGUFRank = 8
)

// The types of GGUF's values that are not whole numbers.
const (
	ggufFloat32 = 6
	ggufString  = 8
	ggufArray   = 9
	ggufFloat64 = 12
)

// ggufWidths is the bytes of a value, by its type.
var ggufWidths = [...]uint64{1, 1, 2, 2, 4, 4, 4, 1, 0, 0, 8, 8, 8}

// gguf is the header of a GGUF file, less its vocabulary.
type gguf struct {
	architecture string
	// counts has each key that holds a whole number, or one for each layer.
	counts  map[string][]dimension
	tensors []tensor
}

// ggufReader keeps its first error, after which it reads only zeros.
type ggufReader struct {
	*bufio.Reader
	offset, size uint64
	err          error
}

func readGGUF(file *io.SectionReader) (*gguf, error) {
	// From a hub, each fill of the buffer is a request.
	r := &ggufReader{Reader: bufio.NewReaderSize(file, int(min(file.Size(), 1<<20))), size: uint64(file.Size())}
	r.checkStart()
	tensorCount := r.count("tensors")
	keyCount := r.count("keys")
	g := &gguf{counts: map[string][]dimension{}}
	for i := uint64(0); i < keyCount && r.err == nil; i++ {
		r.entry(g)
	}
	var dataBytes uint64
	for i := uint64(0); i < tensorCount && r.err == nil; i++ {
		t, end := r.tensor()
		g.tensors = append(g.tensors, t)
		dataBytes = max(dataBytes, end)
	}
	if r.err != nil {
		return nil, r.err
	}
	if needed := r.offset + dataBytes; needed > r.size {
		return nil, cutShort(file.Size(), int64(needed))
	}
	return g, nil
}

func (r *ggufReader) fail(err error) {
	if r.err == nil {
		r.err = err
	}
}

func (r *ggufReader) checkStart() {
	switch magic := r.bytes(4); {
	case string(magic) == lfsPointer[:4]:
		r.fail(errLFSPointer)
	case string(magic) != "GGUF":
		r.fail(errors.New("the file is not in the GGUF format"))
	}
	switch version := uint32(r.unsigned(4)); {
	case version == 2 || version == 3:
	case bits.ReverseBytes32(version) == 3:
		r.fail(errors.New("big-endian GGUF files are not supported"))
	default:
		r.fail(fmt.Errorf("the file has GGUF version %d, and only 2 and 3 are known", version))
	}
}

// advance reports whether so many more bytes may be read.
func (r *ggufReader) advance(n uint64) bool {
	switch {
	case n > maxGGUFHeader-r.offset:
		r.fail(damaged("its header is over the limit of %d MiB", maxGGUFHeader>>20))
	case n > r.size-r.offset:
		r.fail(cutShort(int64(r.size), int64(r.offset+n)))
	case r.err == nil:
		r.offset += n
	}
	return r.err == nil
}

func (r *ggufReader) skip(n uint64) {
	if r.advance(n) {
		_, err := r.Discard(int(n))
		r.fail(err)
	}
}

func (r *ggufReader) bytes(n uint64) []byte {
	if !r.advance(n) {
		return nil
	}
	buffer := make([]byte, n)
	_, err := io.ReadFull(r, buffer)
	r.fail(err)
	return buffer
}

func (r *ggufReader) unsigned(width uint64) uint64 {
	var padded [8]byte
	copy(padded[:], r.bytes(width))
	return binary.LittleEndian.Uint64(padded[:])
}

func (r *ggufReader) count(what string) uint64 {
	n := r.unsigned(8)
	if n > maxGGUFEntries {
		r.fail(damaged("its header claims %d %s, over the limit of %d", n, what, maxGGUFEntries))
	}
	return n
}

func (r *ggufReader) name() string {
	length := r.unsigned(8)
	if length > maxGGUFName {
		r.fail(damaged("its header has a name of %d bytes, over the limit of %d", length, maxGGUFName))
	}
	return string(r.bytes(length))
}

func (r *ggufReader) entry(g *gguf) {
	key := r.name()
	kind := r.unsigned(4)
	if key == "general.architecture" && kind == ggufString {
		g.architecture = r.name()
		return
	}
	length := uint64(1)
	if kind == ggufArray {
		kind = r.unsigned(4)
		length = r.unsigned(8)
	}
	switch {
	case kind >= uint64(len(ggufWidths)) || kind == ggufArray:
		r.fail(damaged("the key %q has a type that is not known", shown(key)))
	case length > maxGGUFHeader:
		r.advance(length)
	case kind == ggufString:
		for i := uint64(0); i < length && r.err == nil; i++ {
			r.skip(r.unsigned(8))
		}
	case kind == ggufFloat32 || kind == ggufFloat64 || length > maxLayers:
		r.skip(length * ggufWidths[kind])
	default:
		counts := make([]dimension, length)
		for i := range counts {
			counts[i] = newDimension(float64(r.unsigned(ggufWidths[kind])))
		}
		g.counts[key] = counts
	}
}

// tensor also returns where its data ends, counted from the start of all the data.
func (r *ggufReader) tensor() (t tensor, end uint64) {
	t.name = r.name()
	rank := r.unsigned(4)
	if rank > maxGGUFRank {
		r.fail(damaged("the tensor %q has %d dimensions", shown(t.name), rank))
		return t, 0
	}
	for range rank {
		t.shape = append(t.shape, int64(r.unsigned(8)))
	}
	code := r.unsigned(4)
	offset := r.unsigned(8)
	if code >= uint64(len(ggmlTypes)) || ggmlTypes[code].name == "" {
		r.fail(fmt.Errorf("the tensor %q has the type %d, which is not known", shown(t.name), code))
		return t, 0
	}
	r.fail(ggmlTypes[code].measure(&t))
	if offset > maxExact {
		r.fail(damaged("the tensor %q lies outside the file", shown(t.name)))
	}
	return t, offset + uint64(t.bytes)
}
