package report

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Document is a report in no format yet. Each format escapes its text.
type Document struct {
	Title      string
	Facts      []Fact
	Highlights []Highlight
	Tables     []Table
	Warnings   []string
	// Snippet is configuration to paste, after its lead.
	Lead, Snippet string
}

// Fact is a setting of the run.
type Fact struct{ Name, Value string }

// Highlight is a conclusion.
type Highlight struct{ Name, Value, Detail string }

// Table has a first column of names, and then figures.
type Table struct {
	Title   string
	Columns []string
	Rows    [][]string
	// Marked is the row to stand out, counted from 1.
	Marked int
}

// withoutEmptyColumns drops the columns in which nothing is known, and reports whether any figure is left.
func (t *Table) withoutEmptyColumns(keys int) bool {
	for column := len(t.Columns) - 1; column >= keys; column-- {
		if !slices.ContainsFunc(t.Rows, func(row []string) bool { return row[column] != unknown }) {
			t.Columns = slices.Delete(t.Columns, column, column+1)
			for i := range t.Rows {
				t.Rows[i] = slices.Delete(t.Rows[i], column, column+1)
			}
		}
	}
	return len(t.Columns) > keys
}

// add keeps a table that has any figure after its first keys columns.
func (d *Document) add(t Table, keys int) {
	if t.withoutEmptyColumns(keys) {
		d.Tables = append(d.Tables, t)
	}
}

func (d *Document) fact(name, value string) {
	if value != "" {
		d.Facts = append(d.Facts, Fact{name, value})
	}
}

// printable keeps text from a file or a server from steering a terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return ' '
	}, text)
}

// Text writes the document for a terminal.
func (d *Document) Text(w io.Writer) error {
	var out strings.Builder
	out.WriteString(wrap(printable(d.Title), 0) + "\n")
	for _, f := range d.Facts {
		fmt.Fprintf(&out, "  %-9s %s\n", f.Name, wrap(printable(f.Value), 12))
	}
	for _, t := range d.Tables {
		out.WriteString("\n" + wrap(printable(t.Title), 0) + "\n")
		t.text(&out)
	}
	for i, h := range d.Highlights {
		if i == 0 {
			out.WriteByte('\n')
		}
		fmt.Fprintf(&out, "%-20s %s\n", h.Name+":", wrap(printable(h.Value+" ("+h.Detail+")"), 21))
	}
	for i, warning := range d.Warnings {
		if i == 0 {
			out.WriteByte('\n')
		}
		out.WriteString("warning: " + wrap(printable(warning), 9) + "\n")
	}
	if d.Snippet != "" {
		out.WriteString("\n" + wrap(d.Lead, 0) + "\n" + d.Snippet)
	}
	_, err := io.WriteString(w, out.String())
	return err
}

// text continues a table that is too wide below itself, with its first column repeated.
func (t *Table) text(out *strings.Builder) {
	const gap = 2
	lines := append([][]string{t.Columns}, t.Rows...)
	widths := make([]int, len(t.Columns))
	for _, line := range lines {
		for i, cell := range line {
			widths[i] = max(widths[i], utf8.RuneCountInString(cell))
		}
	}
	for from := 1; from < len(widths); {
		to := from + 1
		used := gap + widths[0] + gap + widths[from]
		for ; to < len(widths) && used+gap+widths[to] <= width; to++ {
			used += gap + widths[to]
		}
		for _, line := range lines {
			text := fmt.Sprintf("%*s%-*s", gap, "", widths[0], printable(line[0]))
			for i := from; i < to; i++ {
				text += fmt.Sprintf("%*s", gap+widths[i], printable(line[i]))
			}
			out.WriteString(strings.TrimRight(text, " ") + "\n")
		}
		from = to
		if from < len(widths) {
			out.WriteByte('\n')
		}
	}
}

var markdownEscapes = strings.NewReplacer(
	`\`, `\\`, "|", `\|`, "*", `\*`, "_", `\_`, "`", "\\`", "[", `\[`, "]", `\]`, "<", "&lt;", ">", "&gt;", "&",
	"&amp;", "~", `\~`, "#", `\#`)

// Markdown writes the document in GitHub's dialect.
func (d *Document) Markdown(w io.Writer) error {
	escape := func(text string) string { return markdownEscapes.Replace(printable(text)) }
	var out strings.Builder
	fmt.Fprintf(&out, "# %s\n\n", escape(d.Title))
	for _, f := range d.Facts {
		fmt.Fprintf(&out, "- **%s:** %s\n", escape(f.Name), escape(f.Value))
	}
	for _, h := range d.Highlights {
		fmt.Fprintf(&out, "- **%s:** %s (%s)\n", escape(h.Name), escape(h.Value), escape(h.Detail))
	}
	for _, t := range d.Tables {
		fmt.Fprintf(&out, "\n## %s\n\n", escape(t.Title))
		for i, line := range append([][]string{t.Columns}, t.Rows...) {
			for _, cell := range line {
				out.WriteString("| " + escape(cell) + " ")
			}
			out.WriteString("|\n")
			if i == 0 {
				out.WriteString("|---|" + strings.Repeat("--:|", len(line)-1) + "\n")
			}
		}
	}
	for _, warning := range d.Warnings {
		fmt.Fprintf(&out, "\n> **Warning:** %s\n", escape(warning))
	}
	if d.Snippet != "" {
		fmt.Fprintf(&out, "\n%s\n\n```yaml\n%s```\n", escape(d.Lead), d.Snippet)
	}
	_, err := io.WriteString(w, out.String())
	return err
}
