rule_files: [../../../deploy/prometheus/alerts.yml]
evaluation_interval: 1m

tests:
  - name: one jump
    interval: 1m
    input_series:
      - series: csarf_clock_jumps_total{job="csarf", instance="a"}
        values: 0x4 1x70
    alert_rule_test:
      - {eval_time: 4m, alertname: CsarfClockJumped, exp_alerts: []}
      - eval_time: 5m
        alertname: CsarfClockJumped
        exp_alerts:
          - exp_labels: {job: csarf, severity: warning}
            exp_annotations:
              summary: The transactions' times jumped by over a day, and the ledger's clock followed.
              runbook_url: docs/runbook.md#csarfclockjumped
      - {eval_time: 66m, alertname: CsarfClockJumped, exp_alerts: []}
