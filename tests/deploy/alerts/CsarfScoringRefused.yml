rule_files: [../../../deploy/prometheus/alerts.yml]
evaluation_interval: 1m

tests:
  - name: the spool is full
    interval: 1m
    input_series:
      - series: csarf_http_request_duration_seconds_count{job="csarf", instance="a", route="/v1/score", status="503"}
        values: 0x4 100+100x10 1100x10
    alert_rule_test:
      - {eval_time: 9m, alertname: CsarfScoringRefused, exp_alerts: []}
      - eval_time: 10m
        alertname: CsarfScoringRefused
        exp_alerts:
          - exp_labels: {job: csarf, instance: a, severity: critical}
            exp_annotations:
              summary: a answers scoring requests with 503.
              runbook_url: docs/runbook.md#csarfscoringrefused
      - {eval_time: 19m, alertname: CsarfScoringRefused, exp_alerts: []}

  - name: one burst, while labels are refused throughout
    interval: 1m
    input_series:
      - series: csarf_http_request_duration_seconds_count{job="csarf", instance="a", route="/v1/score/batch", status="503"}
        values: 0x4 100x15
      - series: csarf_http_request_duration_seconds_count{job="csarf", instance="a", route="/v1/labels", status="503"}
        values: 0+10x20
    alert_rule_test:
      - {eval_time: 6m, alertname: CsarfScoringRefused, exp_alerts: []}
      - {eval_time: 10m, alertname: CsarfScoringRefused, exp_alerts: []}
