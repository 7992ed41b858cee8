//go:build peers && linux

package peers

import (
	"math"
	"strings"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

// absent is a figure that could not be had.
var absent = math.NaN()

// number has three digits or more, and commas.
func number(value float64) string {
	if math.IsNaN(value) {
		return ""
	}
	decimals := 0
	if value != 0 {
		decimals = min(max(2-int(math.Floor(math.Log10(math.Abs(value)))), 0), 3)
	}
	return message.NewPrinter(language.English).Sprintf("%.*f", decimals, value)
}

// table is Markdown, with one column of names and the rest of figures.
type table struct{ strings.Builder }

func newTable(headings ...string) *table {
	var t table
	t.WriteString("\n")
	t.row(headings...)
	t.WriteString("|---|" + strings.Repeat("--:|", len(headings)-1) + "\n")
	return &t
}

func (t *table) row(cells ...string) { t.WriteString("| " + strings.Join(cells, " | ") + " |\n") }
