package hwmon

import (
	"cmp"
	"path/filepath"

	"elanad/internal/measure"
	"elanad/internal/power"
)

type amdgpu struct {
	sensorless
	device, hwmon string
}

func (d Driver) amdgpus() (devices []power.Device) {
	for _, hwmon := range d.glob("class/drm/card*/device/hwmon/hwmon*") {
		if text(hwmon, "name") != "amdgpu" {
			continue
		}
		device := filepath.Dir(filepath.Dir(hwmon))
		card := filepath.Base(filepath.Dir(device))
		devices = append(devices, &amdgpu{device: device, hwmon: hwmon, sensorless: sensorless{power.Info{
			UUID:    "amdgpu-" + cmp.Or(text(device, "unique_id"), card),
			Model:   cmp.Or(text(device, "product_name"), "AMD GPU"),
			Aliases: []string{card},
		}}})
	}
	return devices
}

func (a *amdgpu) Instant() (measure.Watts, error) {
	watts, err := number(1e-6, a.hwmon, "power1_input")
	return measure.Watts(watts), err
}

func (a *amdgpu) Average() (measure.Watts, error) {
	watts, err := number(1e-6, a.hwmon, "power1_average")
	return measure.Watts(watts), err
}

func (a *amdgpu) Status() power.Status {
	return power.Status{
		PowerLimit:   optional[measure.Watts](1e-6, a.hwmon, "power1_cap"),
		SMClockHertz: optional[float64](1, a.hwmon, "freq1_input"),
		Celsius:      optional[float64](1e-3, a.hwmon, "temp1_input"),
		MemoryBytes:  optional[float64](1, a.device, "mem_info_vram_used"),
	}
}
