package kube

import (
	"encoding/json"
	"strings"
	"testing"

	"elanad/test/harness"
)

func TestSelectors(t *testing.T) {
	for selector, valid := range map[string]bool{
		"app=vllm": true, "app.kubernetes.io/name == vllm, tier in (a, b),!canary,gpu": true, "a!=": true,
		"app: vllm": false, "app=vllm,": false, "a=b c=d": false, "a in b": false,
	} {
		if err := (Query{Selector: selector}).Validate(); (err == nil) != valid {
			t.Errorf("%q: %v", selector, err)
		}
	}
}

func TestOnlyReadyPodsWithAnAddressCount(t *testing.T) {
	const pod = `{"metadata":{"name":"a"},"spec":{"nodeName":"here"},
		"status":{"podIP":"::1","conditions":[{"type":"Ready","status":"True"}]}}`
	for text, want := range map[string]bool{
		pod:                                      true,
		strings.Replace(pod, "True", "False", 1): false,
		strings.Replace(pod, "::1", "evil.example/path", 1):      false,
		strings.Replace(pod, `"name"`, `"deletionTimestamp"`, 1): false,
	} {
		var object podObject
		harness.Must(t, json.Unmarshal([]byte(text), &object))
		if got, ready := object.ready("here"); ready != want || !got.Local {
			t.Errorf("%s: %+v, %v", text, got, ready)
		}
	}
}

func TestCheckSaysWhatIsMissing(t *testing.T) {
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	plugin := harness.Write(t, t.TempDir(), "kubeconfig",
		"clusters: [{cluster: {server: 'https://127.0.0.1:1'}}]\nusers: [{user: {exec: {command: x}}}]")
	for want, cluster := range map[string]*Cluster{
		"NODE_NAME": {}, "--kube.config": {NodeName: "n"}, "credential plugin": {NodeName: "n", Kubeconfig: plugin},
	} {
		if err := cluster.Check(Query{LocalOnly: true}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v, want %s", err, want)
		}
	}
}
