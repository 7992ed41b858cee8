package power

import (
	"maps"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"

	"elanad/internal/measure"
)

const (
	// staleAfter is how long a worker may be silent before its driver counts as hung.
	staleAfter = 2500 * time.Millisecond
	// fixedCeiling is the highest believable power of a device that tells no limit.
	fixedCeiling measure.Watts = 2500
)

// Snapshot is the latest that is known of a device. While it is unreadable, it holds no readings.
type Snapshot struct {
	Info
	Status
	Sensor   Sensor
	Readable bool
	// Problem is why it is unreadable.
	Problem    string
	Watts      *measure.Watts
	IdleWatts  *measure.Watts
	Joules     *measure.Joules // drawn since elanad started, while it was readable
	ReadErrors int
	Rejected   int // readings of 0 W, or past twice the power limit
}

// GPU is one device and its worker.
type GPU struct {
	device  Device
	options Options
	log     *zap.Logger
	epoch   time.Time
	wake    chan struct{}
	ready   chan struct{} // closed after the first try to open and test the device

	// Only the worker uses these.
	drained  time.Time // wall-clock time of the newest sample seen
	drainAt  time.Time
	meter    meter
	statusAt time.Time

	mu        sync.Mutex
	state     Snapshot
	forbidden bool
	beat      time.Time
	tapes     map[*tape]Method
	flushes   []chan struct{}
	turn      turn
}

func newGPU(device Device, options Options, log *zap.Logger, epoch time.Time) *GPU {
	return &GPU{
		device: device, options: options, log: log, epoch: epoch, beat: time.Now(),
		wake: make(chan struct{}, 1), ready: make(chan struct{}), tapes: map[*tape]Method{},
		state: Snapshot{Problem: "not opened yet"},
	}
}

func (g *GPU) now() float64 { return time.Since(g.epoch).Seconds() }

// update changes the shared state from the worker, which also shows that the worker is alive.
func (g *GPU) update(change func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.beat = time.Now()
	change()
}

// Snapshot never calls the driver.
func (g *GPU) Snapshot() Snapshot {
	g.mu.Lock()
	defer g.mu.Unlock()
	s := g.state
	if time.Since(g.beat) > staleAfter {
		s.Readable = false
		s.Problem = "a call to the driver hangs"
	}
	if !s.Readable {
		s.Status = Status{}
		s.Watts = nil
		s.IdleWatts = nil
	}
	return s
}

func (g *GPU) ceiling() measure.Watts {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.state.ceiling()
}

func (s *Snapshot) ceiling() measure.Watts {
	if s.PowerLimit == nil || *s.PowerLimit <= 0 {
		return fixedCeiling
	}
	return 2 * *s.PowerLimit
}

// recordingFor reports whether any open window uses the method.
func (g *GPU) recordingFor(method Method) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.Contains(slices.Collect(maps.Values(g.tapes)), method)
}

// record writes to the tape of every open window that uses the method.
func (g *GPU) record(method Method, write func(*tape)) {
	g.update(func() {
		for t, m := range g.tapes {
			if m == method {
				write(t)
			}
		}
	})
}

func (g *GPU) poke() {
	select {
	case g.wake <- struct{}{}:
	default:
	}
}

// flush has the worker read once more. The channel is closed when it has.
func (g *GPU) flush() <-chan struct{} {
	done := make(chan struct{})
	g.mu.Lock()
	g.flushes = append(g.flushes, done)
	g.mu.Unlock()
	g.poke()
	return done
}
