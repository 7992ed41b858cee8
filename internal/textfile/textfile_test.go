package textfile

import (
	"errors"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/text/encoding/unicode"

	"elanad/test/harness"
)

func TestEveryByteOrderMarkGivesTheSameText(t *testing.T) {
	little, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("é\n")
	big, _ := unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String("é\n")
	for _, saved := range []string{"é\n", "\ufeffé\n", little, big} {
		if text, err := Reread(harness.Write(t, t.TempDir(), "file", saved), 99); err != nil || string(text) != "é\n" {
			t.Errorf("%q: %q, %v", saved, text, err)
		}
	}
}

func TestAPipeIsNotReread(t *testing.T) {
	pipe := filepath.Join(t.TempDir(), "pipe")
	harness.Must(t, syscall.Mkfifo(pipe, 0o600))
	if _, err := Reread(pipe, 99); !errors.Is(err, ErrNotRegular) {
		t.Errorf("got %v", err)
	}
}

func TestAHungMountIsWaitedForOnceAndReadWhenItIsBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var reads atomic.Int64
		back := make(chan struct{})
		read := func() ([]byte, error) {
			reads.Add(1)
			<-back
			return []byte("text"), nil
		}
		began := time.Now()
		for range 100 {
			if _, err := within("hung", read); !errors.Is(err, ErrHangs) {
				t.Fatalf("got %v", err)
			}
		}
		if reads.Load() != 1 || time.Since(began) != patience {
			t.Errorf("%d reads in %v", reads.Load(), time.Since(began))
		}
		close(back)
		synctest.Wait()
		if text, err := within("hung", read); string(text) != "text" {
			t.Errorf("got %q, %v", text, err)
		}
	})
}
