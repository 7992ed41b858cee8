package daemon

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"
	"go.uber.org/zap"

	"elanad/internal/config"
	"elanad/internal/exporter"
	"elanad/internal/history"
	"elanad/internal/kube"
	"elanad/internal/power"
	"elanad/internal/probe"
	"elanad/internal/sim"
	"elanad/internal/sink"
	"elanad/test/harness"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestTicksKeepTheirBeatAndReplicasDoNotShareOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const interval, replicas = 30 * time.Second, 200
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Minute)
		defer cancel()
		began := time.Now()
		thirds := make([]int, replicas)
		var running sync.WaitGroup
		for replica := range replicas {
			running.Go(func() {
				var mu sync.Mutex
				var ticks []time.Duration
				schedule(ctx, interval, time.Second, func(ctx context.Context) {
					mu.Lock()
					ticks = append(ticks, time.Since(began))
					mu.Unlock()
					<-ctx.Done() // a server that hangs
				}, func(int) { t.Error("a tick was missed") })
				last := len(ticks) - 1
				if ticks[0] > time.Second || last < 18 || ticks[last]-ticks[1] != time.Duration(last-1)*interval ||
					ticks[1]-ticks[0] < interval {
					t.Errorf("ticks at %v", ticks)
				}
				thirds[replica] = int(ticks[1] % interval * 3 / interval)
			})
		}
		running.Wait()
		if !slices.Contains(thirds, 0) || !slices.Contains(thirds, 1) || !slices.Contains(thirds, 2) {
			t.Errorf("a third of the interval has no replica: %v", thirds)
		}
	})
}

// rig is a running daemon whose configuration is a string.
type rig struct {
	*Daemon
	text    atomic.Pointer[string]
	metrics http.Handler
	history history.History
	stop    func()
}

func start(t *testing.T, text string, cluster *kube.Cluster, drivers ...power.Driver) *rig {
	r := &rig{}
	r.text.Store(&text)
	host := &probe.Host{Power: power.NewMonitor(power.Options{}, zap.NewNop(), drivers...)}
	metrics := &exporter.Exporter{GPUs: host.Power.Snapshots}
	r.Daemon = New(Options{
		Load: func() ([]config.Probe, error) { return config.Parse([]byte(*r.text.Load()), "") },
		Host: host, Sink: sink.All{metrics, &r.history}, Cluster: cluster, Log: zap.NewNop(),
	})
	metrics.Status = r.Status
	r.metrics = metrics.Handler(slog.Default())
	harness.Must(t, r.Configure())
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { host.Power.Run(ctx) })
	running.Go(func() { r.Run(ctx) })
	r.stop = func() { cancel(); running.Wait() }
	t.Cleanup(r.stop)
	return r
}

