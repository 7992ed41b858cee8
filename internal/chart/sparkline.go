package chart

import (
	"fmt"
	"html/template"
	"math"
	"strings"
)

// Sample is one value of a sparkline. A NaN is a gap, which is shaded if it is a failure.
type Sample struct {
	Value  float64
	Failed bool
}

// Sparkline is samples in order, newest at the right, on a scale from 0.
type Sparkline struct {
	Samples []Sample
	Colour  int
	// Format writes the top of the scale.
	Format func(float64) string
}

type drawnSparkline struct {
	drawnSeries
	Width           int
	Failures, Scale string
}

// SVG draws the line with its scale below, or nothing if there is no value.
// Each sample has a slot two units wide, which keeps the coordinates whole and a page of many lines small.
func (s Sparkline) SVG() template.HTML {
	top := 0.0
	for _, sample := range s.Samples {
		if sample.Value > top { // max would keep a NaN
			top = sample.Value
		}
	}
	if top == 0 {
		return ""
	}
	top = roundUp(top)
	var line, area, failures strings.Builder
	for from := 0; from < len(s.Samples); {
		path, length := stretch(s.Samples, from, top)
		if length > 0 {
			line.WriteString(path)
			fmt.Fprintf(&area, "%sV100H%dZ", path, 2*from)
		} else if s.Samples[from].Failed {
			fmt.Fprintf(&failures, "M%d 0h2v100h-2Z", 2*from)
		}
		from += max(length, 1)
	}
	return render("sparkline", drawnSparkline{
		drawnSeries: drawnSeries{Series: Series{Colour: s.Colour % Colours}, Line: line.String(), Area: area.String()},
		Width:       2 * len(s.Samples),
		Failures:    failures.String(),
		Scale:       "0 to " + s.Format(top),
	})
}

// stretch draws the samples up to the next gap, from edge to edge of their slots, so that a lone one shows too.
func stretch(samples []Sample, from int, top float64) (path string, length int) {
	var out strings.Builder
	for i := from; i < len(samples) && !math.IsNaN(samples[i].Value); i++ {
		y := int(math.Round(100 * (1 - samples[i].Value/top)))
		if i == from {
			fmt.Fprintf(&out, "M%d %d", 2*i, y)
		}
		fmt.Fprintf(&out, "L%d %d", 2*i+1, y)
		length++
	}
	return out.String() + "h1", length
}

// roundUp gives a round number, so that the scale does not change with every sample.
func roundUp(value float64) float64 {
	decade := math.Pow(10, math.Floor(math.Log10(value)))
	for _, step := range []float64{1, 1.5, 2, 3, 5, 7.5} {
		if value <= step*decade {
			return step * decade
		}
	}
	return 10 * decade
}
