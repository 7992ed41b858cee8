//go:build cgo && linux

package nvml

import (
	"errors"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"elanad/internal/power"
	"elanad/test/harness"
)

// withStandIn runs the test again in a process of its own, since a library's symbols are process-wide.
func withStandIn(t *testing.T, check func(*Driver), defines ...string) {
	if os.Getenv("STANDIN_GPUS") != "" {
		check(&Driver{})
		return
	}
	again := exec.Command(os.Args[0], "-test.v", "-test.run", "^"+t.Name()+"$")
	// The race detector would sleep for a second at the exit.
	again.Env = append(harness.NVML(t, defines...), "STANDIN_GPUS=2", "GORACE=atexit_sleep_ms=0")
	harness.Contains(t, harness.Output(t, again), "--- PASS: "+t.Name())
}

func openSecond(t *testing.T, driver *Driver) (power.Device, power.Info) {
	devices, err := driver.Devices()
	harness.Must(t, err)
	t.Cleanup(driver.Close)
	info, err := devices[1].Open()
	harness.Must(t, err)
	return devices[1], info
}

func TestEverySensorIsRead(t *testing.T) {
	withStandIn(t, func(driver *Driver) {
		device, info := openSecond(t, driver)
		if info.UUID != "GPU-standin-1" || !slices.Equal(info.Aliases, []string{"1", "nvidia6"}) || info.Partitioned {
			t.Errorf("names: %+v", info)
		}
		if *info.Averaging != time.Second || info.Coverage != 0.25 {
			t.Errorf("an H100's sensors: %+v", info)
		}
		samples, errSamples := device.Samples(time.Time{})
		newer, errNewer := device.Samples(time.Now().Add(time.Hour))
		joules, errEnergy := device.Energy()
		instant, errInstant := device.Instant()
		average, errAverage := device.Average()
		harness.Must(t, errors.Join(errSamples, errNewer, errEnergy, errInstant, errAverage))
		if len(samples) != 120 || samples[0].Watts != 250 || samples[1].At.Sub(samples[0].At) != 20*time.Millisecond {
			t.Errorf("%d samples, the first %+v", len(samples), samples[0])
		}
		if len(newer) > 0 {
			t.Errorf("%d samples from the future", len(newer))
		}
		if int(joules)%25 != 0 || instant != 250 || average != 250 {
			t.Errorf("counter %v, instant %v, average %v", joules, instant, average)
		}
		s := device.Status()
		if *s.PowerLimit != 700 || *s.SMClockHertz != 1.5e9 || *s.Celsius != 52 ||
			*s.MemoryBytes != 1<<30 || len(*s.Throttled) > 0 {
			t.Errorf("%+v", s)
		}
	})
}

func TestAMissingSymbolIsNeverCalled(t *testing.T) {
	withStandIn(t, func(driver *Driver) {
		device, _ := openSecond(t, driver)
		_, errSamples := device.Samples(time.Time{})
		_, errEnergy := device.Energy()
		_, errInstant := device.Instant()
		for _, err := range []error{errSamples, errEnergy, errInstant} {
			if !errors.Is(err, power.ErrUnsupported) {
				t.Errorf("got %v", err)
			}
		}
		s := device.Status()
		if s.PowerLimit != nil || s.MemoryBytes != nil || *s.Celsius != 61 ||
			!slices.Equal(*s.Throttled, []string{power.Thermal}) {
			t.Errorf("%+v", s)
		}
	}, "-DOLD")
}

func TestALibraryThatLacksTheEssentialsIsRefused(t *testing.T) {
	withStandIn(t, func(driver *Driver) {
		if _, err := driver.Devices(); err == nil || !strings.Contains(err.Error(), "lacks nvmlErrorString") {
			t.Errorf("got %v", err)
		}
	}, "-DBROKEN")
}

func TestMIGInstancesNameTheirCard(t *testing.T) {
	withStandIn(t, func(driver *Driver) {
		if _, info := openSecond(t, driver); !info.Partitioned || !slices.Contains(info.Aliases, "MIG-standin-1") {
			t.Errorf("%+v", info)
		}
	}, "-DMIG")
}

func TestTheFirstMemoryCallServesWhereTheSecondIsMissing(t *testing.T) {
	withStandIn(t, func(driver *Driver) {
		device, _ := openSecond(t, driver)
		if used := device.Status().MemoryBytes; used == nil || *used != 2<<30 {
			t.Errorf("got %v", used)
		}
	}, "-DFIRST_MEMORY")
}

func TestAJetsonsGPUIsKnownByItsName(t *testing.T) {
	for model, want := range map[string]power.Kind{
		"Orin (nvgpu)": power.Duplicate, "NVIDIA Thor": power.Duplicate,
		"NVIDIA GB10": power.Card, "NVIDIA H100 80GB HBM3": power.Card,
	} {
		if got := kindOf(model); got != want {
			t.Errorf("%s: kind %d, want %d", model, got, want)
		}
	}
}
