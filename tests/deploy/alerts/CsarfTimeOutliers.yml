rule_files: [../../../deploy/prometheus/alerts.yml]
evaluation_interval: 1m

tests:
  - name: one producer's dates go wrong
    interval: 1m
    input_series:
      - series: csarf_time_outliers_total{job="csarf", instance="a"}
        values: 0x19 500+500x30
      - series: csarf_consumed_total{job="csarf", instance="a"}
        values: 0+1000x50
    alert_rule_test:
      - {eval_time: 34m, alertname: CsarfTimeOutliers, exp_alerts: []}
      - eval_time: 35m
        alertname: CsarfTimeOutliers
        exp_alerts:
          - exp_labels: {job: csarf, instance: a, severity: warning}
            exp_annotations:
              summary: Over 1% of records are dated over a day from the ledger's clock.
              runbook_url: docs/runbook.md#csarftimeoutliers

  - name: a few strays in heavy traffic
    interval: 1m
    input_series:
      - series: csarf_time_outliers_total{job="csarf", instance="a"}
        values: 0+5x40
      - series: csarf_consumed_total{job="csarf", instance="a"}
        values: 0+1000x40
    alert_rule_test:
      - {eval_time: 40m, alertname: CsarfTimeOutliers, exp_alerts: []}

  - name: a few strays on a quiet night
    interval: 1m
    input_series:
      - series: csarf_time_outliers_total{job="csarf", instance="a"}
        values: 0+0.5x40
      - series: csarf_consumed_total{job="csarf", instance="a"}
        values: 0+2x40
    alert_rule_test:
      - {eval_time: 40m, alertname: CsarfTimeOutliers, exp_alerts: []}
