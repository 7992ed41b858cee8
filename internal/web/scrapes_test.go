package web

import (
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"elanad/test/harness"
)

func TestStalledScrapersMakeRoomForANewOne(t *testing.T) {
	var stalled atomic.Int64
	server := httptest.NewServer(&scrapes{next: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		stalled.Add(1)
		defer stalled.Add(-1)
		var err error
		for err == nil {
			_, err = w.Write(make([]byte, 64<<10))
		}
	})})
	t.Cleanup(server.Close)
	for n := range 2 * maxScrapes {
		reply, err := http.Get(server.URL)
		harness.Must(t, err)
		t.Cleanup(func() { _ = reply.Body.Close() })
		harness.Eventually(t, "the oldest to leave", func() bool {
			return stalled.Load() == int64(min(n+1, maxScrapes))
		})
	}
}
