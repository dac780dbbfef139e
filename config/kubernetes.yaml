# docs/deployment.md says how to use this. Put your image's name below.
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: thrice}
spec:
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 1Gi}}
---
apiVersion: apps/v1
# A StatefulSet starts no pod until the last has gone. A Deployment would, while that one drains.
kind: StatefulSet
metadata: {name: thrice}
spec:
  replicas: 1
  serviceName: thrice
  # Otherwise a pod that never becomes ready would block the change that mends it.
  podManagementPolicy: Parallel
  selector: {matchLabels: {app: thrice}}
  template:
    metadata: {labels: {app: thrice}}
    spec:
      # shutdown.drain_limit, plus time to save the history. Change the two together.
      terminationGracePeriodSeconds: 21960
      securityContext: {runAsNonRoot: true, fsGroup: 65532}
      containers:
        - name: thrice
          image: registry.example/thrice
          # The token, the other secrets, and any THRICE_SECTION__KEY settings.
          envFrom: [{secretRef: {name: thrice}}]
          resources: {limits: {cpu: "2", memory: 512Mi}}
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          # There is no liveness probe, because a restart does not cure an outage.
          readinessProbe: {httpGet: {path: /healthz, port: 8080}}
          volumeMounts: [{name: data, mountPath: /data}]
      volumes:
        - {name: data, persistentVolumeClaim: {claimName: thrice}}
