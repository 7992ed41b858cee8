package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"

	"elanad/internal/analysis"
	"elanad/internal/config"
	"elanad/internal/report"
	"elanad/internal/runfile"
)

type compareCommand struct {
	Baseline         string       `arg:"" help:"The saved run to compare with."`
	Others           []string     `arg:"" help:"One or more saved runs of the same kind."`
	FailOnRegression config.Share `placeholder:"SHARE" help:"Exit 1 if a figure is worse by more than this, such as 10%, and noise cannot explain it."`
	Format           string       `enum:"table,markdown,json" default:"table" help:"One of ${enum}."`
	JSON             bool         `help:"The same as --format json."`
}

func (c *compareCommand) Validate() error {
	if len(c.Others) > 'Z'-'A' {
		return errors.New("at most 26 runs can be compared")
	}
	return nil
}

func (c *compareCommand) Run() error {
	baseline, err := runfile.Read(c.Baseline)
	if err != nil {
		return err
	}
	comparisons := make([]analysis.Comparison, len(c.Others))
	regressed := 0
	untold := 0
	for i, file := range c.Others {
		run, err := runfile.Read(file)
		if err != nil {
			return err
		}
		comparisons[i], err = analysis.Compare(baseline, run)
		if err != nil {
			return fmt.Errorf("%s: %w", file, err)
		}
		comparisons[i].File = file
		if c.FailOnRegression > 0 {
			certain, uncertain := comparisons[i].Gate(float64(c.FailOnRegression))
			regressed += certain
			untold += uncertain
		}
	}
	switch document := report.DescribeComparison(c.Baseline, baseline, comparisons); {
	case c.JSON || c.Format == "json":
		err = json.NewEncoder(os.Stdout).Encode(struct {
			Schema      int                   `json:"schema"`
			Baseline    string                `json:"baseline"`
			Comparisons []analysis.Comparison `json:"comparisons"`
		}{report.Schema, c.Baseline, comparisons})
	case c.Format == "markdown":
		err = document.Markdown(os.Stdout)
	default:
		err = document.Text(os.Stdout)
	}
	switch limit := 100 * float64(c.FailOnRegression); {
	case err != nil:
		return err
	case regressed > 0:
		return fmt.Errorf("figures that regressed by more than %.4g%%: %d", limit, regressed)
	case untold > 0: // a gate that cannot see must not pass
		return fmt.Errorf("figures that are worse by more than %.4g%%, with too few requests to rule out noise: %d; "+
			"save longer runs with --out", limit, untold)
	}
	return nil
}
