// Package nvml reads NVIDIA GPUs through the driver's management library. It is the only importer of go-nvml.
package nvml

// Name implements power.Driver.
func (*Driver) Name() string { return "NVML" }
