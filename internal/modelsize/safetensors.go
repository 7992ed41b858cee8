package modelsize

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
)

// maxSafetensorsHeader is the limit of the format's own reader.
const maxSafetensorsHeader = 100_000_000

// lfsPointer is how the file begins that Git LFS leaves in place of a large one.
const lfsPointer = "version "

var errLFSPointer = errors.New("the file is only a Git LFS pointer: run git lfs pull, or give the model's name")

func readSafetensors(file *io.SectionReader) ([]tensor, error) {
	const prefix = 8
	if file.Size() < prefix {
		return nil, cutShort(file.Size(), prefix)
	}
	start := make([]byte, prefix)
	if _, err := io.ReadFull(file, start); err != nil {
		return nil, err
	}
	length := binary.LittleEndian.Uint64(start)
	switch {
	case string(start) == lfsPointer:
		return nil, errLFSPointer
	case length > maxSafetensorsHeader:
		return nil, damaged("its header claims %d bytes, over the limit of %d", length, maxSafetensorsHeader)
	case prefix+int64(length) > file.Size():
		return nil, cutShort(file.Size(), prefix+int64(length))
	}
	header := make([]byte, length)
	if _, err := io.ReadFull(file, header); err != nil {
		return nil, err
	}
	tensors, dataBytes, err := parseSafetensors(header)
	if err != nil {
		return nil, err
	}
	if needed := prefix + int64(length) + dataBytes; needed > file.Size() {
		return nil, cutShort(file.Size(), needed)
	}
	return tensors, nil
}

// parseSafetensors also says how many bytes of data the header describes.
func parseSafetensors(header []byte) (tensors []tensor, dataBytes int64, err error) {
	var entries map[string]json.RawMessage
	if err := json.Unmarshal(header, &entries); err != nil {
		return nil, 0, damaged("its header is no JSON object")
	}
	delete(entries, "__metadata__")
	var sum int64
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		var entry struct {
			DType   string  `json:"dtype"`
			Shape   []int64 `json:"shape"`
			Offsets []int64 `json:"data_offsets"`
		}
		err := json.Unmarshal(entries[name], &entry)
		if err != nil || entry.DType == "" || len(entry.Offsets) != 2 {
			return nil, 0, damaged("the tensor %q lacks a type, a shape or offsets", shown(name))
		}
		begin, end := entry.Offsets[0], entry.Offsets[1]
		t := tensor{name: name, dtype: entry.DType, shape: entry.Shape, bytes: end - begin}
		if begin < 0 || end < begin || end > maxExact || !t.shapeFitsBytes() {
			return nil, 0, damaged("the offsets of the tensor %q do not fit its shape", shown(name))
		}
		dataBytes = max(dataBytes, end)
		sum = min(sum+t.bytes, maxExact+1)
		tensors = append(tensors, t)
	}
	if sum > dataBytes {
		return nil, 0, damaged("its tensors overlap")
	}
	return tensors, dataBytes, nil
}

func (t tensor) shapeFitsBytes() bool {
	if slices.ContainsFunc(t.shape, func(length int64) bool { return length < 0 }) {
		return false
	}
	bits := safetensorsBits(t.dtype)
	return bits == 0 || t.elements()*float64(bits) == 8*float64(t.bytes)
}

// safetensorsBits reads the width in a type's name, as in BF16, I32 and F8_E4M3. It is 0 if there is none.
func safetensorsBits(dtype string) (bits int) {
	_, _ = fmt.Sscanf(strings.TrimLeft(dtype, "BCFIU"), "%2d", &bits)
	return max(0, bits)
}

// parseIndex names the shards of a model.
func parseIndex(text []byte) (shards []string, err error) {
	var index struct {
		Files map[string]string `json:"weight_map"`
	}
	if json.Unmarshal(text, &index) != nil || len(index.Files) == 0 {
		return nil, damaged("it has no weight_map")
	}
	return slices.Compact(slices.Sorted(maps.Values(index.Files))), nil
}
