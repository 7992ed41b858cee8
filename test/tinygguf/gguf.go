package main

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"os"
)

const align = 32

// GGUF's codes for the types of metadata values and of tensors.
const (
	typeUint32  uint32 = 4
	typeInt32   uint32 = 5
	typeFloat32 uint32 = 6
	typeBool    uint32 = 7
	typeString  uint32 = 8
	typeArray   uint32 = 9

	tensorF32 uint32 = 0
	tensorF16 uint32 = 1
)

type tensor struct {
	name       string
	cols, rows int // rows == 0: a float32 vector; otherwise a float16 matrix
	at         func(row, col int) float32
}

func (t tensor) size() int {
	if t.rows == 0 {
		return 4 * t.cols
	}
	return 2 * t.cols * t.rows
}

// half converts to IEEE binary16, truncating and flushing subnormals to zero.
func half(f float32) uint16 {
	b := math.Float32bits(f)
	sign := uint16(b>>16) & 0x8000
	exp := int(b>>23&0xff) - 112
	if exp <= 0 {
		return sign
	}
	return sign | uint16(exp)<<10 | uint16(b>>13)&0x3ff
}

type writer struct {
	*bufio.Writer // keeps the first error until Flush
	n             int
}

func (w *writer) put(vs ...any) {
	for _, v := range vs {
		if s, ok := v.(string); ok {
			w.put(uint64(len(s)), []byte(s))
			continue
		}
		_ = binary.Write(w, binary.LittleEndian, v)
		w.n += binary.Size(v)
	}
}

func (w *writer) pad() { w.put(make([]byte, -w.n&(align-1))) }

// entry is one item of metadata.
type entry struct {
	key   string
	value any
}

func (w *writer) entry(e entry) {
	w.put(e.key)
	switch v := e.value.(type) {
	case int:
		w.put(typeUint32, uint32(v))
	case float32:
		w.put(typeFloat32, v)
	case bool:
		w.put(typeBool, v)
	case string:
		w.put(typeString, v)
	case []int32:
		w.put(typeArray, typeInt32, uint64(len(v)), v)
	case []float32:
		w.put(typeArray, typeFloat32, uint64(len(v)), v)
	case []string:
		w.put(typeArray, typeString, uint64(len(v)))
		for _, s := range v {
			w.put(s)
		}
	default:
		panic(fmt.Sprintf("%s: unsupported type %T", e.key, e.value))
	}
}

// writeGGUF returns the file's size.
func writeGGUF(path string, metadata []entry, tensors []tensor) (int, error) {
	f, err := os.Create(path)
	if err != nil {
		return 0, err
	}
	w := &writer{Writer: bufio.NewWriterSize(f, 1<<20)}
	w.put([]byte("GGUF"), uint32(3), uint64(len(tensors)), uint64(len(metadata)))
	for _, e := range metadata {
		w.entry(e)
	}
	offset := 0
	for _, t := range tensors {
		if t.rows == 0 {
			w.put(t.name, uint32(1), uint64(t.cols), tensorF32, uint64(offset))
		} else {
			w.put(t.name, uint32(2), uint64(t.cols), uint64(t.rows), tensorF16, uint64(offset))
		}
		offset += (t.size() + align - 1) &^ (align - 1)
	}
	for _, t := range tensors {
		w.pad()
		if t.rows == 0 {
			for col := range t.cols {
				w.put(t.at(0, col))
			}
		}
		buf := make([]uint16, t.cols)
		for row := range t.rows {
			for col := range buf {
				buf[col] = half(t.at(row, col))
			}
			w.put(buf)
		}
	}
	err = w.Flush()
	return w.n, errors.Join(err, f.Close())
}
