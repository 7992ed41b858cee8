//go:build peers && linux

package peers

import (
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"elanad/test/bench/paced"
)

const ms = time.Millisecond

// level is a load, and the pace of the server under it.
type level struct {
	load
	prefill, step time.Duration
}

// One stream has short replies, or a p99 would take minutes.
var levels = []level{
	{load{streams: 1, rounds: 212, outputTokens: 10}, 10 * ms, 5 * ms},
	{load{streams: 64, rounds: 9, outputTokens: 50}, 50 * ms, 20 * ms},
	{load{streams: 500, rounds: 9, outputTokens: 50}, 50 * ms, 20 * ms},
}

// trial is one tool at one level.
type trial struct {
	*meter
	title string
	// The errors are in seconds, and of the window's requests.
	ttftErrors, tpotErrors []float64
	tokensPerSecond        float64
	secondsToFullLoad      float64
}

// figure is a row of a level's table.
type figure struct {
	name           string
	of             func(*trial) float64
	higherIsBetter bool
}

var figures = []figure{
	{name: "TTFT error, median (µs)", of: func(r *trial) float64 { return 1e6 * paced.Quantile(r.ttftErrors, 0.5) }},
	{name: "TTFT error, p99 (µs)", of: func(r *trial) float64 { return 1e6 * paced.Quantile(r.ttftErrors, 0.99) }},
	{name: "TPOT error, median (µs)", of: func(r *trial) float64 { return 1e6 * paced.Quantile(r.tpotErrors, 0.5) }},
	{name: "TPOT error, p99 (µs)", of: func(r *trial) float64 { return 1e6 * paced.Quantile(r.tpotErrors, 0.99) }},
	{name: "rate (tokens/s)", of: func(r *trial) float64 { return r.tokensPerSecond }, higherIsBetter: true},
	{name: "CPU a chunk (µs)", of: func(r *trial) float64 {
		return 1e6 * (r.closed.cpu - r.opened.cpu).Seconds() / float64(r.closed.chunks-r.opened.chunks)
	}},
	{name: "CPU to start (s)", of: func(r *trial) float64 { return r.first.cpu.Seconds() }},
	{name: "time to first request (s)", of: func(r *trial) float64 { return r.first.at.Sub(r.launched).Seconds() }},
	{name: "time to full load (s)", of: func(r *trial) float64 { return r.secondsToFullLoad }},
	{name: "peak memory (MB)", of: func(r *trial) float64 { return float64(r.peakBytes) / 1e6 }},
}

// TestPaced holds each tool's record of each request against the server's own.
func TestPaced(t *testing.T) {
	for _, l := range levels {
		l.promptTokens = 64
		l.replyTime = l.prefill + time.Duration(l.outputTokens-1)*l.step
		l.staggered = true
		t.Run(fmt.Sprint("streams=", l.streams), func(t *testing.T) {
			var trials []*trial
			for _, tool := range tools {
				t.Run(tool.name, func(t *testing.T) { trials = append(trials, try(t, tool, l)) })
			}
			printTrials(l, trials)
		})
	}
}

func try(t *testing.T, tool tool, l level) *trial {
	server := &paced.Server{Prefill: l.prefill, Step: l.step, Numbered: true}
	r := &trial{meter: newMeter(server, l.load), title: tool.title(t)}
	server.Start(t)
	l.url = server.URL
	saved := tool.read(t, r.run(t, tool.command(t, l.load)))
	saved.check(t, l.load)
	if saved.failed > 0 {
		t.Fatalf("%d requests failed", saved.failed)
	}

	replies := server.Replies(l.outputTokens)
	r.compare(t, saved.requests, replies)
	r.tokensPerSecond = rate(replies, r.opened.at, r.closed.at)
	r.secondsToFullLoad = timeToFullLoad(replies, l.streams, r.launched)
	return r
}

// compare wants the tool to have a record of every request in the window.
func (r *trial) compare(t *testing.T, requests []request, replies []paced.Reply) {
	records := map[int]request{}
	for _, request := range requests {
		records[request.number] = request
	}
	judged := 0
	for _, reply := range replies {
		if !r.inWindow(reply) {
			continue
		}
		judged++
		record, found := records[reply.Number]
		if !found {
			t.Fatalf("it has no record of request %d", reply.Number)
		}
		if record.ttft > 0 {
			r.ttftErrors = append(r.ttftErrors, math.Abs(record.ttft-reply.TTFT))
		}
		if record.tpot > 0 {
			r.tpotErrors = append(r.tpotErrors, math.Abs(record.tpot-reply.TPOT()))
		}
	}
	t.Logf("of %d requests, %d have a TTFT and %d a TPOT", judged, len(r.ttftErrors), len(r.tpotErrors))
}

// rate is the tokens a second that the server sent between two times. A reply counts by its part that lies inside.
func rate(replies []paced.Reply, from, to time.Time) float64 {
	length := to.Sub(from).Seconds()
	tokens := 0.0
	for _, r := range replies {
		start := r.Arrived.Sub(from).Seconds()
		inside := max(0, min(start+r.TTLT, length)-max(start, 0))
		tokens += float64(r.OutputTokens) * inside / r.TTLT
	}
	return tokens / length
}

// timeToFullLoad is the seconds until the server first had nine tenths of the streams under way.
func timeToFullLoad(replies []paced.Reply, streams int, launched time.Time) float64 {
	slices.SortFunc(replies, func(a, b paced.Reply) int { return a.Arrived.Compare(b.Arrived) })
	var ends []float64
	for _, r := range replies {
		now := r.Arrived.Sub(launched).Seconds()
		ends = slices.DeleteFunc(ends, func(end float64) bool { return end < now })
		ends = append(ends, now+r.TTLT)
		if 10*len(ends) >= 9*streams {
			return now
		}
	}
	return absent
}

func printTrials(l level, trials []*trial) {
	if len(trials) == 0 {
		return
	}
	most := float64(l.streams*l.outputTokens) / l.replyTime.Seconds()
	fmt.Printf("\nAt a concurrency of %d, the server's pace allows %s tokens a second:\n", l.streams, number(most))
	headings := []string{""}
	for _, r := range trials {
		headings = append(headings, r.title)
	}
	out := newTable(append(headings, "elanad over the best peer")...)
	for _, f := range figures {
		out.row(f.cells(trials)...)
	}
	fmt.Println(out)
}

// cells has the best value in bold.
func (f figure) cells(trials []*trial) []string {
	own := absent
	var values, peers []float64
	for _, r := range trials {
		value := f.of(r)
		values = append(values, value)
		if r.title == elanad.name {
			own = value
		} else {
			peers = append(peers, value)
		}
	}
	cells := []string{f.name}
	for _, value := range values {
		cell := number(value)
		if cell != "" && cell == number(f.best(values)) {
			cell = "**" + cell + "**"
		}
		cells = append(cells, cell)
	}
	return append(cells, number(own/f.best(peers)))
}

func (f figure) best(values []float64) float64 {
	known := slices.DeleteFunc(slices.Clone(values), math.IsNaN)
	if f.higherIsBetter {
		return paced.Quantile(known, 1)
	}
	return paced.Quantile(known, 0)
}
