# The keys that joined version 1 for fleets and known answers.
defaults:
  url: http://127.0.0.1:8000
  model: inherited
  prompt_tokens: 128
probes:
  - name: workstations
    urls: [gpu1:11434, "https://user:canary@gpu2", "http://[::1]"]
    models: [llama3.2, qwen3]
    only_if_loaded: true
  - name: sanity
    prompt: Name the capital of France.
    expect: (?i)paris
