# One sweep from four pods. The ConfigMap elanad-load gives them the server's url, and start-at: a time
# far enough ahead for every pod to be running. For another number of pods, change completions, parallelism,
# --shard, and the files in merge.yaml.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: elanad-load
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests: {storage: 5Gi}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: elanad-load
spec:
  completionMode: Indexed
  completions: 4
  parallelism: 4
  # A shard that ran again would have missed its time. One that fails does not stop the others.
  backoffLimitPerIndex: 0
  template:
    metadata:
      labels: {app.kubernetes.io/name: elanad-load}
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      securityContext: {runAsNonRoot: true, runAsUser: 65532, fsGroup: 65532, seccompProfile: {type: RuntimeDefault}}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: elanad-load}
      containers:
        - name: sweep
          image: elanad
          args:
            - sweep
            - --url=$(URL)
            - --rate=10,20,40
            - --duration=60s
            - --gpus=none
            - --shard=$(INDEX)/4
            - --start-at=$(START_AT)
            - --out=/runs/shard-$(INDEX).json
          env:
            - name: INDEX
              valueFrom:
                fieldRef: {fieldPath: "metadata.annotations['batch.kubernetes.io/job-completion-index']"}
            - name: URL
              valueFrom:
                configMapKeyRef: {name: elanad-load, key: url}
            - name: START_AT
              valueFrom:
                configMapKeyRef: {name: elanad-load, key: start-at}
          # No CPU limit: throttling would pause the shard, and spoil its times.
          resources:
            requests: {cpu: "1", memory: 256Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: runs, mountPath: /runs}
      volumes:
        - {name: runs, persistentVolumeClaim: {claimName: elanad-load}}
