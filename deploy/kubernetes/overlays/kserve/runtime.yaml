apiVersion: serving.kserve.io/v1alpha1
kind: ServingRuntime
metadata:
  name: hedgerow
spec:
  annotations:
    prometheus.kserve.io/port: "8080"
    prometheus.kserve.io/path: /metrics
  supportedModelFormats:
    - {name: hedgerow, version: "1", autoSelect: true}
  protocolVersions: [v2, grpc-v2]
  containers:
    - name: kserve-container
      image: hedgerow
      args: [serve, /mnt/models, "--name={{.Name}}"]
      env:
        - {name: HEDGEROW_SERVE_DRAIN_SECONDS, value: "5"}
      readinessProbe:
        httpGet: {path: /v2/health/ready, port: 8080}
        periodSeconds: 2
        timeoutSeconds: 2
      resources:
        requests: {cpu: "1", memory: 512Mi}
        limits: {cpu: "1", memory: 1Gi}
      securityContext:
        runAsNonRoot: true
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
        capabilities: {drop: [ALL]}
        seccompProfile: {type: RuntimeDefault}
