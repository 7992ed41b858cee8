package main

import (
	"fmt"
	"runtime"
	"runtime/debug"
	"strings"

	"elanad/internal/nvml"
)

// stamped is set at link time.
var stamped string

func version() string {
	if stamped != "" {
		return stamped
	}
	if build, ok := debug.ReadBuildInfo(); ok && strings.HasPrefix(build.Main.Version, "v") {
		return build.Main.Version
	}
	return "dev"
}

type versionCommand struct{}

func (versionCommand) Run() error {
	withNVML := "with NVML"
	if !nvml.Built {
		withNVML = "without NVML"
	}
	_, err := fmt.Printf("elanad %s (%s, %s/%s, %s)\n",
		version(), runtime.Version(), runtime.GOOS, runtime.GOARCH, withNVML)
	return err
}
