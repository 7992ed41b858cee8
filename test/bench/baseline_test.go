//go:build bench && linux

package bench

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"log"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	h "elanad/test/harness"
)

// TestMain also lets this program be the baseline client, or a process that keeps a core busy.
func TestMain(m *testing.M) {
	role, job, _ := strings.Cut(os.Getenv("BENCH_ROLE"), " ")
	switch role {
	case "busy":
		for until := time.Now().Add(3 * time.Minute); time.Now().Before(until); {
			continue
		}
	case "baseline":
		var url string
		var workers, requests, tokens int
		_, _ = fmt.Sscan(job, &url, &workers, &requests, &tokens)
		baseline(url, workers, requests, tokens)
	default:
		h.Main(m)
	}
}

// as runs this program in one of those roles.
func as(role string) *exec.Cmd {
	cmd := exec.Command(os.Args[0])
	cmd.Env = append(os.Environ(), "BENCH_ROLE="+role)
	return cmd
}

// baseline is the usual way to write such a client: net/http with kept connections, a scanner, encoding/json
// and time.Now.
func baseline(url string, workers, requests, tokens int) {
	client := http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: workers}}
	body := fmt.Sprintf(`{"model":"m","stream":true,"max_tokens":%d,"messages":[{"role":"user","content":%q}],`+
		`"stream_options":{"include_usage":true,"continuous_usage_stats":true}}`, tokens, strings.Repeat("word ", 50))
	var running sync.WaitGroup
	for range workers {
		running.Go(func() {
			for range requests {
				timeReply(&client, url, body)
			}
		})
	}
	running.Wait()
}

func timeReply(client *http.Client, url, body string) {
	sent := time.Now()
	reply, err := client.Post(url+"/v1/chat/completions", "application/json", strings.NewReader(body))
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = reply.Body.Close() }()
	var arrivals []float64
	scanner := bufio.NewScanner(reply.Body)
	for scanner.Scan() {
		elapsed := time.Since(sent).Seconds()
		if hasToken(scanner.Bytes()) {
			arrivals = append(arrivals, elapsed)
		}
	}
	fmt.Printf(`{"ttft_seconds":%g,"ttlt_seconds":%g}`+"\n", arrivals[0], arrivals[len(arrivals)-1])
}

func hasToken(line []byte) bool {
	data, found := bytes.CutPrefix(line, []byte("data: "))
	if !found {
		return false
	}
	var event struct {
		Choices []struct{ Delta struct{ Content string } }
	}
	err := json.Unmarshal(data, &event)
	return err == nil && len(event.Choices) > 0 && event.Choices[0].Delta.Content != ""
}
