package harness

import (
	"fmt"
	"strings"
)

// AliasBomb is a short YAML document that expands to trillions of values.
func AliasBomb() string {
	bomb := "x-0: &a0 [a, a, a, a, a, a, a, a, a]\n"
	for i := range 12 {
		bomb += fmt.Sprintf("x-%d: &a%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*a%d, ", i), 9))
	}
	return bomb
}
