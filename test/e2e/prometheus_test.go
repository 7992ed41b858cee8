//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	"elanad/internal/sim"
	h "elanad/test/harness"
)

// prometheus is the URL of a running one.
type prometheus string

func startPrometheus(t *testing.T, config string, flags ...string) prometheus {
	address := h.FreeAddress(t)
	dir := t.TempDir()
	h.Start(t, exec.Command("prometheus", append(flags,
		"--config.file", h.Write(t, dir, "prometheus.yml", config),
		"--storage.tsdb.path", dir, "--web.listen-address", address)...))
	h.Eventually(t, "Prometheus", func() bool { return h.Get("http://"+address+"/-/ready") != "" })
	return prometheus("http://" + address)
}

// startBackfillable starts one that takes a month of back-dated samples.
func startBackfillable(t *testing.T) prometheus {
	return startPrometheus(t, "", "--web.enable-remote-write-receiver", "--enable-feature=native-histograms",
		"--storage.tsdb.min-block-duration=90d", "--storage.tsdb.max-block-duration=90d",
		"--storage.tsdb.retention.time=1y")
}

// startNative starts one that scrapes native histograms, which Prometheus 3 turns on in its configuration.
func startNative(t *testing.T, config string) prometheus {
	stdout, stderr, _ := h.Run(t, exec.Command("prometheus", "--version"))
	if strings.Contains(stdout+stderr, "version 3.") {
		return startPrometheus(t, strings.Replace(config, "global: {", "global: {scrape_native_histograms: true, ", 1))
	}
	return startPrometheus(t, config, "--enable-feature=native-histograms")
}

func scraping(d *h.Daemon) string {
	return fmt.Sprintf("global: {scrape_interval: 1s, evaluation_interval: 1s}\n"+
		"scrape_configs: [{job_name: elanad, static_configs: [{targets: [%q]}]}]\n",
		strings.TrimPrefix(d.URL, "http://"))
}

// sample is a time and a value, as the query API writes them.
type sample struct{ at, value float64 }

func (s *sample) UnmarshalJSON(text []byte) (err error) {
	var pair [2]json.RawMessage
	if err := json.Unmarshal(text, &pair); err != nil {
		return err
	}
	s.at, _ = strconv.ParseFloat(string(pair[0]), 64)
	s.value, err = strconv.ParseFloat(strings.Trim(string(pair[1]), `"`), 64)
	return err
}

type series struct {
	Metric    map[string]string
	Value     *sample
	Values    []sample
	Histogram json.RawMessage
}

func (p prometheus) ask(t *testing.T, route string, form url.Values) []series {
	t.Helper()
	reply, err := http.PostForm(string(p)+"/api/v1/"+route, form)
	h.Must(t, err)
	defer func() { _ = reply.Body.Close() }()
	var answer struct {
		Error string
		Data  struct{ Result []series }
	}
	h.Must(t, json.NewDecoder(reply.Body).Decode(&answer))
	if answer.Error != "" {
		t.Fatalf("%s\n%s", form.Get("query"), answer.Error)
	}
	return answer.Data.Result
}

func unix(t time.Time) string { return fmt.Sprint(t.Unix()) }

func (p prometheus) at(t *testing.T, at time.Time, expr string) []series {
	t.Helper()
	return p.ask(t, "query", url.Values{"query": {expr}, "time": {unix(at)}})
}

func (p prometheus) between(t *testing.T, from, to time.Time, step time.Duration, expr string) []series {
	t.Helper()
	return p.ask(t, "query_range", url.Values{
		"query": {expr}, "start": {unix(from)}, "end": {unix(to)}, "step": {fmt.Sprint(step.Seconds())},
	})
}

func quantileFromPrometheus(t *testing.T, server string) {
	d := h.StartDaemon(t, h.Elanad("run", "--url", server, "--interval", "2s", "--output-tokens", "16"))
	for histogram, p := range map[string]prometheus{
		"elana_ttft_seconds":        startNative(t, scraping(d)),
		"elana_ttft_seconds_bucket": startPrometheus(t, scraping(d)),
	} {
		h.Eventually(t, "a median of "+histogram+" near the daemon's own mean", func() bool {
			median := "histogram_quantile(0.5, " + histogram + `{model="tiny", load="idle"})`
			found := p.ask(t, "query", url.Values{"query": {median}})
			page := h.Get(d.URL + "/metrics")
			count := h.Sum(page, "elana_ttft_seconds_count")
			mean := h.Sum(page, "elana_ttft_seconds_sum") / count
			return count >= 3 && len(found) == 1 && found[0].Value.value > mean/2 && found[0].Value.value < mean*2
		})
	}
	lint := exec.Command("promtool", "check", "metrics")
	lint.Stdin = strings.NewReader(h.Get(d.URL + "/metrics"))
	h.Output(t, lint)
}

func TestASlowServerPages(t *testing.T) {
	model := sim.NewServer(sim.Behaviour{}, nil)
	server := httptest.NewServer(model)
	t.Cleanup(server.Close)
	d := h.StartDaemon(t, h.Elanad("run", "--url", server.URL, "--name", "chat",
		"--interval", "800ms", "--output-tokens", "2", "--slo-ttft", "400ms"))
	alertmanager := h.FreeAddress(t)
	dir := t.TempDir()
	h.Start(t, exec.Command("prometheus-alertmanager", "--cluster.listen-address=",
		"--web.listen-address", alertmanager, "--storage.path", dir,
		"--config.file", h.Write(t, dir, "alertmanager.yml", "route: {receiver: none}\nreceivers: [{name: none}]")))
	alerting := fmt.Sprintf("rule_files: [%q]\nalerting: {alertmanagers: [{static_configs: [{targets: [%q]}]}]}",
		rules, alertmanager)
	p := startPrometheus(t, scraping(d)+alerting)
	received := func() string { return h.Get("http://" + alertmanager + "/api/v2/alerts") }

	h.Eventually(t, "the rules to see a healthy server", func() bool {
		healthy := p.ask(t, "query", url.Values{"query": {`probe:elana_slo_violations:ratio2m{slo="ttft"} < 0.5`}})
		return len(healthy) > 0 && received() != ""
	})
	if strings.Contains(received(), "Elana") {
		t.Fatalf("a healthy server paged: %s", received())
	}
	model.Set(sim.Behaviour{Prefill: 500 * time.Millisecond})
	h.Eventually(t, "the page", func() bool { return strings.Contains(received(), "missed the TTFT SLO") })
	h.Contains(t, received(), `"alertname":"ElanaSLOBurn"`, `"severity":"critical"`, `"probe":"chat"`,
		`"slo":"ttft"`, `"runbook_url":"http://`)
	h.Eventually(t, "the cause", func() bool { return strings.Contains(received(), "The commonest cause is ") })
	if strings.Count(received(), `"severity":"critical"`) != 1 {
		t.Errorf("want one page: %s", received())
	}
}