func (r *rig) scrape(t *testing.T) string {
	page := httptest.NewRecorder()
	r.metrics.ServeHTTP(page, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/metrics", nil))
	return page.Body.String()
}

func (r *rig) await(t *testing.T, least float64, name string, labels ...string) (page string) {
	t.Helper()
	harness.Eventually(t, fmt.Sprint(name, labels), func() bool {
		page = r.scrape(t)
		return harness.Sum(page, name, labels...) >= least
	})
	return page
}

func serve(t *testing.T, handler http.Handler) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func probesAt(url string, names ...string) string {
	text := fmt.Sprintf("defaults: {url: %q, interval: 200ms, output_tokens: 2}\nprobes:\n", url)
	for _, name := range names {
		text += "  - name: " + name + "\n"
	}
	return text
}

const total, ok = "elana_probes_total", `result="ok"`

func TestAReloadKeepsWhatIsUnchanged(t *testing.T) {
	t.Parallel()
	url := serve(t, sim.NewServer(sim.Behaviour{}, nil))
	r := start(t, probesAt(url, "a", "b"), nil)
	r.await(t, 3, total, ok, `probe="a"`)
	r.text.Store(new("probes: [{name: a, ulr: x}]"))
	if err := r.Reload(t.Context()); err == nil || r.Status().ConfigError == "" {
		t.Errorf("a bad file gave %v", err)
	}
	harness.Contains(t, r.await(t, 5, total, ok, `probe="a"`), "elana_config_last_reload_successful 0", `probe="b"`)
	r.text.Store(new(probesAt(url, "a", "c")))
	harness.Must(t, r.Reload(t.Context()))
	page := r.scrape(t)
	if harness.Sum(page, total, ok, `probe="a"`) < 5 || strings.Contains(page, `probe="b"`) ||
		!strings.Contains(page, "successful 1") {
		t.Errorf("%s", page)
	}
	r.await(t, 1, total, ok, `probe="c"`)
}

func TestAServerThatIsDownAtFirst(t *testing.T) {
	t.Parallel()
	var up atomic.Bool
	model := sim.NewServer(sim.Behaviour{}, nil)
	url := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !up.Load() {
			http.Error(w, "loading", http.StatusServiceUnavailable)
			return
		}
		model.ServeHTTP(w, r)
	}))
	r := start(t, probesAt(url, "strict")+"  - {name: patient, startup_grace: 1h}\n", nil)
	const violations = "elana_slo_violations_total"
	r.await(t, 3, violations, `probe="strict"`, `model=""`)
	page := r.await(t, 3, total, `probe="patient"`)
	if harness.Sum(page, "elana_slo_probes_total", `probe="patient"`) > 0 ||
		r.history.Snapshot()[0].Health != history.Starting {
		t.Error("failures in the grace were judged")
	}
	up.Store(true)
	r.await(t, 1, total, ok, `probe="patient"`)
	if strings.Contains(r.await(t, 1, total, ok, `probe="strict"`), `,model="",`) {
		t.Error("the series with no model stayed")
	}
	up.Store(false)
	r.await(t, 2, violations, `probe="patient"`) // the grace ends at the first success
}

func TestRetryAfterSkipsTicksWithoutJudgingThem(t *testing.T) {
	t.Parallel()
	r := start(t, probesAt(serve(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", "600")
		w.WriteHeader(http.StatusTooManyRequests)
	})), "a"), nil)
	const skipped, judged = "elana_probes_skipped_total", "elana_slo_probes_total"
	before := harness.Sum(r.await(t, 4, skipped, `reason="retry_after"`), judged)
	after := harness.Sum(r.await(t, 8, skipped, `reason="retry_after"`), judged)
	if before == 0 || after != before || r.history.Snapshot()[0].Health != history.BackingOff {
		t.Errorf("%v judged, then %v", before, after)
	}
}

func TestAProbeThatIsCutShortIsNoFailure(t *testing.T) {
	asked := make(chan struct{})
	probes, err := config.Parse(fmt.Appendf(nil, "probes: [{name: a, gpus: none, url: %q}]",
		serve(t, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			close(asked)
			<-r.Context().Done()
		}))), "")
	harness.Must(t, err)
	var recent history.History
	r := newRunner(Options{Host: &probe.Host{}, Sink: &recent, Log: zap.NewNop()}, &probes[0], kube.Pod{})
	ctx, cancel := context.WithCancel(t.Context())
	go func() { <-asked; cancel() }()
	r.tick(ctx)
	if recent.Snapshot()[0].Latest != nil {
		t.Errorf("recorded %+v", recent.Snapshot()[0].Latest)
	}
}

func TestEachTickOfAnOutageIsAViolationThoughItIsNotSent(t *testing.T) {
	t.Parallel()
	r := start(t, probesAt(serve(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", "600")
		w.WriteHeader(http.StatusServiceUnavailable)
	})), "a"), nil)
	const skipped = "elana_probes_skipped_total"
	page := r.await(t, 4, skipped, `reason="retry_after"`)
	ticks := harness.Sum(page, total) + harness.Sum(page, skipped, `reason="retry_after"`)
	if violations := harness.Sum(page, "elana_slo_violations_total"); violations != ticks {
		t.Errorf("%v violations in %v ticks", violations, ticks)
	}
}
