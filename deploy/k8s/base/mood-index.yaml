apiVersion: apps/v1
kind: Deployment
metadata:
  name: mood-index
  labels: {muster/server: "true", muster/grpc: "true", muster/database: "true"}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: mood-index}
  template:
    metadata:
      labels:
        app.kubernetes.io/name: mood-index
        muster/server: "true"
        muster/grpc: "true"
        muster/database: "true"
    spec:
      containers:
        - name: muster
          image: muster
          args: [serve, mood-index]
          ports: [{name: grpc, containerPort: 50051}]
          env:
            - name: MUSTER_DATABASE_URL
              valueFrom: {secretKeyRef: {name: muster-secrets, key: MUSTER_DATABASE_URL}}
            - name: MUSTER_REDIS_URL
              valueFrom: {secretKeyRef: {name: muster-secrets, key: MUSTER_REDIS_URL}}
---
apiVersion: v1
kind: Service
metadata:
  name: mood-index
spec:
  # Headless, so that callers see every replica and balance their calls.
  clusterIP: None
  selector: {app.kubernetes.io/name: mood-index}
  ports: [{name: grpc, port: 50051, targetPort: grpc}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: mood-index
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: mood-index}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: mood-index
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: mood-index}
  minReplicas: 2
  maxReplicas: 6
  metrics:
    - type: Resource
      resource: {name: cpu, target: {type: Utilization, averageUtilization: 70}}
