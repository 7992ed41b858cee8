{{/* The shipped rules, with what only the release knows. */}}
{{- define "elanad.rules" -}}
{{- $rules := .Files.Get "files/rules.yml" }}
{{- if .Values.podMonitor.enabled }}
{{- /* An alert that nothing was ever scraped has no series to take its namespace from. */}}
{{- $own := printf "absent_over_time(elana_build_info{namespace=%q}" .Release.Namespace }}
{{- $rules = replace "absent_over_time(elana_build_info" $own $rules }}
{{- end }}
{{- with $page := .Values.prometheusRule.runbookURL }}
{{- range regexFindAll `"\{\{ \$externalURL \}\}/alerts\?search=\w+"` $rules -1 }}
{{- $section := splitList "=" . | last | trimSuffix `"` | lower }}
{{- $rules = replace . (printf "%s#%s" $page $section | quote) $rules }}
{{- end }}
{{- end }}
{{- $rules }}
{{- end }}
