// Command generate writes the Grafana dashboards into the folders that its arguments name.
package main

import (
	"encoding/json"
	"log"
	"os"
	"path/filepath"
)

var boards = []board{latency, energy, drift}

func main() {
	for _, b := range boards {
		text, err := b.json()
		for _, dir := range os.Args[1:] {
			if err == nil {
				err = os.WriteFile(filepath.Join(dir, b.name+".json"), text, 0o644) //nolint:gosec // They are public files.
			}
		}
		if err != nil {
			log.Fatal(err)
		}
	}
}

func (b board) json() ([]byte, error) {
	built, err := b.builder().Build()
	if err != nil {
		return nil, err
	}
	text, err := json.MarshalIndent(built, "", "  ")
	return append(text, '\n'), err
}
