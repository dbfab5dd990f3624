rule_files: [../../../deploy/prometheus/alerts.yml]
evaluation_interval: 1m

tests:
  - name: a damaged file is found
    interval: 1m
    input_series:
      - series: csarf_served_dropped_total{job="csarf", instance="a"}
        values: 0x4 1x30
    alert_rule_test:
      - {eval_time: 4m, alertname: CsarfServedDropped, exp_alerts: []}
      - eval_time: 5m
        alertname: CsarfServedDropped
        exp_alerts:
          - exp_labels: {job: csarf, instance: a, severity: warning}
            exp_annotations:
              summary: A spool file on a is damaged, so some REST scores never reached Kafka.
              runbook_url: docs/runbook.md#csarfserveddropped
      - {eval_time: 21m, alertname: CsarfServedDropped, exp_alerts: []}

  - name: it is found before the first scrape
    interval: 1m
    input_series:
      - series: csarf_served_dropped_total{job="csarf", instance="a"}
        values: 1x30
    alert_rule_test:
      - eval_time: 1m
        alertname: CsarfServedDropped
        exp_alerts:
          - exp_labels: {job: csarf, instance: a, severity: warning}
            exp_annotations:
              summary: A spool file on a is damaged, so some REST scores never reached Kafka.
              runbook_url: docs/runbook.md#csarfserveddropped
      - {eval_time: 16m, alertname: CsarfServedDropped, exp_alerts: []}

  - name: a restart clears an old count
    interval: 1m
    input_series:
      - series: csarf_served_dropped_total{job="csarf", instance="a"}
        values: 1x19 0x10
    alert_rule_test:
      - {eval_time: 22m, alertname: CsarfServedDropped, exp_alerts: []}
