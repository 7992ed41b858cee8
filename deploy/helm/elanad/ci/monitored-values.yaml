discovery: {namespaces: [llm, default]}
config:
  defaults: {interval: 15s, max_tokens_per_day: 5000000, slo: {ttft: 500ms, tpot: 50ms}}
nvidia: {runtimeClassName: nvidia, operator: {enabled: true, waitForToolkit: false}}
podMonitor: {enabled: true, nativeHistograms: true, labels: {release: prometheus}}
prometheusRule: {enabled: true, runbookURL: "https://wiki.example.com/elanad/alerts", labels: {release: prometheus}}
dashboards: {enabled: true}
commonLabels: {team: inference}
nodeSelector: {nvidia.com/gpu.present: "true"}
