{{- if .Values.podMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ include "elanad.fullname" . }}
  namespace: {{ .Release.Namespace }}
  labels: {{- include "elanad.labelsWith" (list . .Values.podMonitor.labels) | nindent 4 }}
spec:
  selector:
    matchLabels: {{- include "elanad.selectorLabels" . | nindent 6 }}
  {{- if .Values.podMonitor.nativeHistograms }}
  scrapeNativeHistograms: true
  scrapeClassicHistograms: true
  {{- end }}
  podMetricsEndpoints: {{- merge (dict "port" "metrics") .Values.podMonitor.endpoint | list | toYaml | nindent 4 }}
{{- end }}
{{- if .Values.prometheusRule.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ include "elanad.fullname" . }}
  namespace: {{ .Release.Namespace }}
  labels: {{- include "elanad.labelsWith" (list . .Values.prometheusRule.labels) | nindent 4 }}
spec: {{- include "elanad.rules" . | nindent 2 }}
{{- end }}
{{- if .Values.dashboards.enabled }}
{{- range $path, $_ := .Files.Glob "files/dashboards/*.json" }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "elanad.fullname" $ }}-{{ base $path | trimSuffix ".json" }}
  namespace: {{ $.Values.dashboards.namespace | default $.Release.Namespace }}
  labels: {{- include "elanad.labelsWith" (list $ $.Values.dashboards.labels) | nindent 4 }}
  {{- with $.Values.dashboards.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
data:
  elanad-{{ base $path }}: |
    {{- $.Files.Get $path | nindent 4 }}
{{- end }}
{{- end }}
