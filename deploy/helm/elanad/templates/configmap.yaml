apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "elanad.fullname" . }}
  namespace: {{ .Release.Namespace }}
  labels: {{- include "elanad.labels" . | nindent 4 }}
data:
  elanad.yml: |
    {{- include "elanad.config" . | nindent 4 }}
