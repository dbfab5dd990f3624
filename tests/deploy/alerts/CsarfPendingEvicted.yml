rule_files: [../../../deploy/prometheus/alerts.yml]
evaluation_interval: 1m

tests:
  - name: the settled ones run out
    interval: 1m
    input_series:
      - series: csarf_evicted_total{job="csarf", instance="a", state="settled"}
        values: 0+100x9 900x30
      - series: csarf_evicted_total{job="csarf", instance="a", state="waiting"}
        values: 0x9 100x30
    alert_rule_test:
      - {eval_time: 9m, alertname: CsarfPendingEvicted, exp_alerts: []}
      - eval_time: 10m
        alertname: CsarfPendingEvicted
        exp_alerts:
          - exp_labels: {job: csarf, severity: warning}
            exp_annotations:
              summary: At labels.max_rows, waiting transactions are dropped ungraded.
              runbook_url: docs/runbook.md#csarfpendingevicted
      - {eval_time: 26m, alertname: CsarfPendingEvicted, exp_alerts: []}
