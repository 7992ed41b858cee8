package probe

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
)

const maxKeyBytes = 16 << 10

// Key says where an API key is kept, and optionally in which header it is sent.
type Key struct{ File, Env, Header string }

// Read fetches the key anew, so that a rotated one is used at once. It returns "" if none is configured.
// Errors name neither the path nor the variable, since a key pasted in their place would show.
func (k Key) Read() (string, error) {
	var key, source string
	switch {
	case k.File != "":
		source = "the API key file"
		content, err := readSmallFile(k.File, maxKeyBytes)
		if pathError, ok := errors.AsType[*fs.PathError](err); ok {
			err = pathError.Err
		}
		if err != nil {
			return "", fmt.Errorf("cannot read %s: %w", source, err)
		}
		key = strings.TrimPrefix(content, "\ufeff")
	case k.Env != "":
		key = os.Getenv(k.Env)
		source = "the variable that api_key_env names"
	default:
		return "", nil
	}
	key = strings.TrimSpace(key)
	switch {
	case key == "":
		return "", errors.New(source + " is empty")
	case strings.ContainsFunc(key, func(r rune) bool { return r <= ' ' || r > '~' }):
		return "", errors.New(source + " must hold the key alone, in ASCII, on one line")
	}
	return key, nil
}

func readSmallFile(path string, limit int64) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer func() { _ = file.Close() }()
	content, err := io.ReadAll(io.LimitReader(file, limit+1))
	if int64(len(content)) > limit {
		return "", fmt.Errorf("it is over the limit of %d KiB", limit>>10)
	}
	return string(content), err
}
