package bench

import (
	"fmt"
	"math"
	"runtime"

	"elanad/internal/measure"
	"elanad/internal/runfile"
)

// requestLog keeps a level's requests while it runs. They are small and hold no pointer,
// so that the garbage collector has no more to do at the millionth than at the first.
type requestLog struct {
	pages [][]logged
	count int
	// endings has each way in which a request ended once, and known finds it.
	endings []ending
	known   map[string]int32
}

// logged has NaN for a time that is unknown.
type logged struct {
	start, late, ttft, tpot, ttlt, firstAnswer float64
	prompt, cached, output, ending             int32
}

type ending struct {
	outcome     measure.Outcome
	text        string
	overContext bool
	notes       []measure.Note
}

const pageSize = 1024

func packed(seconds *float64) float64 {
	if seconds == nil {
		return math.NaN()
	}
	return *seconds
}

func unpacked(seconds float64) *float64 {
	if math.IsNaN(seconds) {
		return nil
	}
	return &seconds
}

func (l *requestLog) add(r *measure.Record, start, late float64) {
	if l.count%pageSize == 0 {
		l.pages = append(l.pages, make([]logged, 0, pageSize))
	}
	tokens := func(n int) int32 { return int32(min(n, math.MaxInt32)) }
	page := &l.pages[len(l.pages)-1]
	*page = append(*page, logged{
		start: start, late: late,
		ttft: packed(r.TTFT), tpot: packed(r.TPOT), ttlt: packed(r.TTLT), firstAnswer: packed(r.FirstAnswer),
		prompt: tokens(r.PromptTokens), cached: tokens(r.CachedTokens), output: tokens(r.OutputTokens),
		ending: l.endingOf(r),
	})
	l.count++
}

func (l *requestLog) endingOf(r *measure.Record) int32 {
	key := ""
	if r.Outcome != measure.OK || r.Notes != nil {
		key = fmt.Sprint(r.Outcome, r.OverContext, r.Notes, r.Error)
	}
	at, seen := l.known[key]
	if !seen {
		if l.known == nil {
			l.known = map[string]int32{}
		}
		at = int32(len(l.endings))
		l.known[key] = at
		l.endings = append(l.endings, ending{r.Outcome, r.Error, r.OverContext, r.Notes})
	}
	return at
}

// drain gives the requests as they are saved, and empties the log.
func (l *requestLog) drain() []runfile.Request {
	const worthCollecting = 100_000
	requests := make([]runfile.Request, 0, l.count)
	for _, page := range l.pages {
		for _, r := range page {
			end := &l.endings[r.ending]
			requests = append(requests, runfile.Request{
				StartSeconds: r.start, LateSeconds: r.late,
				Outcome: end.outcome, Error: end.text, OverContext: end.overContext, Notes: end.notes,
				PromptTokens: int(r.prompt), CachedTokens: int(r.cached), OutputTokens: int(r.output),
				Latency: measure.Latency{
					TTFT: unpacked(r.ttft), TPOT: unpacked(r.tpot), TTLT: unpacked(r.ttlt),
					FirstAnswer: unpacked(r.firstAnswer),
				},
			})
		}
	}
	*l = requestLog{}
	if len(requests) >= worthCollecting {
		runtime.GC() // or the heap may grow to twice the size of both forms together
	}
	return requests
}
