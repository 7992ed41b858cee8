package probe

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"elanad/internal/textfile"
)

var gpuID = regexp.MustCompile(`\b(GPU|MIG)-[0-9A-Za-z-]{8,}(::\d+)?`)

// readGPUsFile finds the UUIDs in a file, such as the output of "nvidia-smi -L". A # starts a comment.
func readGPUsFile(path string) ([]string, error) {
	content, err := textfile.Reread(path, 64<<10)
	if err != nil {
		return nil, fmt.Errorf("gpus_file: %w", err)
	}
	var ids []string
	for line := range strings.Lines(string(content)) {
		line, _, _ = strings.Cut(line, "#")
		ids = append(ids, gpuID.FindAllString(line, -1)...)
	}
	if len(ids) == 0 {
		return nil, errors.New("gpus_file names no GPU by its UUID")
	}
	return ids, nil
}
