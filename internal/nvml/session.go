//go:build cgo && linux

package nvml

import (
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"elanad/internal/power"
)

// restartEvery is how often NVML is started afresh while every card is lost.
const restartEvery = 5 * time.Second

// session follows a driver that goes away and comes back. NVML does not notice the new one until it is shut down and
// initialised again. That is done only once every card is lost, since a container that has lost access to its devices
// can go on with the handles that it has, and would get no new ones.
type session struct {
	driver *Driver
	cards  int
	// lost counts the cards whose latest Open failed. Their workers call nothing else until it succeeds.
	lost atomic.Int64

	// mu is shared by the cards that are being opened, and held alone for a restart.
	mu        sync.RWMutex
	restarted time.Time
	failure   error // of the latest restart
}

// card is a device that takes part in a session.
type card struct {
	*device
	session      *session
	opened, lost bool
}

func (c *card) Open() (power.Info, error) {
	if c.opened && c.lost {
		c.session.restartIfAllLost()
	}
	c.session.mu.RLock()
	defer c.session.mu.RUnlock()
	info, err := c.find()
	c.opened = c.opened || err == nil
	c.setLost(err != nil)
	return info, err
}

func (c *card) find() (power.Info, error) {
	if c.session.failure != nil {
		return power.Info{}, c.session.failure
	}
	info, err := c.device.Open()
	if err != nil || !c.opened {
		return info, err
	}
	// The library can give a handle and a name from memory. Only a reading shows that the driver is back.
	if _, err := c.Average(); err != nil && !errors.Is(err, power.ErrUnsupported) {
		return power.Info{}, err
	}
	return info, nil
}

func (c *card) setLost(lost bool) {
	switch {
	case lost && !c.lost:
		c.session.lost.Add(1)
	case !lost && c.lost:
		c.session.lost.Add(-1)
	}
	c.lost = lost
}

func (s *session) restartIfAllLost() {
	if !s.mu.TryLock() { // waiting for a card that hangs would hold up the others
		return
	}
	defer s.mu.Unlock()
	if s.lost.Load() < int64(s.cards) || time.Since(s.restarted) < restartEvery {
		return
	}
	s.restarted = time.Now()
	s.driver.Close()
	s.failure = s.driver.start()
}
