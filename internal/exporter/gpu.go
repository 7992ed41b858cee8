package exporter

import (
	"slices"

	"github.com/prometheus/client_golang/prometheus"

	"elanad/internal/power"
)

func gpuDesc(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("elana_gpu_"+name, help, append([]string{"gpu_uuid"}, labels...), nil)
}

var (
	gpuInfo = gpuDesc("info",
		"The card, the sensor chosen for it, and what the self-test found of its energy counter. Always 1.",
		"gpu_model", "driver_version", "sensor", "counter")
	gpuUp        = gpuDesc("up", "1 while the card can be read, else 0.")
	gpuPower     = gpuDesc("power_watts", "Mean power over the last second.")
	gpuEnergy    = gpuDesc("energy_joules_total", "Energy drawn since elanad started, while the card could be read.")
	gpuIdle      = gpuDesc("idle_power_watts", "Power just before the latest probe that found the server idle.")
	gpuLimit     = gpuDesc("power_limit_watts", "The enforced power limit.")
	gpuClock     = gpuDesc("sm_clock_hertz", "The SM clock.")
	gpuHeat      = gpuDesc("temperature_celsius", "The core temperature.")
	gpuMemory    = gpuDesc("memory_used_bytes", "Memory in use.")
	gpuThrottled = gpuDesc("throttled", "1 while the reason holds the clocks down, else 0.", "reason")
	gpuPeriod    = gpuDesc("sensor_period_seconds", "How often the chosen sensor updates, as observed.")
	gpuErrors    = gpuDesc("read_errors_total", "Calls to the driver that failed.")
	gpuRejected  = gpuDesc("rejected_readings_total", "Readings of 0 W, or of over twice the power limit.")
)

func collectGPU(out chan<- prometheus.Metric, s *power.Snapshot) {
	id := valid(s.UUID)
	sensor := string(s.Sensor.Source)
	if s.Powerless {
		sensor = "none"
	}
	out <- gauge(gpuInfo, 1, id, valid(s.Model), valid(s.DriverVersion), sensor, string(s.Sensor.CounterVerdict))
	out <- gauge(gpuUp, oneIf(s.Readable), id)
	out <- counter(gpuErrors, float64(s.ReadErrors), id)
	out <- counter(gpuRejected, float64(s.Rejected), id)
	if s.Joules != nil {
		out <- counter(gpuEnergy, float64(*s.Joules), id)
	}
	if s.Sensor.Period > 0 {
		out <- gauge(gpuPeriod, s.Sensor.Period, id)
	}
	gaugeIfKnown(out, gpuPower, s.Watts, id)
	gaugeIfKnown(out, gpuIdle, s.IdleWatts, id)
	gaugeIfKnown(out, gpuLimit, s.PowerLimit, id)
	gaugeIfKnown(out, gpuClock, s.SMClockHertz, id)
	gaugeIfKnown(out, gpuHeat, s.Celsius, id)
	gaugeIfKnown(out, gpuMemory, s.MemoryBytes, id)
	if s.Throttled != nil {
		for _, reason := range power.ThrottleReasons {
			out <- gauge(gpuThrottled, oneIf(slices.Contains(*s.Throttled, reason)), id, reason)
		}
	}
}

func gaugeIfKnown[T ~float64](out chan<- prometheus.Metric, desc *prometheus.Desc, value *T, labels ...string) {
	if value != nil {
		out <- gauge(desc, float64(*value), labels...)
	}
}
