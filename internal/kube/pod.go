package kube

import (
	"encoding/json"
	"net/netip"
	"slices"
)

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

// podList is one page of a list.
type podList struct {
	Metadata struct{ ResourceVersion, Continue string }
	Items    []podObject
}

// podEvent is one line of a watch.
type podEvent struct {
	Type   string
	Object podObject
}

// ready reports false for a pod that is being deleted, though it may show Ready for some time yet.
func (o *podObject) ready(nodeName string) (Pod, bool) {
	var status struct {
		PodIP      string
		Conditions []podCondition
	}
	_ = json.Unmarshal(o.Status, &status) // a status that does not parse has no address
	ip, err := netip.ParseAddr(status.PodIP)
	pod := Pod{
		Namespace: o.Metadata.Namespace,
		Name:      o.Metadata.Name,
		UID:       o.Metadata.UID,
		IP:        ip,
		Local:     nodeName != "" && o.Spec.NodeName == nodeName,
	}
	if err != nil || o.Metadata.DeletionTimestamp != "" {
		return pod, false
	}
	return pod, slices.Contains(status.Conditions, podCondition{"Ready", "True"})
}
