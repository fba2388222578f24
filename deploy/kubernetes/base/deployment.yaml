apiVersion: apps/v1
kind: Deployment
metadata:
  name: hedgerow
spec:
  # There is no `replicas`: the autoscaler owns it, and each apply would reset it.
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 25%}
  template:
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      # Longer than draining (5 s) and then finishing accepted calls (20 s).
      terminationGracePeriodSeconds: 35
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: hedgerow}
      containers:
        - name: server
          image: hedgerow
          args: [serve, /models]
          env:
            # Keep answering while the pod's removal reaches every node.
            - {name: HEDGEROW_SERVE_DRAIN_SECONDS, value: "5"}
            # gRPC callers look for new pods only when a connection ends.
            - {name: HEDGEROW_SERVE_MAX_CONNECTION_SECONDS, value: "120"}
          ports:
            - {name: grpc, containerPort: 8081}
            - {name: http, containerPort: 8080}
          # On a processor unlike the one that built the image, kernels are compiled first.
          startupProbe:
            grpc: {port: 8081, service: liveness}
            periodSeconds: 1
            failureThreshold: 180
          readinessProbe:
            grpc: {port: 8081}
            periodSeconds: 2
            timeoutSeconds: 2
          livenessProbe:
            grpc: {port: 8081, service: liveness}
            timeoutSeconds: 5
          # One worker fills one core. The second lets large calls and reloads run unthrottled.
          # The worker keeps itself within the limit on memory.
          resources:
            requests: {cpu: "1", memory: 512Mi}
            limits: {cpu: "2", memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: models, mountPath: /models, readOnly: true}
      volumes:
        - name: models
          persistentVolumeClaim: {claimName: hedgerow-models, readOnly: true}
