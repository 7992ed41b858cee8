probes:
  - name: vllm
    url: http://127.0.0.1:8000
    gpus_file: /run/elanad/gpus
    startup_grace: 15m # the model's first load is no outage
    slo: {objective: 0.99, ttft: 500ms, tpot: 50ms}
