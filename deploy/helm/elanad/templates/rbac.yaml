{{- $name := include "elanad.fullname" . }}
{{- if .Values.serviceAccount.create }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "elanad.serviceAccountName" . }}
  namespace: {{ .Release.Namespace }}
  labels: {{- include "elanad.labels" . | nindent 4 }}
  {{- with .Values.serviceAccount.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
automountServiceAccountToken: false
{{- end }}
{{- $grants := list }}
{{- range include "elanad.watched" . | fromJsonArray }}
{{- $grants = append $grants (dict "namespace" . "group" "" "resource" "pods" "verbs" (list "list" "watch")) }}
{{- end }}
{{- if and .Values.podResources.enabled .Values.podResources.dra }}
{{- $grants = append $grants (dict "namespace" "*" "group" "resource.k8s.io" "resource" "resourceslices" "verbs" (list "list")) }}
{{- end }}
{{- range ternary $grants (list) .Values.rbac.create }}
{{- $kind := ternary "ClusterRole" "Role" (eq .namespace "*") }}
{{- /* These live outside the release's namespace, so their name holds it. */}}
{{- $grant := printf "%s-%s-%s" $.Release.Namespace $name .resource }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata:
  name: {{ $grant }}
  {{- if eq $kind "Role" }}
  namespace: {{ .namespace | quote }}
  {{- end }}
  labels: {{- include "elanad.labels" $ | nindent 4 }}
rules:
  - apiGroups: [{{ .group | quote }}]
    resources: [{{ .resource }}]
    verbs: {{ toJson .verbs }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata:
  name: {{ $grant }}
  {{- if eq $kind "Role" }}
  namespace: {{ .namespace | quote }}
  {{- end }}
  labels: {{- include "elanad.labels" $ | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ $grant }}}
subjects:
  - {kind: ServiceAccount, name: {{ include "elanad.serviceAccountName" $ }}, namespace: {{ $.Release.Namespace }}}
{{- end }}
