package kube

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"math/rand/v2"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"sync"
	"time"

	"elanad/internal/wait"
)

const (
	watchLength             = 5 * time.Minute
	listLimit               = 30 * time.Second
	leastPause, longestWait = 500 * time.Millisecond, 10 * time.Second
)

var errExpired = errors.New("the watch is too far behind")

// podObject is the little of a pod that is read.
type podObject struct {
	Metadata struct {
		Namespace, Name, UID, ResourceVersion string
		DeletionTimestamp                     string
	}
	Spec struct{ NodeName string }
	// In an error event the object is a Status, whose "status" is a string.
	Status  json.RawMessage
	Code    int
	Message string
}

type podCondition struct{ Type, Status string }

// ready reports false for a pod that is being deleted, though it may show Ready for some time yet.
func (o *podObject) ready(nodeName string) (Pod, bool) {
	var status struct {
		PodIP      string
		Conditions []podCondition
	}
	_ = json.Unmarshal(o.Status, &status) // then it has no address
	ip, err := netip.ParseAddr(status.PodIP)
	pod := Pod{o.Metadata.Namespace, o.Metadata.Name, o.Metadata.UID, ip, nodeName != "" && o.Spec.NodeName == nodeName}
	return pod, err == nil && o.Metadata.DeletionTimestamp == "" && slices.Contains(status.Conditions, podCondition{"Ready", "True"})
}

// Follow calls update with the Ready pods whenever they change, until the context ends. Calls never overlap.
// While the API server is away, update gets the last list and the trouble.
func (c *Cluster) Follow(ctx context.Context, q Query, update func(pods []Pod, trouble error)) {
	namespaces := slices.Compact(slices.Sorted(slices.Values(q.Namespaces)))
	if len(namespaces) == 0 {
		namespaces = []string{""}
	}
	var mu sync.Mutex
	lists, troubles := make([][]Pod, len(namespaces)), make([]error, len(namespaces))
	var watchers sync.WaitGroup
	for i, namespace := range namespaces {
		w := &watcher{cluster: c, query: q, namespace: namespace}
		w.publish = func(trouble error) {
			mu.Lock()
			defer mu.Unlock()
			lists[i], troubles[i] = slices.Collect(maps.Values(w.pods)), trouble
			update(slices.Concat(lists...), cmp.Or(troubles...))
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
	publish   func(trouble error)

	pods    map[string]Pod // by UID
	version string
}

func (w *watcher) run(ctx context.Context) {
	for pause := leastPause; ; {
		began := time.Now()
		var err error
		if w.version == "" {
			err = w.list(ctx)
		}
		if err == nil {
			err = w.watch(ctx)
		}
		if ctx.Err() != nil {
			return
		}
		if err != nil {
			if w.version = ""; !errors.Is(err, errExpired) {
				w.publish(err)
			}
		}
		if pause = min(2*pause, longestWait); time.Since(began) > longestWait {
			pause = leastPause
		}
		if !wait.For(ctx, pause/2+rand.N(pause/2)) { // so that a fleet does not return all at once
			return
		}
	}
}

func (w *watcher) list(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, listLimit)
	defer cancel()
	pods := map[string]Pod{}
	for next := ""; ; {
		body, err := w.get(ctx, url.Values{"limit": {"250"}, "continue": {next}})
		if err != nil {
			return err
		}
		var page struct {
			Metadata struct{ ResourceVersion, Continue string }
			Items    []podObject
		}
		if err := errors.Join(json.NewDecoder(body).Decode(&page), body.Close()); err != nil {
			return err
		}
		for i := range page.Items {
			if pod, ready := page.Items[i].ready(w.cluster.NodeName); ready {
				pods[pod.UID] = pod
			}
		}
		if next = page.Metadata.Continue; next == "" {
			w.pods, w.version = pods, page.Metadata.ResourceVersion
			return nil
		}
	}
}

// watch returns nil when the server ends the watch in good order.
func (w *watcher) watch(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, watchLength+listLimit)
	defer cancel()
	body, err := w.get(ctx, url.Values{
		"watch": {"true"}, "resourceVersion": {w.version}, "allowWatchBookmarks": {"true"},
		"timeoutSeconds": {strconv.Itoa(int(watchLength.Seconds()))},
	})
	if err != nil {
		return err
	}
	defer func() { _ = body.Close() }()
	w.publish(nil)
	for events := json.NewDecoder(body); ; {
		var event struct {
			Type   string
			Object podObject
		}
		switch err := events.Decode(&event); {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case event.Type == "ERROR":
			return refusal(event.Object.Code, event.Object.Message)
		}
		w.version = event.Object.Metadata.ResourceVersion
		pod, ready := event.Object.ready(w.cluster.NodeName)
		ready = ready && event.Type != "DELETED"
		if known, had := w.pods[pod.UID]; ready && known != pod {
			w.pods[pod.UID] = pod
			w.publish(nil)
		} else if !ready && had {
			delete(w.pods, pod.UID)
			w.publish(nil)
		}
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
