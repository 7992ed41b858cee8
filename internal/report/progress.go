package report

import (
	"fmt"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"elanad/internal/runfile"
)

const progressSteps, plainEvery = 1000, 30 * time.Second

// Progress shows a bar on a terminal, and plain lines elsewhere.
type Progress struct {
	Out *os.File
	// Results is where the report will go.
	Results *os.File

	stage    string
	bar      *progressbar.ProgressBar
	lastLine time.Time
}

// Show says that a share of the stage is done.
func (p *Progress) Show(stage string, done float64) {
	changed := stage != p.stage
	p.stage = stage
	if !term.IsTerminal(int(p.Out.Fd())) {
		if changed || time.Since(p.lastLine) >= plainEvery {
			_, _ = fmt.Fprintf(p.Out, "%s: %.0f%%\n", stage, 100*done)
			p.lastLine = time.Now()
		}
		return
	}
	if changed || p.bar == nil {
		p.Clear()
		p.bar = progressbar.NewOptions(progressSteps, progressbar.OptionSetWriter(p.Out),
			progressbar.OptionSetDescription(stage),
			progressbar.OptionSetWidth(30), progressbar.OptionThrottle(100*time.Millisecond),
			progressbar.OptionSetRenderBlankState(true))
	}
	_ = p.bar.Set(min(int(done*progressSteps), progressSteps-1)) // a full bar would stay on the screen
}

// Level prints a line for a level that has finished, unless the run is only being watched on a terminal.
func (p *Progress) Level(l *runfile.Level) {
	if !term.IsTerminal(int(p.Out.Fd())) || !term.IsTerminal(int(p.Results.Fd())) {
		p.Clear()
		_, _ = fmt.Fprintln(p.Out, LevelLine(l))
	}
}

// Clear removes the bar.
func (p *Progress) Clear() {
	if p.bar != nil {
		_ = p.bar.Clear()
		p.bar = nil
	}
}
