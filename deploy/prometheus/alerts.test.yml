# promtool test rules alerts.test.yml. Each alert is shown firing, and silent on a near miss.
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: one server misses a scrape, and later stays down
    interval: 1m
    input_series:
      - {series: 'up{job="hedgerow", instance="a"}', values: 1 0 1 1 0 0 0}
      - {series: 'up{job="hedgerow", instance="b"}', values: 1x6}
      - {series: 'up{job="other", instance="c"}', values: 0x6}
    alert_rule_test:
      - {alertname: HedgerowServerDown, eval_time: 1m, exp_alerts: []}
      - alertname: HedgerowServerDown
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: critical, job: hedgerow, instance: a}
            exp_annotations: {summary: Prometheus cannot reach a.}

  - name: every server vanishes from discovery
    interval: 1m
    input_series:
      - {series: 'up{job="hedgerow", instance="a"}', values: 1 1 stale}
    alert_rule_test:
      - alertname: HedgerowServerDown
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: critical, job: hedgerow}
            exp_annotations: {summary: Prometheus cannot reach any Hedgerow server.}

  - name: one server has an empty folder
    interval: 1m
    input_series:
      - {series: 'up{job="hedgerow", instance="empty"}', values: 1x6}
      - {series: 'up{job="hedgerow", instance="full"}', values: 1x6}
      - {series: 'hedgerow_model_loaded{job="hedgerow", instance="full", model="m"}', values: 1x6}
    alert_rule_test:
      - {alertname: HedgerowHasNoModel, eval_time: 4m, exp_alerts: []}
      - alertname: HedgerowHasNoModel
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: critical, job: hedgerow, instance: empty}
            exp_annotations: {summary: "empty is running, but has no model to serve."}

  - name: one model fails 5% of its calls
    interval: 1m
    input_series:
      - {series: 'hedgerow_requests_total{model="m", status="OK"}', values: 0+950x15}
      - {series: 'hedgerow_requests_total{model="m", status="INTERNAL"}', values: 0+30x15}
      - {series: 'hedgerow_requests_total{model="m", status="DEADLINE_EXCEEDED"}', values: 0+20x15}
    alert_rule_test:
      - alertname: HedgerowErrors
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: critical, model: m}
            exp_annotations: {summary: 5% of calls to m fail.}

  - name: failures are rare, and callers' mistakes are many
    interval: 1m
    input_series:
      - {series: 'hedgerow_requests_total{model="m", status="OK"}', values: 0+500x15}
      - {series: 'hedgerow_requests_total{model="m", status="INTERNAL"}', values: 0+5x15}
      - {series: 'hedgerow_requests_total{model="m", status="INVALID_ARGUMENT"}', values: 0+495x15}
    alert_rule_test:
      - {alertname: HedgerowErrors, eval_time: 15m, exp_alerts: []}

  - name: 2% of calls are slow
    interval: 1m
    input_series:
      - {series: 'hedgerow_request_duration_seconds_bucket{model="m", le="0.05"}', values: 0+980x15}
      - {series: 'hedgerow_request_duration_seconds_bucket{model="m", le="0.1"}', values: 0+1000x15}
      - {series: 'hedgerow_request_duration_seconds_bucket{model="m", le="+Inf"}', values: 0+1000x15}
    alert_rule_test:
      - alertname: HedgerowSlow
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, model: m}
            exp_annotations: {summary: One call in a hundred to m takes over 50 ms.}

  - name: 0.5% of calls are slow
    interval: 1m
    input_series:
      - {series: 'hedgerow_request_duration_seconds_bucket{model="m", le="0.05"}', values: 0+995x15}
      - {series: 'hedgerow_request_duration_seconds_bucket{model="m", le="0.1"}', values: 0+1000x15}
      - {series: 'hedgerow_request_duration_seconds_bucket{model="m", le="+Inf"}', values: 0+1000x15}
    alert_rule_test:
      - {alertname: HedgerowSlow, eval_time: 15m, exp_alerts: []}

  - name: a burst of refusals, and later a lasting overload; calls are too large throughout
    interval: 15s
    input_series:
      - {series: 'hedgerow_refusals_total{limit="max-calls"}', values: 0x3 50x19 60+10x24}
      - {series: 'hedgerow_refusals_total{limit="max-rows"}', values: 0+10x48}
    alert_rule_test:
      - {alertname: HedgerowOverloaded, eval_time: 1m, exp_alerts: []}
      - {alertname: HedgerowOverloaded, eval_time: 4m, exp_alerts: []}
      - alertname: HedgerowOverloaded
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, limit: max-calls}
            exp_annotations: {summary: Calls are being refused at --max-calls. Add workers or servers.}

  - name: version 2 is slow to copy, and version 3 is corrupt
    interval: 1m
    input_series:
      - {series: 'hedgerow_model_failing{model="m", version="2", reason="cut"}', values: 1 1 stale}
      - {series: 'hedgerow_model_failing{model="m", version="3", reason="sum"}', values: _ _ _ 1x3}
    alert_rule_test:
      - {alertname: HedgerowModelFailsToLoad, eval_time: 2m, exp_alerts: []}
      - alertname: HedgerowModelFailsToLoad
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning, model: m, version: "3"}
            exp_annotations: {summary: Cannot load m/3. The log says why.}

  - name: the root blinks, and later stays away
    interval: 15s
    input_series:
      - {series: 'hedgerow_model_failing{model="", version="", reason="gone"}', values: 1 stale _x6 1x12}
    alert_rule_test:
      - {alertname: HedgerowStorageUnreadable, eval_time: 90s, exp_alerts: []}
      - {alertname: HedgerowModelFailsToLoad, eval_time: 5m, exp_alerts: []}
      - alertname: HedgerowStorageUnreadable
        eval_time: 4m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: Cannot read the folder of models. The log says why.}

  - name: one worker of two lacks a required model, and workers keep being replaced
    interval: 1m
    input_series:
      - {series: 'hedgerow_workers{instance="a"}', values: 2x20}
      - {series: 'hedgerow_workers_ready{instance="a"}', values: 2x5 1x14}
      - {series: 'hedgerow_worker_restarts_total{instance="a"}', values: 0x2 1x7 2+1x9}
    alert_rule_test:
      - {alertname: HedgerowNotReady, eval_time: 8m, exp_alerts: []}
      - {alertname: HedgerowWorkersRestart, eval_time: 8m, exp_alerts: []}
      - alertname: HedgerowNotReady
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: critical, instance: a}
            exp_annotations: {summary: a is not ready. It may lack a model that it requires.}
      - alertname: HedgerowWorkersRestart
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations: {summary: Workers on a keep dying or freezing.}
