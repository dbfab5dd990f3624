# Each alert has an entry in docs/runbook.md and a test in tests/deploy/alerts/.
# Traffic is summed over instances, and every share needs a minimum count, for quiet nights.
groups:
  - name: csarf-service
    rules:
      - alert: CsarfDown
        expr: up{job="csarf"} == 0 or absent(up{job="csarf"})
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Prometheus can't scrape {{ or $labels.instance "any instance" }}.
          runbook_url: docs/runbook.md#csarfdown

      # A target that is removed, unlike one that fails, leaves no `up` behind.
      - alert: CsarfNoLearner
        expr: |
          max by (job) (up{job="csarf"}) == 1
          unless on (job) csarf_role{job="csarf", role!="scorer"}
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No instance is a learner, so nothing is graded or learned.
          runbook_url: docs/runbook.md#csarfnolearner

      # Only scorers export the lag on transactions, so CsarfLagGrowing is blind without them.
      - alert: CsarfNoScorer
        expr: |
          max by (job) (csarf_role{job="csarf", role="learner"})
          unless on (job) csarf_role{job="csarf", role="scorer"}
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: The learner has no scorer, so no transaction is scored.
          runbook_url: docs/runbook.md#csarfnoscorer

      # A crash loop may never stay down for long enough to fire CsarfDown.
      - alert: CsarfRestarting
        expr: changes(process_start_time_seconds{job="csarf"}[30m]) > 3
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} restarted more than 3 times in 30 minutes."
          runbook_url: docs/runbook.md#csarfrestarting

      # `for` outlasts the slope's window, so a backlog that arrives at once and drains is silent.
      # The slope is that of the sum, since a rebalance moves lag between scorers.
      - alert: CsarfLagGrowing
        expr: |
          sum by (job, topic) (csarf_consumer_lag{job="csarf"}) > 10000
          and deriv(sum by (job, topic) (csarf_consumer_lag{job="csarf"})[10m:1m]) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Records arrive on {{ $labels.topic }} faster than they are read.
          runbook_url: docs/runbook.md#csarflaggrowing

      - alert: CsarfWaiting
        expr: max_over_time(csarf_waiting{job="csarf"}[1m]) == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Work on Kafka at {{ $labels.instance }} is held up by {{ $labels.cause }}.
          runbook_url: docs/runbook.md#csarfwaiting

      # Goes by records read, not examples learned: labels may be weeks away.
      - alert: CsarfLearningStalled
        expr: |
          rate(csarf_consumed_total{job="csarf"}[5m]) == 0
          and on (job, instance) csarf_consumer_lag{job="csarf"} > 0
          and on (job, instance) csarf_learned_total{job="csarf"}
          unless on (job, instance) csarf_waiting{job="csarf"} == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Records wait, and the learner reads none.
          runbook_url: docs/runbook.md#csarflearningstalled

      - alert: CsarfCheckpointStale
        expr: |
          csarf_checkpoint_age_seconds{job="csarf"} > 300
          unless on (job, instance) csarf_waiting{job="csarf"} == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The last checkpoint was {{ $value | humanizeDuration }} ago.
          runbook_url: docs/runbook.md#csarfcheckpointstale

      # Sent scores stay on disk until their file of 4 MB is complete, so a healthy spool isn't empty.
      - alert: CsarfSpoolBacklog
        expr: csarf_spool_bytes{job="csarf"} > 20e6
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "REST scores are piling up on the disk of {{ $labels.instance }}."
          runbook_url: docs/runbook.md#csarfspoolbacklog

      # `for` outlasts the window, so one burst of refusals is silent.
      - alert: CsarfScoringRefused
        expr: |
          sum by (job, instance) (
            increase(csarf_http_request_duration_seconds_count{job="csarf", route=~"/v1/score.*", status="503"}[2m])
          ) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} answers scoring requests with 503."
          runbook_url: docs/runbook.md#csarfscoringrefused

      # Damage is mostly found at a start, before the first scrape, where increase() can't see it.
      - alert: CsarfServedDropped
        expr: |
          increase(csarf_served_dropped_total{job="csarf"}[15m]) > 0
          or (csarf_served_dropped_total{job="csarf"} > 0
            unless last_over_time(csarf_served_dropped_total{job="csarf"}[1d] offset 15m))
        labels: {severity: warning}
        annotations:
          summary: A spool file on {{ $labels.instance }} is damaged, so some REST scores never reached Kafka.
          runbook_url: docs/runbook.md#csarfserveddropped

      # A loss is mostly found at a start, before the first scrape, where increase() can't see it.
      - alert: CsarfRecordsLost
        expr: |
          increase(csarf_lost_records_total{job="csarf"}[1h]) > 0
          or (csarf_lost_records_total{job="csarf"} > 0
            unless last_over_time(csarf_lost_records_total{job="csarf"}[1d] offset 1h))
        labels: {severity: critical}
        annotations:
          summary: Records were deleted before {{ $labels.instance }} read them.
          runbook_url: docs/runbook.md#csarfrecordslost

      - alert: CsarfTopicReplaced
        expr: |
          increase(csarf_replaced_partitions_total{job="csarf"}[1h]) > 0
          or (csarf_replaced_partitions_total{job="csarf"} > 0
            unless last_over_time(csarf_replaced_partitions_total{job="csarf"}[1d] offset 1h))
        labels: {severity: critical}
        annotations:
          summary: A topic that {{ $labels.instance }} reads was recreated or truncated.
          runbook_url: docs/runbook.md#csarftopicreplaced

      - alert: CsarfModelStale
        expr: csarf_model_age_seconds{job="csarf"} > 300
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The model on {{ $labels.instance }} is {{ $value | humanizeDuration }} old.
          runbook_url: docs/runbook.md#csarfmodelstale

      # Without the learner the model is stale too, and one alert is enough.
      - alert: CsarfProfilesStale
        expr: |
          csarf_profiles_age_seconds{job="csarf"} > 60
          unless on (job, instance) csarf_model_age_seconds{job="csarf"} > 60
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The profiles on {{ $labels.instance }} are {{ $value | humanizeDuration }} old.
          runbook_url: docs/runbook.md#csarfprofilesstale

      # Old cards leave a full table all the time. At this pace, a profile lasts under a month.
      - alert: CsarfEntitiesEvicted
        expr: |
          30 * increase(csarf_evicted_entities_total{job="csarf"}[1d])
          > csarf_entities{job="csarf"}
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: At profiles.max_entities, entities are forgotten within a month.
          runbook_url: docs/runbook.md#csarfentitiesevicted

      # A scorer asks again every second, so one damaged download mends itself.
      - alert: CsarfModelRefused
        expr: increase(csarf_refused_models_total{job="csarf"}[2m]) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The scorer {{ $labels.instance }} refuses the learner's model.
          runbook_url: docs/runbook.md#csarfmodelrefused

      - alert: CsarfLearningPaused
        expr: max by (job) (csarf_learning_paused{job="csarf"}) == 1
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: Learning has been paused for an hour, and those labels won't be learned.
          runbook_url: docs/runbook.md#csarflearningpaused

      - alert: CsarfLearningSuspended
        expr: max by (job) (csarf_learning_suspended{job="csarf"}) == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Learning is suspended, because only frauds get labels.
          runbook_url: docs/runbook.md#csarflearningsuspended

      # If you mean to sample, lower the 1 to a little under the share that you expect.
      - alert: CsarfLedgerSampling
        expr: min by (job) (csarf_sample_share{job="csarf"}) < 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The ledger is sampling, so only {{ $value | humanizePercentage }} of waiting transactions will be learned."
          runbook_url: docs/runbook.md#csarfledgersampling

      # Settled transactions go first, and losing those is no fault.
      - alert: CsarfPendingEvicted
        expr: sum by (job) (increase(csarf_evicted_total{job="csarf", state="waiting"}[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: At labels.max_rows, waiting transactions are dropped ungraded.
          runbook_url: docs/runbook.md#csarfpendingevicted

      # Remove this rule if your stream often has days between transactions.
      - alert: CsarfClockJumped
        expr: sum by (job) (increase(csarf_clock_jumps_total{job="csarf"}[1h])) > 0
        labels: {severity: warning}
        annotations:
          summary: The transactions' times jumped by over a day, and the ledger's clock followed.
          runbook_url: docs/runbook.md#csarfclockjumped

  - name: csarf-data
    interval: 1m  # these read days of samples
    rules:
      # By role, since the learner reads again what its scorers have read.
      - alert: CsarfDeadLetters
        expr: |
          sum by (job, role, reason) (
            increase(csarf_dead_letters_total{job="csarf"}[15m])
            * on (job, instance) group_left (role) csarf_role{job="csarf"}
          ) > 10
          > on (job, role) group_left ()
          0.001 * sum by (job, role) (
            increase(csarf_consumed_total{job="csarf"}[15m])
            * on (job, instance) group_left (role) csarf_role{job="csarf"}
          )
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Over 0.1% of records are refused as {{ $labels.reason }}.
          runbook_url: docs/runbook.md#csarfdeadletters

      - alert: CsarfTimeOutliers
        expr: |
          increase(csarf_time_outliers_total{job="csarf"}[15m]) > 10
          > 0.01 * increase(csarf_consumed_total{job="csarf"}[15m])
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Over 1% of records are dated over a day from the ledger's clock.
          runbook_url: docs/runbook.md#csarftimeoutliers

      # Each feature is held to its own usual presence, since some are optional.
      # The second half is a feature with no usual presence: misspelt, or gone for a day.
      - alert: CsarfFeatureMissing
        expr: |
          (
            1 - sum by (job, source, feature) (increase(csarf_absent_fields_total{job="csarf"}[30m]))
              / on (job, source) group_left ()
                (sum by (job, source) (increase(csarf_decisions_total{job="csarf"}[30m])) > 200)
            < 0.1 * (
              1 - sum by (job, source, feature) (increase(csarf_absent_fields_total{job="csarf"}[1d] offset 1h))
                / on (job, source) group_left ()
                  (sum by (job, source) (increase(csarf_decisions_total{job="csarf"}[1d] offset 1h)) > 1000)
              > 0.1
            )
          ) or (
            sum by (job, source, feature) (increase(csarf_absent_fields_total{job="csarf"}[12h]))
              / on (job, source) group_left ()
                (sum by (job, source) (increase(csarf_decisions_total{job="csarf"}[12h])) > 5000)
            > 0.9999
          )
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.feature }} is missing from {{ $labels.source }} transactions."
          runbook_url: docs/runbook.md#csarffeaturemissing

      # The learner allows for cycles, so `for` only lets a short burst pass. Profiles and the score
      # follow a broken field, so they alert only when nothing before them does.
      - alert: CsarfInputDrift
        expr: |
          max by (job, feature) (csarf_input_drift{job="csarf", origin="message"}) >= 1
          or on (job) max by (job, feature) (csarf_input_drift{job="csarf", origin="profile"}) >= 1
          or on (job) max by (job) (csarf_score_drift{job="csarf"}) >= 1
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: '{{ or $labels.feature "The score" }} no longer looks as it did.'
          runbook_url: docs/runbook.md#csarfinputdrift

      # The share alone rises at night, when customers sleep and fraud doesn't; the count alone
      # rises at every peak. Both must jump.
      - alert: CsarfAlertRateJumped
        expr: |
          sum by (job) (increase(csarf_decisions_total{job="csarf", decision!="approve"}[15m]))
            / sum by (job) (increase(csarf_decisions_total{job="csarf"}[15m]))
          > 3 * sum by (job) (increase(csarf_decisions_total{job="csarf", decision!="approve"}[1d] offset 1h))
            / (sum by (job) (increase(csarf_decisions_total{job="csarf"}[1d] offset 1h)) > 5000)
          and
          sum by (job) (rate(csarf_decisions_total{job="csarf", decision!="approve"}[15m]))
          > 2 * sum by (job) (rate(csarf_decisions_total{job="csarf", decision!="approve"}[1d] offset 1h))
          and
          sum by (job) (increase(csarf_decisions_total{job="csarf", decision!="approve"}[15m])) > 30
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of transactions are flagged, over 3 times the usual share."
          runbook_url: docs/runbook.md#csarfalertratejumped

      # The recent window is a count of labels, so nights and restarts don't thin it out.
      - alert: CsarfQualityFalling
        expr: |
          (
            max by (job) (csarf_recall{job="csarf", class="fraud", window="recent"})
              < 0.75 * max by (job) (csarf_recall{job="csarf", class="fraud", window="all"})
            or
            max by (job) (csarf_mcc{job="csarf", window="recent"})
              < 0.75 * max by (job) (csarf_mcc{job="csarf", window="all"})
          )
          and sum by (job) (csarf_confusion{job="csarf", actual="fraud", window="recent"}) >= 50
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Recent recall or MCC is over a quarter below its all-time figure.
          runbook_url: docs/runbook.md#csarfqualityfalling

      # Only NaN differs from itself. At 1 fraud in 500, 5,000 labels all but surely hold one.
      # MCC is also NaN when over a tenth of the alerts are ungraded, which is another cause.
      - alert: CsarfQualityUndefined
        expr: |
          max by (job) (csarf_mcc{job="csarf", window="recent"} != csarf_mcc{job="csarf", window="recent"})
          and sum by (job) (csarf_confusion{job="csarf", window="recent"}) >= 5000
          unless 9 * max by (job) (csarf_ungraded_alerts{job="csarf", window="recent"})
            > sum by (job) (csarf_confusion{job="csarf", predicted="fraud", window="recent"})
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: MCC is undefined, because recent labels or decisions are all of one class.
          runbook_url: docs/runbook.md#csarfqualityundefined

      # Four days lets a long weekend pass. count_over_time waits for that much history.
      # Under missing = "legit", grading goes on without labels, and waits although they come.
      # If your labels come in batches more than four days apart, lengthen these windows.
      - alert: CsarfNoLabels
        expr: |
          (
            sum by (job) (increase(csarf_graded_total{job="csarf"}[4d])) == 0
            or sum by (job) (increase(csarf_expired_total{job="csarf", outcome="legit"}[4d])) > 1000
          )
          and sum by (job) (increase(csarf_decisions_total{job="csarf"}[4d])) > 1000
          and on (job) count_over_time(csarf_learned_total{job="csarf"}[1d] offset 4d)
          unless sum by (job) (increase(csarf_labels_total{job="csarf"}[4d])) > 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: No label has come for 4 days, so the true quality is unknown.
          runbook_url: docs/runbook.md#csarfnolabels
