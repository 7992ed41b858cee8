package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"elanad/internal/report"
	"elanad/internal/runfile"
)

type reportCommand struct {
	File   string `arg:"" help:"A run that profile or sweep saved with --out."`
	Format string `enum:",table,markdown,csv,requests-csv,html,json" default:"" placeholder:"NAME" help:"table, markdown, csv, requests-csv, html or json. The default follows the ending of --out, or is table."`
	JSON   bool   `help:"The same as --format json."`
	Out    string `placeholder:"FILE" help:"Write here, not to standard output."`
}

var formatByEnding = map[string]string{".md": "markdown", ".csv": "csv", ".html": "html", ".htm": "html", ".json": "json"}

func (c *reportCommand) Run() error {
	run, err := runfile.Read(c.File)
	if err != nil {
		return err
	}
	if c.JSON {
		c.Format = "json"
	}
	write := map[string]func(io.Writer) error{
		"table":        report.Describe(run).Text,
		"markdown":     report.Describe(run).Markdown,
		"csv":          func(w io.Writer) error { return report.CSV(w, run) },
		"requests-csv": func(w io.Writer) error { return report.RequestsCSV(w, run) },
		"html":         func(w io.Writer) error { return report.HTML(w, run) },
		"json":         run.Brief().Encode,
	}[cmp.Or(c.Format, formatByEnding[strings.ToLower(filepath.Ext(c.Out))], "table")]
	if c.Out == "" {
		return write(os.Stdout)
	}
	source, _ := os.Stat(c.File)
	if target, err := os.Stat(c.Out); err == nil && os.SameFile(source, target) {
		return usageError{errors.New("--out is the saved run itself, which would be lost")}
	}
	if err := runfile.CheckWritable(c.Out); err != nil {
		return usageError{fmt.Errorf("--out: %w", err)}
	}
	return runfile.WriteFile(c.Out, write)
}
