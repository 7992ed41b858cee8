# Joins what the pods of shards.yaml saved. Its log is the report, and the whole run stays on the volume.
apiVersion: batch/v1
kind: Job
metadata:
  name: elanad-merge
spec:
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      securityContext: {runAsNonRoot: true, runAsUser: 65532, fsGroup: 65532, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: merge
          image: elanad
          args:
            - merge
            - /runs/shard-0.json
            - /runs/shard-1.json
            - /runs/shard-2.json
            - /runs/shard-3.json
            - --out=/runs/sweep.json
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: runs, mountPath: /runs}
      volumes:
        - {name: runs, persistentVolumeClaim: {claimName: elanad-load}}
