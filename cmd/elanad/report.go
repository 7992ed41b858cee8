package main

import (
	"errors"
	"fmt"
	"io"
	"os"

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
	write := func(w io.Writer) error { return report.FormatFor(c.Format, c.Out).Write(w, run) }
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
