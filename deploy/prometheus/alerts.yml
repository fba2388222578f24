groups:
  - name: hedgerow
    rules:
      - alert: HedgerowServerDown
        expr: up{job="hedgerow"} == 0 or absent(up{job="hedgerow"})
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: 'Prometheus cannot reach {{ or $labels.instance "any Hedgerow server" }}.'

      - alert: HedgerowHasNoModel
        expr: up{job="hedgerow"} == 1 unless on (job, instance) hedgerow_model_loaded
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} is running, but has no model to serve."

      # A caller's own mistakes, such as a wrong column or an unknown model, do not count.
      - alert: HedgerowErrors
        expr: |
          sum by (model) (rate(
            hedgerow_requests_total{status=~"INTERNAL|DEADLINE_EXCEEDED|FAILED_PRECONDITION"}[5m]
          ))
          / sum by (model) (rate(hedgerow_requests_total[5m])) > 0.01
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: '{{ $value | humanizePercentage }} of calls to {{ or $labels.model "the server" }} fail.'

      - alert: HedgerowSlow
        expr: |
          histogram_quantile(
            0.99, sum by (model, le) (rate(hedgerow_request_duration_seconds_bucket{model!=""}[5m]))
          ) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "One call in a hundred to {{ $labels.model }} takes over 50 ms."

      # The other limits are on one call's size, which more servers would not cure.
      - alert: HedgerowOverloaded
        expr: |
          sum by (limit) (rate(
            hedgerow_refusals_total{limit=~"max-calls|max-streams|max-attribution-calls|max-memory"}[1m]
          )) > 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "Calls are being refused at --{{ $labels.limit }}. Add workers or servers."

      # A file that is still being copied fails too, but not for long.
      - alert: HedgerowModelFailsToLoad
        expr: sum by (model, version) (hedgerow_model_failing{version!=""}) > 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "Cannot load {{ $labels.model }}/{{ $labels.version }}. The log says why."

      # The models in memory go on serving, but no release can arrive, and a new pod has nothing.
      - alert: HedgerowStorageUnreadable
        expr: sum by (model) (hedgerow_model_failing{version=""}) > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: 'Cannot read the folder of {{ or $labels.model "models" }}. The log says why.'

      - alert: HedgerowNotReady
        expr: hedgerow_workers_ready < hedgerow_workers
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} is not ready. It may lack a model that it requires."

      - alert: HedgerowWorkersRestart
        expr: increase(hedgerow_worker_restarts_total[15m]) > 2
        labels: {severity: warning}
        annotations:
          summary: "Workers on {{ $labels.instance }} keep dying or freezing."
