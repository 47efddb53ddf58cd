# A restricted pod cannot use bubblewrap, so checks run in a second container, of your toolchain,
# that holds no key.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: runner
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: runner}
  template:
    metadata:
      labels: {app.kubernetes.io/name: runner}
    spec:
      initContainers:
        - name: program
          image: muster-runner
          command: [cp, /usr/local/bin/muster, /opt/muster/]
          volumeMounts: [{name: program, mountPath: /opt/muster}]
          resources:
            requests: {cpu: 50m, memory: 32Mi}
            limits: {memory: 128Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
      containers:
        - name: muster
          image: muster-runner
          args: [runner, --dir, /data/runner, --executor, "127.0.0.1:50060"]
          env:
            - name: MUSTER_RUNNER_KEY
              valueFrom: {secretKeyRef: {name: muster-secrets, key: MUSTER_RUNNER_KEY}}
            - {name: MUSTER_RUNNER_CONFIG, value: /etc/muster/runner/runner.toml}
          volumeMounts:
            - {name: config, mountPath: /etc/muster/runner, readOnly: true}
            - {name: data, mountPath: /data}
            - {name: shared, mountPath: /shared}
        - name: executor
          image: toolchain
          command: [/opt/muster/muster]
          args:
            - executor
            - --listen
            - "127.0.0.1:50060"
            - --shared
            - /shared
            - --clear
            - /tmp
            - --clear
            - /dev/shm
          volumeMounts:
            - {name: program, mountPath: /opt/muster, readOnly: true}
            - {name: shared, mountPath: /shared}
            - {name: tmp, mountPath: /tmp}
          resources:
            requests: {cpu: 500m, memory: 1Gi}
            # Above the runner's own cap of 4 GiB, which stops a check without ending the container.
            limits: {memory: 5Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
      volumes:
        - {name: config, secret: {secretName: muster-runner}}
        - {name: program, emptyDir: {sizeLimit: 256Mi}}
        - {name: data, emptyDir: {sizeLimit: 20Gi}}
        # Above the runner's own cap of 16 GiB, which stops a check without evicting the pod.
        - {name: shared, emptyDir: {sizeLimit: 24Gi}}
        - {name: tmp, emptyDir: {sizeLimit: 20Gi}}
---
apiVersion: v1
kind: Service
metadata:
  name: runner
spec:
  clusterIP: None
  selector: {app.kubernetes.io/name: runner}
  ports: [{name: ops, port: 9090, targetPort: ops}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: runner
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: runner}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: runner
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: runner}
  minReplicas: 2
  maxReplicas: 6
  metrics:
    - type: ContainerResource
      containerResource:
        name: cpu
        container: executor
        target: {type: Utilization, averageUtilization: 70}
  behavior:
    # A pod that is removed drops its job, which another then starts again.
    scaleDown: {stabilizationWindowSeconds: 1800}
