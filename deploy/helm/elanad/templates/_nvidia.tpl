{{/*
The user's affinity, and away from a node whose GPU clients the GPU Operator has paused: an open NVML keeps the driver
from unloading. A node without these labels matches. Older operators have only the device plugin's.
*/}}
{{- define "elanad.gpuAffinity" -}}
{{- $paused := list "paused-for-driver-upgrade" "paused-for-mig-change" }}
{{- $unpaused := list }}
{{- range list "client" "device-plugin" }}
{{- $key := printf "nvidia.com/gpu.deploy.%s" . }}
{{- $unpaused = append $unpaused (dict "key" $key "operator" "NotIn" "values" $paused) }}
{{- end }}
{{- $affinity := deepCopy (.Values.affinity | default dict) }}
{{- $nodes := $affinity.nodeAffinity | default dict }}
{{- $required := $nodes.requiredDuringSchedulingIgnoredDuringExecution | default dict }}
{{- $terms := $required.nodeSelectorTerms | default (list (dict)) }}
{{- /* Terms are alternatives, so each one gets the condition. */}}
{{- range $terms }}
{{- $_ := set . "matchExpressions" (concat (.matchExpressions | default list) $unpaused) }}
{{- end }}
{{- $_ := set $nodes "requiredDuringSchedulingIgnoredDuringExecution" (dict "nodeSelectorTerms" $terms) }}
{{- set $affinity "nodeAffinity" $nodes | toYaml }}
{{- end }}
