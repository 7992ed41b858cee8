nvidia: {runtimeClassName: nvidia, mig: true, operator: {enabled: true}}
nodeSelector: {pool: inference}
affinity:
  nodeAffinity:
    requiredDuringSchedulingIgnoredDuringExecution:
      nodeSelectorTerms:
        - matchExpressions: [{key: zone, operator: In, values: [a]}]
        - matchExpressions: [{key: zone, operator: In, values: [b]}]
