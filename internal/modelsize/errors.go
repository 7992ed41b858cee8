package modelsize

import (
	"fmt"

	"elanad/internal/secret"
)

// shown makes text from a file fit for a terminal.
func shown(text string) string { return secret.Set(nil).Clean(text) }

func damaged(format string, args ...any) error {
	return fmt.Errorf("the file is damaged: "+format, args...)
}

func cutShort(size, needed int64) error {
	return fmt.Errorf("the file is cut short: it has %d bytes, and its header needs %d", size, needed)
}

func unknownArchitecture(name string) error {
	return fmt.Errorf("the architecture %q is not known, so its cache cannot be sized", shown(name))
}

// inFile names the file that an error is about.
func inFile(name string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", shown(name), err)
}

// checker keeps the first fault in a model's dimensions, so that a formula reads as one expression.
type checker struct{ err error }

func (c *checker) fail(format string, args ...any) {
	if c.err == nil {
		c.err = fmt.Errorf(format, args...)
	}
}

// need returns 1 in place of a dimension that is not usable, so that the formula can go on.
func (c *checker) need(key string, value dimension) float64 {
	switch {
	case value == 0:
		c.fail("%s is missing", key)
	case value < 0:
		c.fail("%s is not a whole number from 1 to %d", key, maxDimension)
	}
	return float64(max(1, value))
}

// layerCount is need for the number of layers.
func (c *checker) layerCount(key string, value dimension) int {
	if value > maxLayers {
		c.fail("%s is over the limit of %d", key, maxLayers)
	}
	return min(int(c.need(key, value)), maxLayers)
}
