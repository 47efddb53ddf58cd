# Each new pod brings the schema up to date before it serves. They take turns, and old pods run on
# the new schema.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: every
spec:
  template:
    spec:
      initContainers:
        - name: migrate
          image: muster
          args: [migrate, --wait, "120"]
          env:
            - name: MUSTER_MIGRATION_URL
              valueFrom: {secretKeyRef: {name: muster-secrets, key: MUSTER_MIGRATION_URL}}
            # If this names another role, that role is granted what the services need.
            - name: MUSTER_DATABASE_URL
              valueFrom: {secretKeyRef: {name: muster-secrets, key: MUSTER_DATABASE_URL}}
          volumeMounts: [{name: ca, mountPath: /etc/muster/ca, readOnly: true}]
          resources:
            requests: {cpu: 50m, memory: 32Mi}
            limits: {memory: 128Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
      containers:
        - name: muster
          volumeMounts: [{name: ca, mountPath: /etc/muster/ca, readOnly: true}]
      volumes: [{name: ca, configMap: {name: muster-ca, optional: true}}]
