package runfile

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"elanad/internal/textfile"
)

const maxFileBytes = 1 << 30

// CheckWritable fails if a file could not be saved at the path, so that no run is made in vain.
func CheckWritable(path string) error {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file", path)
	}
	temporary, err := createBeside(path)
	if err != nil {
		return err
	}
	return errors.Join(temporary.Close(), os.Remove(temporary.Name()))
}

func createBeside(path string) (*os.File, error) {
	file, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*")
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, fmt.Errorf("cannot write %s: %w", path, cause.Err)
	}
	return file, err
}

// WriteFile replaces the file at once, or not at all.
func WriteFile(path string, write func(io.Writer) error) error {
	temporary, err := createBeside(path)
	if err != nil {
		return err
	}
	mode := fs.FileMode(0o644)
	if old, err := os.Stat(path); err == nil {
		mode = old.Mode().Perm()
	}
	err = errors.Join(write(temporary), temporary.Chmod(mode), temporary.Sync(), temporary.Close())
	if err == nil {
		err = os.Rename(temporary.Name(), path)
	}
	if err != nil {
		_ = os.Remove(temporary.Name())
	}
	return err
}

// Encode writes the run as JSON.
func (r *Run) Encode(w io.Writer) error { return json.NewEncoder(w).Encode(r) }

// Read opens a run that was saved by this or an earlier version.
func Read(path string) (*Run, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	tooLarge := fmt.Errorf("%s is over the limit of %d GiB", path, maxFileBytes>>30)
	if info, err := file.Stat(); err == nil && info.Size() > maxFileBytes {
		return nil, tooLarge
	}
	// The decoder stops at the first byte that is not JSON, so a huge file of another kind is not read.
	var text json.RawMessage
	limited := &io.LimitedReader{R: textfile.NewReader(file), N: maxFileBytes}
	decoder := json.NewDecoder(limited)
	err = decoder.Decode(&text)
	switch {
	case errors.Is(err, io.EOF):
		return nil, fmt.Errorf("%s is empty", path)
	case limited.N == 0:
		return nil, tooLarge
	case errors.Is(err, io.ErrUnexpectedEOF):
		return nil, fmt.Errorf("%s is damaged: it is cut short", path)
	case err != nil:
		return nil, fmt.Errorf("%s is damaged, or is no saved run: %w", path, err)
	}
	run, err := decode(text)
	if err == nil && decoder.More() {
		err = errors.New("is damaged: there is more after the run")
	}
	if err != nil {
		return nil, fmt.Errorf("%s %w", path, err)
	}
	return run, nil
}

func decode(text []byte) (*Run, error) {
	var head struct {
		Schema int  `json:"schema"`
		Kind   Kind `json:"kind"`
	}
	_ = json.Unmarshal(text, &head) // what does not fit is left zero
	switch {
	case head.Schema > Schema:
		return nil, fmt.Errorf("has format version %d, and this elanad reads up to %d: upgrade it", head.Schema, Schema)
	case head.Schema < 1 || head.Kind != Profile && head.Kind != Sweep:
		return nil, errors.New("is not a run that profile or sweep saved with --out")
	}
	var run Run
	if err := json.Unmarshal(text, &run); err != nil {
		return nil, fmt.Errorf("is damaged: %w", err)
	}
	if run.Kind == Profile && len(run.Rows) == 0 || run.Kind == Sweep && len(run.Levels) == 0 {
		return nil, errors.New("is damaged: it holds no results")
	}
	for name, sample := range run.Samples() {
		if n := len(sample.Requests); n > 0 && n != sample.Sent {
			return nil, fmt.Errorf("is damaged: %s holds %d of its %d requests", name, n, sample.Sent)
		}
	}
	return &run, nil
}
