package modelsize

import (
	"math"
	"strconv"
)

const maxDimension = 1 << 30

// dimension is a count in a model's description. It is 0 if absent or null.
// Any other value that is no count is notDimension, which is an error only in a key that the formulas use.
type dimension int

const notDimension dimension = -1

func newDimension(value float64) dimension {
	if !(value >= 0 && value <= maxDimension) || value != math.Trunc(value) {
		return notDimension
	}
	return dimension(value)
}

func (d *dimension) UnmarshalJSON(text []byte) error {
	*d = notDimension
	switch string(text) {
	case "null", "false":
		*d = 0
	case "true":
		*d = 1
	}
	if value, err := strconv.ParseFloat(string(text), 64); err == nil {
		*d = newDimension(value)
	}
	return nil
}
