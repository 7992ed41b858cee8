discovery: {namespaces: [llm, default]}
config:
  defaults: {interval: 15s, max_tokens_per_day: 5000000, slo: {ttft: 500ms, tpot: 50ms}}
nvidia: {runtimeClassName: nvidia}
podMonitor: {enabled: true, labels: {release: prometheus}}
prometheusRule: {enabled: true, labels: {release: prometheus}}
dashboards: {enabled: true}
commonLabels: {team: inference}
nodeSelector: {nvidia.com/gpu.present: "true"}
