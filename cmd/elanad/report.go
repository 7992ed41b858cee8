package main

import (
	"io"

	"elanad/internal/report"
	"elanad/internal/runfile"
)

type reportCommand struct {
	File   string `arg:"" help:"A run that profile or sweep saved with --out."`
	Format string `enum:",${formats}" default:"" placeholder:"NAME" help:"One of ${formats}. The default follows the ending of --out, or is table."`
	JSON   bool   `help:"The same as --format json."`
	Out    string `placeholder:"FILE" help:"Write here, not to standard output."`
}

func (c *reportCommand) Run() error {
	run, err := runfile.Read(c.File)
	if err != nil {
		return err
	}
	if c.JSON {
		c.Format = "json"
	}
	if err := checkOut(c.Out, c.File); err != nil {
		return err
	}
	return writeOut(c.Out, func(w io.Writer) error { return report.FormatFor(c.Format, c.Out).Write(w, run) })
}
