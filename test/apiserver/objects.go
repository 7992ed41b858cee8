package apiserver

import "strconv"

// These are the API's objects, cut down to what a client of pods reads.

type metadata struct {
	Namespace         string `json:"namespace,omitempty"`
	Name              string `json:"name,omitempty"`
	UID               string `json:"uid,omitempty"`
	ResourceVersion   string `json:"resourceVersion,omitempty"`
	DeletionTimestamp string `json:"deletionTimestamp,omitempty"`
	Continue          string `json:"continue,omitempty"`
}

type condition struct {
	Type   string `json:"type"`
	Status string `json:"status"`
}

type podObject struct {
	Metadata metadata `json:"metadata"`
	Spec     struct {
		NodeName string `json:"nodeName,omitempty"`
	} `json:"spec"`
	Status struct {
		PodIP      string      `json:"podIP,omitempty"`
		Conditions []condition `json:"conditions,omitempty"`
	} `json:"status"`
}

type podList struct {
	Metadata metadata    `json:"metadata"`
	Items    []podObject `json:"items"`
}

type status struct {
	Status  string `json:"status"`
	Message string `json:"message"`
	Code    int    `json:"code"`
}

type event[T podObject | status] struct {
	Type   string `json:"type"`
	Object T      `json:"object"`
}

func failure(code int, message string) status {
	return status{Status: "Failure", Message: message, Code: code}
}

func bookmark(version int) event[podObject] {
	return event[podObject]{"BOOKMARK", podObject{Metadata: metadata{ResourceVersion: strconv.Itoa(version)}}}
}

func (p *Pod) object(uid string, version int) podObject {
	o := podObject{Metadata: metadata{
		Namespace:       p.Namespace,
		Name:            p.Name,
		UID:             uid,
		ResourceVersion: strconv.Itoa(version),
	}}
	if p.Terminating {
		o.Metadata.DeletionTimestamp = "2000-01-01T00:00:00Z"
	}
	o.Spec.NodeName = p.Node
	o.Status.PodIP = p.IP
	if p.Ready {
		o.Status.Conditions = []condition{{"Ready", "True"}}
	} else if p.IP != "" {
		o.Status.Conditions = []condition{{"Ready", "False"}}
	}
	return o
}
