package kube

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"math/rand/v2"
	"net/url"
	"slices"
	"strconv"
	"sync"
	"time"

	"elanad/internal/wait"
)

const (
	watchTimeout   = 5 * time.Minute
	requestTimeout = 30 * time.Second
	minBackoff     = 500 * time.Millisecond
	maxBackoff     = 10 * time.Second
)

var errExpired = errors.New("the watch is too far behind")

// Follow calls update with the Ready pods whenever they change, until the context ends. Calls never overlap.
// While the API server is away, update gets the last list and the error.
func (c *Cluster) Follow(ctx context.Context, q Query, update func(pods []Pod, err error)) {
	namespaces := slices.Compact(slices.Sorted(slices.Values(q.Namespaces)))
	if len(namespaces) == 0 {
		namespaces = []string{""}
	}
	var mu sync.Mutex
	lists := make([][]Pod, len(namespaces))
	errs := make([]error, len(namespaces))
	var watchers sync.WaitGroup
	for i, namespace := range namespaces {
		w := &watcher{cluster: c, query: q, namespace: namespace}
		w.publish = func(err error) {
			mu.Lock()
			defer mu.Unlock()
			lists[i] = slices.Collect(maps.Values(w.pods))
			errs[i] = err
			update(slices.Concat(lists...), cmp.Or(errs...))
		}
		watchers.Go(func() { w.run(ctx) })
	}
	watchers.Wait()
}

// watcher follows one namespace, or all.
type watcher struct {
	cluster   *Cluster
	query     Query
	namespace string
	publish   func(err error)

	pods            map[string]Pod // by UID
	resourceVersion string         // where the next watch starts; "" calls for a list
}

func (w *watcher) run(ctx context.Context) {
	backoff := minBackoff
	for {
		began := time.Now()
		err := w.listAndWatch(ctx)
		if ctx.Err() != nil {
			return
		}
		if err != nil {
			w.resourceVersion = ""
			if !errors.Is(err, errExpired) { // that is routine, and the next list mends it
				w.publish(err)
			}
		}
		backoff = min(2*backoff, maxBackoff)
		if time.Since(began) > maxBackoff {
			backoff = minBackoff
		}
		if !wait.For(ctx, backoff/2+rand.N(backoff/2)) { // so that a fleet does not return all at once
			return
		}
	}
}

func (w *watcher) listAndWatch(ctx context.Context) error {
	if w.resourceVersion == "" {
		if err := w.list(ctx); err != nil {
			return err
		}
	}
	return w.watch(ctx)
}

// list replaces the pods only once it has every page.
func (w *watcher) list(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	pods := map[string]Pod{}
	next := ""
	for {
		body, err := w.get(ctx, url.Values{"limit": {"250"}, "continue": {next}})
		if err != nil {
			return err
		}
		page, err := decode[podList](body)
		if err != nil {
			return err
		}
		for i := range page.Items {
			if pod, ready := page.Items[i].ready(w.cluster.NodeName); ready {
				pods[pod.UID] = pod
			}
		}
		next = page.Metadata.Continue
		if next == "" {
			w.pods = pods
			w.resourceVersion = page.Metadata.ResourceVersion
			return nil
		}
	}
}

// watch returns nil when the server ends the watch in good order.
func (w *watcher) watch(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, watchTimeout+requestTimeout)
	defer cancel()
	body, err := w.get(ctx, url.Values{
		"watch":               {"true"},
		"resourceVersion":     {w.resourceVersion},
		"allowWatchBookmarks": {"true"},
		"timeoutSeconds":      {strconv.Itoa(int(watchTimeout.Seconds()))},
	})
	if err != nil {
		return err
	}
	defer func() { _ = body.Close() }()
	w.publish(nil)
	events := json.NewDecoder(body)
	for {
		var event podEvent
		err := events.Decode(&event)
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case event.Type == "ERROR":
			return statusError(event.Object.Code, event.Object.Message)
		}
		w.apply(event)
	}
}

// apply publishes only if the event changes the Ready pods. A bookmark has a version and no pod.
func (w *watcher) apply(event podEvent) {
	w.resourceVersion = event.Object.Metadata.ResourceVersion
	pod, ready := event.Object.ready(w.cluster.NodeName)
	ready = ready && event.Type != "DELETED"
	old, known := w.pods[pod.UID]
	switch {
	case ready && pod != old:
		w.pods[pod.UID] = pod
		w.publish(nil)
	case !ready && known:
		delete(w.pods, pod.UID)
		w.publish(nil)
	}
}

func (w *watcher) get(ctx context.Context, query url.Values) (io.ReadCloser, error) {
	path := "api/v1/pods"
	if w.namespace != "" {
		path = "api/v1/namespaces/" + w.namespace + "/pods"
	}
	query.Set("labelSelector", w.query.Selector)
	if w.query.LocalOnly {
		query.Set("fieldSelector", "spec.nodeName="+w.cluster.NodeName)
	}
	return w.cluster.get(ctx, path, query)
}
