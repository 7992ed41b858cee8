package measure

import (
	"encoding/json"
	"testing"
	"time"
)

func TestARecordsJSONHasItsComputedFiguresAndNoneOfItsEvidence(t *testing.T) {
	record := &Record{
		Result: Result{
			Outcome: OK, Load: Idle, Started: time.Unix(0, 0).UTC(), Latency: Latency{TTFT: new(0.5)},
		},
		ServerTimings: ServerTimings{Decode: 0.25},
		Before:        &Activity{Running: 1},
	}
	const result = `{"started":"1970-01-01T00:00:00Z","result":"ok","load":"idle","ttft_seconds":0.5`
	for connect, want := range map[time.Duration]string{
		0:                     result + "}",
		25 * time.Microsecond: result + `,"connect_seconds":0.000025}`,
	} {
		record.Setup.Connect = connect
		if got, err := json.Marshal(record); err != nil || string(got) != want {
			t.Errorf("%v\n got %s\nwant %s", err, got, want)
		}
	}
}

func TestAnEmptyRecordHasNoFigure(t *testing.T) {
	for _, figure := range Figures {
		if value := figure.Of(&Record{}); value != nil {
			t.Errorf("%s is %v, and should be unknown", figure.Name, *value)
		}
	}
}
