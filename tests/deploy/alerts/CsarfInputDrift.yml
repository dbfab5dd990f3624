rule_files: [../../../deploy/prometheus/alerts.yml]
evaluation_interval: 1m

tests:
  - name: amounts turn to cents, and drag a profile and the score along
    interval: 1m
    input_series:
      - series: csarf_input_drift{job="csarf", instance="a", feature="amount", origin="message"}
        values: 0x4 3.5x10
      - series: csarf_input_drift{job="csarf", instance="a", feature="country", origin="message"}
        values: 0.9x15
      - series: csarf_input_drift{job="csarf", instance="a", feature="card_amount_zscore", origin="profile"}
        values: 0x4 2x10
      - series: csarf_score_drift{job="csarf", instance="a"}
        values: 0x4 2x10
    alert_rule_test:
      - {eval_time: 6m, alertname: CsarfInputDrift, exp_alerts: []}
      - eval_time: 7m
        alertname: CsarfInputDrift
        exp_alerts:
          - exp_labels: {job: csarf, feature: amount, severity: warning}
            exp_annotations:
              summary: amount no longer looks as it did.
              runbook_url: docs/runbook.md#csarfinputdrift

  - name: a profile moves alone, and later the score
    interval: 1m
    input_series:
      - series: csarf_input_drift{job="csarf", instance="a", feature="card_count_7d", origin="profile"}
        values: 2x5 0x10
      - series: csarf_score_drift{job="csarf", instance="a"}
        values: 2x15
    alert_rule_test:
      - eval_time: 4m
        alertname: CsarfInputDrift
        exp_alerts:
          - exp_labels: {job: csarf, feature: card_count_7d, severity: warning}
            exp_annotations:
              summary: card_count_7d no longer looks as it did.
              runbook_url: docs/runbook.md#csarfinputdrift
      - eval_time: 10m
        alertname: CsarfInputDrift
        exp_alerts:
          - exp_labels: {job: csarf, severity: warning}
            exp_annotations:
              summary: The score no longer looks as it did.
              runbook_url: docs/runbook.md#csarfinputdrift

  - name: a burst passes
    interval: 1m
    input_series:
      - series: csarf_input_drift{job="csarf", instance="a", feature="amount", origin="message"}
        values: 0x4 3 3 0x5
    alert_rule_test:
      - {eval_time: 6m, alertname: CsarfInputDrift, exp_alerts: []}
      - {eval_time: 7m, alertname: CsarfInputDrift, exp_alerts: []}
