//go:build cgo && linux

package nvml

import (
	"errors"
	"fmt"
	"sync"

	"github.com/NVIDIA/go-nvml/pkg/dl"
	gonvml "github.com/NVIDIA/go-nvml/pkg/nvml"

	"elanad/internal/power"
)

// Built says whether this binary can load NVML.
const Built = true

const library = "libnvidia-ml.so.1"

// essential are the functions without which the library is of no use. go-nvml calls the first three unasked.
var essential = []string{
	"nvmlInit_v2", "nvmlShutdown", "nvmlErrorString",
	"nvmlDeviceGetCount_v2", "nvmlDeviceGetHandleByIndex_v2", "nvmlDeviceGetUUID",
}

// Driver loads the library on first use. The zero value is ready.
type Driver struct {
	lib     gonvml.Interface
	symbols sync.Map // name -> whether the library has it
	// running says that lib is initialised.
	running bool
}

// Devices implements power.Driver.
func (d *Driver) Devices() ([]power.Device, error) {
	if err := d.load(); err != nil {
		return nil, err
	}
	count, code := d.lib.DeviceGetCount()
	if code != gonvml.SUCCESS {
		return nil, describe(code)
	}
	if count == 0 {
		return nil, errors.New("the driver shows no GPU")
	}
	shared := &session{driver: d, cards: count}
	devices := make([]power.Device, count)
	for i := range devices {
		devices[i] = &card{device: &device{driver: d, index: i}, session: shared}
	}
	return devices, nil
}

func (d *Driver) load() error {
	if d.lib != nil {
		return d.start()
	}
	// go-nvml's Init calls into the library at once, and hides why it would not load; so look first.
	inspected := dl.New(library, dl.RTLD_LAZY)
	if err := inspected.Open(); err != nil {
		return err
	}
	for _, name := range essential {
		if inspected.Lookup(name) != nil {
			_ = inspected.Close()
			return fmt.Errorf("%s lacks %s", library, name)
		}
	}
	// inspected stays open: a function, once called, is bound to this copy of the library for good.
	d.lib = gonvml.New()
	return d.start()
}

func (d *Driver) start() error {
	if d.running {
		return nil
	}
	code := d.lib.Init()
	d.running = code == gonvml.SUCCESS
	return describe(code)
}

// has must be asked before every call that is not essential: a call to a missing symbol ends the process.
func (d *Driver) has(name string) bool {
	found, known := d.symbols.Load(name)
	if !known {
		found = d.lib.Extensions().LookupSymbol(name) == nil
		d.symbols.Store(name, found)
	}
	return found == true
}

// Close implements power.Driver.
func (d *Driver) Close() {
	if d.running {
		_ = d.lib.Shutdown()
	}
	d.running = false
}

// describe words a return code without the library, which may not be loaded.
func describe(code gonvml.Return) error {
	switch code {
	case gonvml.SUCCESS:
		return nil
	case gonvml.ERROR_NOT_SUPPORTED, gonvml.ERROR_FUNCTION_NOT_FOUND:
		return power.ErrUnsupported
	case gonvml.ERROR_NO_PERMISSION:
		return power.ErrForbidden
	case gonvml.ERROR_DRIVER_NOT_LOADED:
		return errors.New("the NVIDIA driver is not loaded")
	case gonvml.ERROR_GPU_IS_LOST, gonvml.ERROR_RESET_REQUIRED:
		return errors.New("the GPU is lost or needs a reset")
	case gonvml.ERROR_LIB_RM_VERSION_MISMATCH:
		return errors.New("the library and the kernel module differ in version; reload the module, or restart elanad")
	case gonvml.ERROR_UNKNOWN, gonvml.ERROR_OPERATING_SYSTEM:
		return fmt.Errorf("NVML error %d; a container that has lost access to its devices needs a restart", int(code))
	default:
		return fmt.Errorf("NVML error %d", int(code))
	}
}
