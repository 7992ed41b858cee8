# Check a change with "elanad check-config FILE", and apply it with "systemctl reload elanad".
defaults:
  interval: 30s
  prompt_tokens: 256
  output_tokens: 64

probes:
  - name: local
    url: http://127.0.0.1:8000
    # model: needed only where the server lists several
    # gpus: [0, 1]
    slo:
      objective: 0.99
      ttft: 500ms
      tpot: 50ms
