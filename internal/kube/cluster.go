// Package kube follows Kubernetes pods, and finds the GPUs that each was allotted.
package kube

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"net/url"
	"sync"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

// Query selects pods.
type Query struct {
	Namespaces []string // none means all
	Selector   string
	LocalOnly  bool
}

// Validate checks the selector.
func (q Query) Validate() error {
	if _, err := labels.Parse(q.Selector); err != nil {
		return fmt.Errorf("selector: %w", err)
	}
	return nil
}

// Pod is a Ready pod.
type Pod struct {
	Namespace, Name, UID string
	IP                   netip.Addr
	// Local says that it runs on elanad's own node.
	Local bool
}

// Cluster reaches the API server on first use. Set its fields before that.
type Cluster struct {
	// Kubeconfig is for running outside the cluster; without it the pod's service account is used.
	Kubeconfig string
	NodeName   string
	// PodResourcesSocket is the kubelet's; "" leaves pods' GPUs unknown.
	PodResourcesSocket string
	UserAgent          string

	mu     sync.Mutex
	client *http.Client
	server *url.URL
}

// Check reports what would keep the query from ever working. It sends nothing.
func (c *Cluster) Check(q Query) error {
	if q.LocalOnly && c.NodeName == "" {
		return errors.New("kubernetes: \"node: local\" needs this node's name, in --kube.node-name or NODE_NAME; or use \"node: all\"")
	}
	_, _, err := c.connect()
	return err
}

func (c *Cluster) connect() (*http.Client, *url.URL, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.client != nil {
		return c.client, c.server, nil
	}
	config, err := rest.InClusterConfig()
	if c.Kubeconfig != "" {
		config, err = clientcmd.BuildConfigFromFlags("", c.Kubeconfig)
	}
	if errors.Is(err, rest.ErrNotInCluster) {
		err = errors.New("this is no pod; outside a cluster, give --kube.config")
	}
	if err == nil {
		config.UserAgent = c.UserAgent
		c.server, _, err = rest.DefaultServerUrlFor(config)
	}
	if err == nil {
		c.client, err = rest.HTTPClientFor(config)
	}
	if err != nil {
		return nil, nil, fmt.Errorf("kubernetes: %w", err)
	}
	return c.client, c.server, nil
}

func (c *Cluster) get(ctx context.Context, path string, query url.Values) (io.ReadCloser, error) {
	client, server, err := c.connect()
	if err != nil {
		return nil, err
	}
	u := server.JoinPath(path)
	u.RawQuery = query.Encode()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, u.String(), nil)
	if err != nil {
		return nil, err
	}
	response, err := client.Do(request)
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		return nil, wrapped.Err
	} else if err != nil {
		return nil, err
	}
	if response.StatusCode == http.StatusOK {
		return response.Body, nil
	}
	defer func() { _ = response.Body.Close() }()
	var status podObject
	_ = json.NewDecoder(io.LimitReader(response.Body, 64<<10)).Decode(&status)
	return nil, refusal(response.StatusCode, status.Message)
}

func refusal(code int, message string) error {
	if code == http.StatusGone {
		return errExpired
	}
	return fmt.Errorf("the API server answered %d: %s", code, message)
}
