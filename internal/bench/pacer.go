package bench

import (
	"time"

	"elanad/internal/runfile"
)

// Arrivals lists the ways to spread a rate over time, the default first.
var Arrivals = []Arrival{
	{Name: "poisson", At: Poisson},
	{Name: "constant", At: FixedRate},
}

// Arrival is one way to spread a rate over time.
type Arrival struct {
	Name string
	At   func(rate float64) Pacer
}

// ArrivalNames lists the names of the Arrivals.
func ArrivalNames() (names []string) {
	for _, arrival := range Arrivals {
		names = append(names, arrival.Name)
	}
	return names
}

// Pacer says when the requests of one level start. What they hold is a workload.Source's business.
type Pacer interface {
	// level names the load.
	level() runfile.Level
	// window says how much of it is measured, where a request takes about so long.
	window(plan *Plan, request time.Duration) window
	// start sets the driver's senders going, and returns at once.
	start(*driver)
}

// window is the part of a level that is measured.
type window struct {
	// warmUp is the load before it, unless the plan sets that.
	warmUp time.Duration
	// length is the time in which its requests start. It is 0 where they are counted.
	length time.Duration
	// counted says that it holds a number of requests, whenever they start.
	counted  bool
	requests int
	// openEnded says that it lasts until its requests have finished.
	openEnded bool
}

// timedWindow has a warm-up that is long enough for requests to be at every stage when it opens.
func timedWindow(length, request time.Duration) window {
	return window{length: length, warmUp: max(min(length/5, 10*time.Second), min(request*3/2, length))}
}
