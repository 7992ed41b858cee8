package engine

import (
	"encoding/json"
)

// The routes that start and stop a server's profiler. Both take a POST.
const (
	StartProfilePath = "/start_profile"
	StopProfilePath  = "/stop_profile"
)

// Profiler is a server's own PyTorch profiler, which writes its trace on the server's disk.
type Profiler struct {
	// Advice says what to do about a server that lacks the routes.
	Advice string
	// start gives the body of the request to start, and the folder if the body sets it.
	start func(name string) (body []byte, folder string)
	// folder asks the server where it writes, and ownFolder says so in words if it does not tell.
	folder    func(Post) string
	ownFolder string
}

// Start takes a name for the trace, and returns the body of the request to start and where the trace will be.
func (p *Profiler) Start(post Post, name string) (body []byte, where string) {
	body, where = p.start(name)
	if where == "" {
		where = p.folder(post)
	}
	if where == "" {
		where = p.ownFolder
	}
	return body, where
}

// Disabled reports whether the server lists its routes, and the profiler's are not among them.
// Trying the route itself would not do: SGLang starts on a GET too.
func (p *Profiler) Disabled(post Post) bool {
	api, err := get[struct {
		Paths map[string]json.RawMessage `json:"paths"`
	}](post, "/openapi.json")
	return err == nil && api.Paths["/v1/models"] != nil && api.Paths[StartProfilePath] == nil
}
