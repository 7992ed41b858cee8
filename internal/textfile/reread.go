package textfile

import (
	"errors"
	"fmt"
	"os"
	"sync"
	"time"
)

// patience is how long Reread waits for a file system.
const patience = time.Second

// The ways in which Reread fails but Read does not.
var (
	ErrHangs      = fmt.Errorf("reading it takes over %v", patience)
	ErrNotRegular = errors.New("it is not a regular file, and so cannot be read again and again")
)

// reading is a read that has begun. The system offers no way to cancel it.
type reading struct {
	deadline time.Time
	done     chan struct{}
	text     []byte
	err      error
}

// readings holds one read for each path, so that a hung mount costs one thread and not one for each probe.
var readings sync.Map

// Reread is Read for a file that is read for every request. It gives up on a mount that hangs.
func Reread(path string, limit int64) ([]byte, error) {
	return within(path, func() ([]byte, error) {
		if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
			return nil, ErrNotRegular
		}
		return Read(path, limit)
	})
}

func within(path string, read func() ([]byte, error)) ([]byte, error) {
	stored, joined := readings.LoadOrStore(path, &reading{
		deadline: time.Now().Add(patience), done: make(chan struct{}),
	})
	r := stored.(*reading)
	if !joined {
		go func() {
			r.text, r.err = read()
			readings.Delete(path)
			close(r.done)
		}()
	}
	select {
	case <-r.done:
		return r.text, r.err
	case <-time.After(time.Until(r.deadline)):
		return nil, ErrHangs
	}
}
