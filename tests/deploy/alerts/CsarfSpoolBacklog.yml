rule_files: [../../../deploy/prometheus/alerts.yml]
evaluation_interval: 1m

tests:
  - name: the broker is away until the spool is full, and comes back
    interval: 1m
    input_series:
      - series: csarf_spool_bytes{job="csarf", instance="a"}
        values: 0+5000000x9 50000000x20 1000000x5
    alert_rule_test:
      - {eval_time: 14m, alertname: CsarfSpoolBacklog, exp_alerts: []}
      - eval_time: 15m
        alertname: CsarfSpoolBacklog
        exp_alerts:
          - exp_labels: {job: csarf, instance: a, severity: warning}
            exp_annotations:
              summary: REST scores are piling up on the disk of a.
              runbook_url: docs/runbook.md#csarfspoolbacklog
      - eval_time: 30m
        alertname: CsarfSpoolBacklog
        exp_alerts:
          - exp_labels: {job: csarf, instance: a, severity: warning}
            exp_annotations:
              summary: REST scores are piling up on the disk of a.
              runbook_url: docs/runbook.md#csarfspoolbacklog
      - {eval_time: 31m, alertname: CsarfSpoolBacklog, exp_alerts: []}

  - name: files fill and are deleted
    interval: 1m
    input_series:
      - series: csarf_spool_bytes{job="csarf", instance="a"}
        values: 0+1000000x4 0+1000000x4 0+1000000x4 0+1000000x4
    alert_rule_test:
      - {eval_time: 19m, alertname: CsarfSpoolBacklog, exp_alerts: []}
