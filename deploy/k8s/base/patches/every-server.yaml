apiVersion: apps/v1
kind: Deployment
metadata:
  name: every
spec:
  template:
    spec:
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {muster/server: "true"}
          matchLabelKeys: [pod-template-hash]
      containers:
        - name: muster
          env:
            - name: MUSTER_SERVICE_KEY
              valueFrom: {secretKeyRef: {name: muster-secrets, key: MUSTER_SERVICE_KEY}}
            - name: MUSTER_REDIS_CA
              valueFrom: {configMapKeyRef: {name: muster-ca, key: redis.pem, optional: true}}
