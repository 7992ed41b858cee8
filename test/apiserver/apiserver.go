// Package apiserver stands in for the part of Kubernetes' API server that lists and watches pods. It is an
// http.RoundTripper with no socket, so it runs on synctest's clock.
// An end-to-end test holds its answers to the real one's.
package apiserver

import (
	"fmt"
	"net/url"
	"slices"
	"sync"
	"time"
)

// Pod is a pod as a test describes it. App is its one label.
type Pod struct {
	Namespace, Name, App, Node, IP string
	Ready                          bool
	// Terminating is a pod that is deleted but still there.
	Terminating bool
}

// Request is a request that was made, whether or not it was answered.
type Request struct {
	At    time.Time
	Path  string
	Query url.Values
}

// IsWatch tells a watch from a list.
func (r Request) IsWatch() bool { return r.Query.Get("watch") == "true" }

// change is one write to the store. Its resource version is its place in the history, from firstVersion.
type change struct {
	uid string
	// before is nil for a pod that is created, and after for one that is removed.
	before, after *Pod
}

// firstVersion is that of the empty store. Version 0 has another meaning in the API.
const firstVersion = 1

// Server holds pods and their history.
type Server struct {
	// Before, if set, is called before each request is answered. It may change the server.
	Before func(Request)

	mu        sync.Mutex
	history   []change
	compacted int
	forbidden []string
	down      bool
	requests  []Request
	// changed is closed and replaced at each write, and cut when the server goes down.
	changed, cut chan struct{}
}

// New returns a running server with no pods.
func New() *Server {
	return &Server{changed: make(chan struct{}), cut: make(chan struct{})}
}

// Put creates a pod, or updates the one of that name.
func (s *Server) Put(pod Pod) {
	s.mu.Lock()
	defer s.mu.Unlock()
	last, exists := s.podsAt(s.version())[pod.key()]
	if !exists {
		last.uid = fmt.Sprint("uid-", s.version())
	}
	s.write(change{uid: last.uid, before: last.after, after: &pod})
}

// Delete removes a pod with no grace period. Even so, it is first marked as terminating.
func (s *Server) Delete(pod Pod) {
	s.mu.Lock()
	defer s.mu.Unlock()
	last := s.podsAt(s.version())[pod.key()]
	marked := *last.after
	marked.Terminating = true
	s.write(change{uid: last.uid, before: last.after, after: &marked})
	s.write(change{uid: last.uid, before: &marked})
}

// Compact forgets the history, so that a watch or a list cannot go on from an earlier version.
func (s *Server) Compact() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.compacted = s.version()
}

// Forbid refuses new requests for these namespaces, and for no others.
func (s *Server) Forbid(namespaces ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.forbidden = namespaces
}

// Stop cuts every watch, and refuses connections until Start.
func (s *Server) Stop() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.down = true
	close(s.cut)
	s.cut = make(chan struct{})
}

// Start undoes Stop.
func (s *Server) Start() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.down = false
}

// Requests lists the requests so far.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

func (p Pod) key() string { return p.Namespace + "/" + p.Name }

func (s *Server) version() int { return firstVersion + len(s.history) }

func (s *Server) write(c change) {
	s.history = append(s.history, c)
	close(s.changed)
	s.changed = make(chan struct{})
}

// podsAt is each pod's last change up to a version.
func (s *Server) podsAt(version int) map[string]change {
	pods := map[string]change{}
	for _, c := range s.history[:version-firstVersion] {
		if c.after == nil {
			delete(pods, c.before.key())
		} else {
			pods[c.after.key()] = c
		}
	}
	return pods
}
