# With your own Postgres and Redis. First run:
#   MUSTER_DATABASE_URL=… MUSTER_REDIS_URL=… sh deploy/secrets.sh managed
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: muster

resources: [../base]

# components: [../mutual-tls]

# Say where you pushed them. `toolchain` is where checks run; it needs glibc 2.36 or later.
images:
  - {name: muster, newName: muster, newTag: 0.1.0}
  - {name: muster-runner, newName: muster-runner, newTag: 0.1.0}
  - {name: toolchain, newName: python, newTag: 3.13-bookworm}

secretGenerator:
  - name: muster-secrets
    envs: [secrets.env]

configMapGenerator:
  - name: muster-settings
    behavior: merge
    literals:
      - MUSTER_DATABASE_CONNECTIONS=8
      # - MUSTER_PUBLIC_URL=https://muster.example.com
      # - MUSTER_TRUSTED_PROXIES=10.0.0.0/8
      # - OTEL_EXPORTER_OTLP_ENDPOINT=http://collector.monitoring:4318
  # For stores whose certificates are not from a public authority:
  # - name: muster-ca
  #   files: [postgres.pem, redis.pem]
