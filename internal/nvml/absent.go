//go:build !cgo || !linux

package nvml

import (
	"errors"

	"elanad/internal/power"
)

// Built says whether this binary can load NVML.
const Built = false

// Driver finds nothing in this build.
type Driver struct{}

// Devices implements power.Driver.
func (*Driver) Devices() ([]power.Device, error) {
	return nil, errors.New("this binary was built without it, which takes Linux and cgo")
}

// Close implements power.Driver.
func (*Driver) Close() {}
