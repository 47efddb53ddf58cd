apiVersion: apps/v1
kind: Deployment
metadata:
  name: verification
  labels: {muster/server: "true", muster/grpc: "true", muster/database: "true"}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: verification}
  template:
    metadata:
      labels:
        app.kubernetes.io/name: verification
        muster/server: "true"
        muster/grpc: "true"
        muster/database: "true"
    spec:
      containers:
        - name: muster
          image: muster
          args: [serve, verification]
          ports: [{name: grpc, containerPort: 50051}]
          env:
            - name: MUSTER_SIGNING_SECRET
              valueFrom: {secretKeyRef: {name: muster-secrets, key: MUSTER_SIGNING_SECRET}}
            - name: MUSTER_DATABASE_URL
              valueFrom: {secretKeyRef: {name: muster-secrets, key: MUSTER_DATABASE_URL}}
            - name: MUSTER_REDIS_URL
              valueFrom: {secretKeyRef: {name: muster-secrets, key: MUSTER_REDIS_URL}}
---
apiVersion: v1
kind: Service
metadata:
  name: verification
spec:
  # Headless, so that callers see every replica and balance their calls.
  clusterIP: None
  selector: {app.kubernetes.io/name: verification}
  ports: [{name: grpc, port: 50051, targetPort: grpc}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: verification
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: verification}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: verification
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: verification}
  minReplicas: 2
  maxReplicas: 6
  metrics:
    - type: Resource
      resource: {name: cpu, target: {type: Utilization, averageUtilization: 70}}
