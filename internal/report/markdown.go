package report

import (
	"fmt"
	"io"
	"strings"
)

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
