apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - vllm.yaml # stands for your own Deployment
patches:
  - path: sidecar.yaml
images:
  - {name: elanad, newName: elanad, newTag: 0.1.0} # where you pushed it
configMapGenerator:
  - name: elanad
    files: [elanad.yml]
generatorOptions:
  disableNameSuffixHash: true # a new name for each change would restart the model
