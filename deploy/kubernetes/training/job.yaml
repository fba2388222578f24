apiVersion: batch/v1
kind: Job
metadata:
  name: hedgerow-train
spec:
  # Training is repeatable, so a second try would fail as the first did. An eviction is retried.
  backoffLimit: 0
  podFailurePolicy:
    rules:
      - action: Ignore
        onPodConditions: [{type: DisruptionTarget, status: "True"}]
  ttlSecondsAfterFinished: 86400
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: trainer
          image: hedgerow-trainer
          args:
            - train
            - /data/penguins.csv
            - --target=species
            - --out=/models/penguins
            - --require=accuracy>=0.9
          resources:
            requests: {cpu: "2", memory: 2Gi}
            limits: {cpu: "2", memory: 4Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /data, readOnly: true}
            - {name: models, mountPath: /models}
            - {name: scratch, mountPath: /tmp}
      volumes:
        - name: data
          persistentVolumeClaim: {claimName: hedgerow-data, readOnly: true}
        - name: models
          persistentVolumeClaim: {claimName: hedgerow-models}
        - name: scratch
          emptyDir: {}
