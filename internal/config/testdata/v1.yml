# Every key of format 1. Later versions must read this file as it is.
x-strict: &strict {objective: 99.9%, ttft: 500ms, tpot: 50ms, ttlt: 5s, fast_page: false}

defaults:
  interval: 15s
  prompt_tokens: 128-512
  output_tokens: 32
  slo: {ttft: 2s}

probes:
  - name: llama
    url: http://me:canary-password@127.0.0.1:8000
    server: vllm
    model: llama-70b
    metrics_url: http://127.0.0.1:9000/metrics?token=canary-query
    timeout: 10s
    first_token_timeout: 3s
    startup_grace: 10m
    gpus: [0, GPU-0a1b2c3d]
    energy_method: elana
    slo:
      <<: *strict
      ttlt: 4s
    reference: {ttft: 80ms, tpot: 12ms, token_joules: 3.5}
    extra_body: {temperature: 0.7, ignore_eos: null, logit_bias: {50256: -100}, user: canary-body}

  - name: hosted
    api: anthropic
    url: https://api.example.com
    model: some-model
    api_key_env: sk_canary_pasted
    api_key_header: X-Key
    prompt_file: prompts.jsonl
    prefix_cache: hit
    gpus: none
    price: {input: 3, output: 15}
    max_tokens_per_day: 1e6
    http_client:
      proxy_url: http://me:canary-proxy@127.0.0.1:3128
      tls_config: {server_name: example.com}
      http_headers: {X-Team: {values: [canary-header]}}
      oauth2: {client_id: me, client_secret: canary-oauth, token_url: "https://example.com/token", endpoint_params: {key: canary-param}}

  - name: fleet
    kubernetes: {namespaces: [llm], selector: app=vllm, port: 8000, node: all, scheme: https, path: /llm/v1}
    api_key_file: key
    gpus_file: gpus
