package engine

import (
	"encoding/json"
)

// Post sends a JSON body to one of the server's own routes, and returns the body of the reply.
// With no body, it sends a GET.
type Post func(path string, body []byte) ([]byte, error)

// get decodes the reply to a GET.
func get[Reply any](post Post, path string) (reply Reply, err error) {
	answer, err := post(path, nil)
	if err != nil {
		return reply, err
	}
	err = json.Unmarshal(answer, &reply)
	return reply, err
}
