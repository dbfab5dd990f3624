rule_files: [../../../deploy/prometheus/alerts.yml]
evaluation_interval: 1m

tests:
  - name: the ledger fills, and then gets more room
    interval: 1m
    input_series:
      - series: csarf_sample_share{job="csarf", instance="a"}
        values: 1x19 0.25x19 1x5
    alert_rule_test:
      - {eval_time: 34m, alertname: CsarfLedgerSampling, exp_alerts: []}
      - eval_time: 35m
        alertname: CsarfLedgerSampling
        exp_alerts:
          - exp_labels: {job: csarf, severity: warning}
            exp_annotations:
              summary: The ledger is sampling, so only 25% of waiting transactions will be learned.
              runbook_url: docs/runbook.md#csarfledgersampling
      - {eval_time: 40m, alertname: CsarfLedgerSampling, exp_alerts: []}
