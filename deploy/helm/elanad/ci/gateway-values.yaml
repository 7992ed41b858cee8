kind: Deployment
discovery: {enabled: false}
secrets: [llm-key]
webConfigSecret: elanad-web
config:
  probes:
    - {name: gateway, url: http://gateway.llm:8000, model: llama, api_key_file: /etc/elanad/secrets/llm-key/key}
