apiVersion: apps/v1
kind: Deployment
metadata:
  name: ingest
  labels: {muster/server: "true", muster/grpc: "true", muster/database: "true"}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: ingest}
  template:
    metadata:
      labels:
        app.kubernetes.io/name: ingest
        muster/server: "true"
        muster/grpc: "true"
        muster/database: "true"
    spec:
      containers:
        - name: muster
          image: muster
          args: [serve, ingest]
          ports: [{name: grpc, containerPort: 50051}]
          env:
            - name: MUSTER_ADMIN_KEY
              valueFrom: {secretKeyRef: {name: muster-secrets, key: MUSTER_ADMIN_KEY}}
            - name: MUSTER_RUNNER_KEY
              valueFrom: {secretKeyRef: {name: muster-secrets, key: MUSTER_RUNNER_KEY}}
            - name: MUSTER_DATABASE_URL
              valueFrom: {secretKeyRef: {name: muster-secrets, key: MUSTER_DATABASE_URL}}
            - name: MUSTER_REDIS_URL
              valueFrom: {secretKeyRef: {name: muster-secrets, key: MUSTER_REDIS_URL}}
---
apiVersion: v1
kind: Service
metadata:
  name: ingest
spec:
  # Headless, so that callers see every replica and balance their calls.
  clusterIP: None
  selector: {app.kubernetes.io/name: ingest}
  ports: [{name: grpc, port: 50051, targetPort: grpc}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: ingest
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: ingest}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: ingest
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: ingest}
  minReplicas: 2
  maxReplicas: 6
  metrics:
    - type: Resource
      resource: {name: cpu, target: {type: Utilization, averageUtilization: 70}}
