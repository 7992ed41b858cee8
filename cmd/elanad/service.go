package main

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"sync"
	"syscall"
	"time"

	"github.com/prometheus/client_golang/prometheus/collectors"
	toolkit "github.com/prometheus/exporter-toolkit/web"
	"go.uber.org/zap"
	"go.uber.org/zap/exp/zapslog"

	"elanad/internal/daemon"
	"elanad/internal/exporter"
	"elanad/internal/history"
	"elanad/internal/sink"
	"elanad/internal/wait"
	"elanad/internal/web"
)

// stopLimit is how long a shutdown waits for what cannot be cancelled, such as a read from a hung mount.
const stopLimit = 3 * time.Second

type webFlags struct {
	ListenAddress   string `name:"web.listen-address" default:":9946" help:"Where to serve the metrics and the status page."`
	WebConfigFile   string `name:"web.config.file" placeholder:"FILE" help:"Prometheus's usual file for TLS and basic auth."`
	EnableLifecycle bool   `name:"web.enable-lifecycle" help:"Allow POST /-/reload."`
}

// service is the daemon with its sensors and its web server.
type service struct {
	flags   webFlags
	daemon  *daemon.Daemon
	site    *web.Site
	hangups chan os.Signal
}

func newService(flags webFlags, options daemon.Options) *service {
	gpus := options.Host.Power.Snapshots
	metrics := &exporter.Exporter{Version: version(), GPUs: gpus}
	recent := &history.History{}
	// Every output of the daemon is listed here.
	options.Sink = sink.All{
		metrics,
		recent,
		sink.Log{Logger: options.Log},
	}
	d := daemon.New(options)
	metrics.Status = d.Status

	log := slog.New(zapslog.NewHandler(options.Log.Core()))
	process := collectors.NewProcessCollector(collectors.ProcessCollectorOpts{})
	site := &web.Site{
		Version: version(),
		Metrics: metrics.Handler(log, collectors.NewGoCollector(), process),
		Probes:  recent.Snapshot,
		GPUs:    gpus,
		Status:  d.Status,
		Config:  d.Config,
		Log:     log,
	}
	if flags.EnableLifecycle {
		site.Reload = d.Reload
	}
	// From before the configuration is first read, so that no later change to it is missed.
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	return &service{flags: flags, daemon: d, site: site, hangups: hangups}
}

// run serves until the context ends, with one more task beside it.
func (s *service) run(ctx context.Context, beside func(context.Context)) error {
	tuneRuntime()
	if err := toolkit.Validate(s.flags.WebConfigFile); err != nil {
		return fmt.Errorf("--web.config.file: %w", err)
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", s.flags.ListenAddress)
	if err != nil {
		return fmt.Errorf("--web.listen-address: %w", err)
	}
	address := listener.Addr().(*net.TCPAddr)
	shown := address.String()
	if address.IP.IsUnspecified() {
		shown = fmt.Sprint("localhost:", address.Port)
	}
	if s.flags.WebConfigFile == "" {
		shown = "http://" + shown
	}
	s.daemon.Log.Info("serving the status page and /metrics at "+shown, zap.Stringer("address", address),
		zap.String("version", version()))

	ctx, cancel := context.WithCancel(ctx)
	var tasks sync.WaitGroup
	defer wait.AtMost(context.WithoutCancel(ctx), stopLimit, &tasks)
	defer cancel()
	tasks.Go(func() { s.daemon.Host.Power.Run(ctx) })
	tasks.Go(func() { s.daemon.Run(ctx) })
	tasks.Go(func() { beside(ctx) })
	tasks.Go(func() {
		for {
			select {
			case <-s.hangups:
				_ = s.daemon.Reload(ctx) // the daemon logs a refusal
			case <-ctx.Done():
				return
			}
		}
	})
	return s.site.Serve(ctx, listener, s.flags.WebConfigFile)
}

// tuneRuntime trades a little CPU, of which the daemon needs next to none, for memory.
func tuneRuntime() {
	runtime.MemProfileRate = 0
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(25)
	}
}
