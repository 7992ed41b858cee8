package bench

import "elanad/internal/runfile"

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
	// start sets the driver's senders going, and returns at once.
	start(*driver)
}
