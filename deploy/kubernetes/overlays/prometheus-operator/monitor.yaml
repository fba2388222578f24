apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: hedgerow
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: hedgerow, app.kubernetes.io/component: server}
  # The alerts and the dashboard look for job="hedgerow".
  jobLabel: app.kubernetes.io/name
  podMetricsEndpoints:
    - {port: http, path: /metrics, interval: 15s}
