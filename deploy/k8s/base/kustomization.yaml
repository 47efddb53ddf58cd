apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

resources:
  - namespace.yaml
  - gateway.yaml
  - ingest.yaml
  - rules.yaml
  - mood-index.yaml
  - verification.yaml
  - runner.yaml
  - network-policies.yaml

patches:
  - {path: patches/every-pod.yaml, target: {kind: Deployment}}
  - {path: patches/every-server.yaml, target: {kind: Deployment, labelSelector: muster/server}}
  - {path: patches/migrate-first.yaml, target: {kind: Deployment, labelSelector: muster/database}}

configMapGenerator:
  - name: muster-settings
    literals:
      - MUSTER_INGEST_URL=http://ingest:50051
      - MUSTER_RULES_URL=http://rules:50051
      - MUSTER_MOOD_INDEX_URL=http://mood-index:50051
      - MUSTER_VERIFICATION_URL=http://verification:50051
      - MUSTER_HTTP=0.0.0.0:8080
      - MUSTER_GRPC=0.0.0.0:50051
      - MUSTER_OPS=0.0.0.0:9090
      - MUSTER_LOG_FORMAT=json
      # Longer than DNS answers are cached, so that callers know the successors of pods that a drain
      # evicts in turn.
      - MUSTER_SHUTDOWN_DELAY_SECONDS=35

secretGenerator:
  - name: muster-runner
    files: [runner.toml]
