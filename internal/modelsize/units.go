package modelsize

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// Units is the step from one unit of bytes to the next.
type Units float64

// The units. The ELANA paper uses SI.
const (
	SI     Units = 1000
	Binary Units = 1024
)

const prefixes = "kMGTP"

// name is the unit that is so many steps above a byte.
func (u Units) name(steps int) string {
	prefix := prefixes[steps-1 : steps]
	if u == Binary {
		return strings.ToUpper(prefix) + "iB"
	}
	return prefix + "B"
}

// Format gives two decimals, as the paper does.
func (u Units) Format(bytes int64) string {
	value := float64(bytes)
	steps := 0
	for ; steps < len(prefixes) && value >= float64(u)-0.005; steps++ {
		value /= float64(u)
	}
	if steps == 0 {
		return fmt.Sprintf("%d B", bytes)
	}
	return fmt.Sprintf("%.2f %s", value, u.name(steps))
}

// Memory is a number of bytes that is written with its unit, as in 80GB or 23028MiB.
type Memory int64

// UnmarshalText refuses a bare number, and G or M alone, which could each mean two things.
func (m *Memory) UnmarshalText(text []byte) error {
	for _, units := range []Units{SI, Binary} {
		for steps := 1; steps <= len(prefixes); steps++ {
			number, found := strings.CutSuffix(strings.ToLower(string(text)), strings.ToLower(units.name(steps)))
			value, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
			bytes := math.Round(value * math.Pow(float64(units), float64(steps)))
			if found && err == nil && bytes >= 1 && bytes <= maxExact {
				*m = Memory(bytes)
				return nil
			}
		}
	}
	return fmt.Errorf("%q is not a size with its unit, such as 80GB, 24GiB or 23028MiB", text)
}
