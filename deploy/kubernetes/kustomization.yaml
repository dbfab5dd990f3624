# One learner and its scorers. See docs/deploy.md for the image and the secrets that they need.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

namespace: csarf

resources: [namespace.yaml, learner.yaml, scorers.yaml]

labels:
  - pairs: {app.kubernetes.io/name: csarf}
    includeSelectors: true

images:
  - {name: csarf, newName: registry.example.com/csarf, newTag: 0.2.0}

# Its name ends in a hash of the file, so a change restarts the pods.
configMapGenerator:
  - {name: csarf, files: [csarf.toml]}

patches:
  - {path: pod.yaml, target: {kind: StatefulSet}}
  - {path: pod.yaml, target: {kind: Deployment}}
