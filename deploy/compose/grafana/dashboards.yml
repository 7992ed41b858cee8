apiVersion: 1
providers:
  - {name: elanad, type: file, options: {path: /var/lib/grafana/dashboards}}
