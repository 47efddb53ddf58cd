apiVersion: apps/v1
kind: Deployment
metadata:
  name: rules
  labels: {muster/server: "true", muster/grpc: "true"}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: rules}
  template:
    metadata:
      labels: {app.kubernetes.io/name: rules, muster/server: "true", muster/grpc: "true"}
    spec:
      containers:
        - name: muster
          image: muster
          args: [serve, rules]
          ports: [{name: grpc, containerPort: 50051}]
          env:
            - name: MUSTER_REDIS_URL
              valueFrom: {secretKeyRef: {name: muster-secrets, key: MUSTER_REDIS_URL}}
---
apiVersion: v1
kind: Service
metadata:
  name: rules
spec:
  # Headless, so that callers see every replica and balance their calls.
  clusterIP: None
  selector: {app.kubernetes.io/name: rules}
  ports: [{name: grpc, port: 50051, targetPort: grpc}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: rules
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: rules}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: rules
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: rules}
  minReplicas: 2
  maxReplicas: 6
  metrics:
    - type: Resource
      resource: {name: cpu, target: {type: Utilization, averageUtilization: 70}}
