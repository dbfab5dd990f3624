"""What the dashboard shows, from the top. Widths in a line add up to 24.

Gauges that only the learner exports go through max(), which keeps one line when it moves to a new
address, and keeps NaN. Traffic is summed, and what differs by process is shown by instance.
"""

from deploy.grafana.panels import (
    BYTES,
    COUNT,
    NUMBER,
    PER_SECOND,
    SECONDS,
    SHARE,
    Panel,
    distribution,
    figure,
    lines,
    rate,
    verdict,
)

_REQUESTS = "csarf_http_request_duration_seconds"
_SCORING = '{route=~"/v1/score.*"}'


def rows() -> dict[str, list[Panel]]:
    return {
        "Is it catching fraud?": _quality(),
        "Confusion matrix and drift": _confusion() + _drift(),
        "Input drift": _input_drift(),
        "Challenger": _challenger(),
        "Money": _money(),
        "Late labels": _labels(),
        "Profiles": _profiles(),
        "Traffic": _traffic(),
        "Rules": _rules(),
        "Model": _model(),
        "Health": _health(),
    }


def _quality() -> list[Panel]:
    return [
        figure("Recall", "The share of recent frauds that were flagged.", SHARE, _fraud("recall")),
        figure(
            "Precision",
            "The share of recently flagged transactions that were fraud.",
            SHARE,
            _fraud("precision"),
        ),
        figure(
            "F1",
            "The harmonic mean of the fraud class's recent recall and precision.",
            SHARE,
            _fraud("f1"),
        ),
        figure(
            "MCC",
            "How well recent decisions match their labels, where 0 is chance and 1 is perfect.",
            NUMBER,
            _overall("mcc"),
        ).decimals(3),
        figure(
            "Ungraded alerts",
            "Recent alerts that never got a label, which past a tenth leave precision undefined.",
            COUNT,
            _overall("ungraded_alerts"),
            width=12,
        ).height(3),
        figure(
            "Precision, at least",
            "Recent precision if every ungraded alert was wrong.",
            SHARE,
            _bound("low"),
        ).height(3),
        figure(
            "Precision, at most",
            "Recent precision if every ungraded alert was right.",
            SHARE,
            _bound("high"),
        ).height(3),
    ]


def _confusion() -> list[Panel]:
    def cell(title: str, about: str, actual: str, predicted: str) -> Panel:
        query = (
            f'max(csarf_confusion{{actual="{actual}", predicted="{predicted}", window="recent"}})'
        )
        color = "green" if actual == predicted else "orange"
        return figure(title, about, COUNT, query, width=12, color=color).height(3)

    return [
        cell("Fraud, flagged", "Recent frauds that were caught.", "fraud", "fraud"),
        cell("Fraud, approved", "Recent frauds that were missed.", "fraud", "legit"),
        cell("Legitimate, flagged", "Recent false alarms.", "legit", "fraud"),
        cell("Legitimate, approved", "Recent transactions rightly let through.", "legit", "legit"),
    ]


def _drift() -> list[Panel]:
    return [
        lines(
            "Recall, precision and F1",
            "The fraud class's figures over the recent window, which moves only as labels arrive.",
            SHARE,
            {
                "recall": _fraud("recall"),
                "precision": _fraud("precision"),
                "F1": _fraud("f1"),
                "recall, all time": _fraud("recall", "all"),
            },
        ).max(1),
        lines(
            "MCC and average precision",
            "If MCC falls while average precision holds, suspect the cut-off, not the ranking.",
            NUMBER,
            {
                "MCC": _overall("mcc"),
                "average precision": _overall("average_precision"),
                "MCC, all time": _overall("mcc", "all"),
            },
        ).max(1),
        lines(
            "Drifts and warnings a minute",
            "A warning starts a background tree, and a drift puts it in the place of the old one.",
            NUMBER,
            {
                "warnings": f"60 * {rate('csarf_drift_warnings_total')}",
                "drifts": f"60 * {rate('csarf_drifts_total')}",
            },
        ),
    ]


def _input_drift() -> list[Panel]:
    by_feature = "max by (feature) (csarf_input_drift)"
    return [
        lines(
            "Features that moved most",
            "How far the five most changed features lie outside their past, where 1 is an alarm.",
            NUMBER,
            {"{{feature}}": f"topk(5, {by_feature})"},
            width=12,
        ),
        lines(
            "Score drift",
            "How far the scores lie outside their past, where 1 is an alarm.",
            NUMBER,
            {"score": "max(csarf_score_drift)"},
            width=6,
        ),
        lines(
            "Features in alarm",
            "Features that have drifted, which none can until the reference is ready.",
            COUNT,
            {"in alarm": f"sum({by_feature} >= bool 1)", "ready": "max(csarf_input_drift_ready)"},
            width=6,
        ),
    ]


def _money() -> list[Panel]:
    caught, missed = (
        f'max(csarf_fraud_amount{{outcome="{outcome}", window="recent"}})'
        for outcome in ("caught", "missed")
    )
    costs = 'max by (decision) (csarf_alert_costs{window="recent"})'
    return [
        figure(
            "Savings",
            "The share of recent fraud losses that is saved, net of costs, which needs [costs].",
            SHARE,
            _overall("savings"),
        ),
        figure(
            "Fraud money caught",
            "The amount of the recent frauds that were flagged, which needs schema.amount.",
            COUNT,
            caught,
            color="green",
        ).decimals(0),
        figure(
            "Fraud money missed",
            "The amount of the recent frauds that were approved, which needs schema.amount.",
            COUNT,
            missed,
            color="orange",
        ).decimals(0),
        figure(
            "Cost of alerts",
            "What recent reviews and false blocks cost, which needs [costs].",
            COUNT,
            f"sum({costs})",
        ).decimals(0),
        lines(
            "Savings over time",
            "Below zero, the alerts cost more than the fraud that they catch.",
            SHARE,
            {"recent": _overall("savings"), "all time": _overall("savings", "all")},
            width=12,
        ).max(1),
        lines(
            "Money over time",
            "Fraud money and the cost of alerts in the recent window, in the amount's currency.",
            COUNT,
            {"caught": caught, "missed": missed, "cost, {{decision}}": costs},
            width=12,
        ),
    ]


def _labels() -> list[Panel]:
    delays = rate("csarf_label_delay_seconds_bucket", by="le")
    return [
        lines(
            "Pending transactions",
            "The ledger's rows by state, whose total labels.max_rows limits.",
            COUNT,
            {"{{state}}": "max by (state) (csarf_pending)"},
        ),
        lines(
            "Label delay",
            "Time from a transaction to its first label, blank while no late label arrives.",
            SECONDS,
            {
                "median": f"histogram_quantile(0.5, {delays})",
                "p90": f"histogram_quantile(0.9, {delays})",
            },
        ),
        lines(
            "Label coverage",
            "The share of recent transactions that get a label, blank without [labels].",
            SHARE,
            {"labelled": "max(csarf_label_coverage)"},
        ),
        lines(
            "Labels",
            "Late labels by what became of them.",
            PER_SECOND,
            {"{{outcome}}": rate("csarf_labels_total", by="outcome")},
            width=12,
        ),
        lines(
            "Waits that ended unmatched",
            "Transactions and early labels that reached maturity, or were dropped at max_rows.",
            PER_SECOND,
            {
                "matured, {{outcome}}": rate("csarf_expired_total", by="outcome"),
                "evicted, {{state}}": rate("csarf_evicted_total", by="state"),
            },
            width=12,
        ),
        lines(
            "Sample share",
            "The share of waiting transactions that keep their features, and so can be learned.",
            SHARE,
            {"share": "max(csarf_sample_share)"},
        ).max(1),
        lines(
            "Time outliers",
            "Records dated over a day from the ledger's clock, or over a day after their arrival.",
            PER_SECOND,
            {
                "far from the clock": rate("csarf_time_outliers_total"),
                "in the future": rate("csarf_future_times_total"),
            },
        ),
        lines(
            "Clock jumps",
            "Steps of over a day that the ledger's clock has followed since the learner started.",
            COUNT,
            {"jumps": "max(csarf_clock_jumps_total)"},
        ),
    ]


def _profiles() -> list[Panel]:
    return [
        lines(
            "Entities",
            "Cards, merchants and the like with a profile, which profiles.max_entities limits.",
            COUNT,
            {"{{instance}}": "csarf_entities"},
        ),
        lines(
            "Evicted entities",
            "Profiles that the learner dropped to make room, the longest idle first.",
            PER_SECOND,
            {"evicted": rate("csarf_evicted_entities_total")},
        ),
        lines(
            "Profile age",
            "Time since each instance's profiles were the learner's latest.",
            SECONDS,
            {"{{instance}}": "csarf_profiles_age_seconds"},
        ),
    ]


def _traffic() -> list[Panel]:
    decisions = "csarf_decisions_total"
    flagged = rate(decisions + '{decision!="approve"}')
    absent = rate("csarf_absent_fields_total", by="feature")
    unknown = rate("csarf_unknown_fields_total", by="source")
    latency = rate(f"{_REQUESTS}_bucket{_SCORING}", by="route, le")
    return [
        lines(
            "Throughput",
            "Transactions scored from each source, labelled ones learned, and ids that came again.",
            PER_SECOND,
            {
                "scored, {{source}}": rate(decisions, by="source"),
                "learned": rate("csarf_learned_total"),
                "repeats": rate("csarf_repeats_total"),
            },
        ),
        lines(
            "Decisions",
            "Transactions by the decision that they got.",
            PER_SECOND,
            {"{{decision}}": rate(decisions, by="decision")},
        ),
        lines(
            "Alert rate and fraud share",
            "The share of transactions flagged now, beside fraud's share of the latest labels.",
            SHARE,
            {"flagged": f"{flagged} / {rate(decisions)}", "fraud": "max(csarf_fraud_share)"},
        ),
        distribution(
            "Scores",
            "Scores served by range, which shows a shift long before its labels arrive.",
            "csarf_score_bucket",
        ),
        lines(
            "Scoring requests",
            "REST scoring requests by HTTP status, a batch counting once.",
            PER_SECOND,
            {"{{status}}": rate(f"{_REQUESTS}_count{_SCORING}", by="status")},
        ),
        lines(
            "Scoring latency",
            "Time to answer a REST scoring request, blank while there are none.",
            SECONDS,
            {
                "median {{route}}": f"histogram_quantile(0.5, {latency})",
                "p99 {{route}}": f"histogram_quantile(0.99, {latency})",
            },
        ),
        lines(
            "Absent features",
            "The share of transactions without a value for each feature.",
            SHARE,
            {"{{feature}}": f"{absent} / scalar({rate(decisions)})"},
            width=6,
        ),
        lines(
            "Unknown fields",
            "Fields outside the schema in each transaction, which rises when a feature is renamed.",
            NUMBER,
            {"{{source}}": f"{unknown} / {rate(decisions, by='source')}"},
            width=6,
        ),
        lines(
            "Dead letters",
            "Kafka records that were refused and got no score.",
            PER_SECOND,
            {"{{reason}}": rate("csarf_dead_letters_total", by="reason")},
            width=6,
        ),
        lines(
            "Skipped records",
            "Change events that carry no row, such as deletes and tombstones.",
            PER_SECOND,
            {"{{reason}}": rate("csarf_skipped_records_total", by="reason")},
            width=6,
        ),
    ]


def _challenger() -> list[Panel]:
    def both(name: str, title: str = "") -> dict[str, str]:
        query = f'max by (model) (csarf_comparison{{figure="{name}", window="all"}})'
        return {f"{{{{model}}}}{title}": query}

    def bound(name: str) -> str:
        return f'max(csarf_challenger_lead_bounds{{bound="{name}", window="all"}})'

    lead = _overall("challenger_lead", "all")
    return [
        verdict(
            "Challenger's verdict",
            "Whether its average precision differs from the champion's by more than noise.",
            _overall("challenger_verdict", "all"),
            {1: ("ahead", "green"), 0: ("within noise", "text"), -1: ("behind", "red")},
        ),
        figure(
            "Challenger's lead",
            "Its average precision less the champion's, over all the rows that both scored.",
            NUMBER,
            lead,
        ).decimals(3),
        figure(
            "Challenger's graded frauds",
            "The frauds among those rows, on which the verdict rests.",
            COUNT,
            'max(csarf_comparison_graded{actual="fraud", window="all"})',
        ),
        figure(
            "Challenger's backlog",
            "The ledger's rows that a new challenger has yet to go through, while Kafka waits.",
            COUNT,
            "max(csarf_challenger_rows_to_catch_up)",
        ),
        lines(
            "Challenger's lead over time",
            "The lead with its 95% interval, which is beyond noise once that leaves out 0.",
            NUMBER,
            {"lead": lead, "low": bound("low"), "high": bound("high")},
        ),
        lines(
            "Challenger and champion: average precision",
            "How well each model's scores rank fraud, over the same rows.",
            NUMBER,
            both("average_precision"),
        ).max(1),
        lines(
            "Challenger and champion: recall and precision",
            "Of each model's own decisions, without rules or a cap.",
            SHARE,
            both("recall", ", recall") | both("precision", ", precision"),
        ).max(1),
    ]


def _rules() -> list[Panel]:
    return [
        lines(
            "Rule hits",
            "Transactions that each rule decided, blank without [[rules]].",
            PER_SECOND,
            {"{{rule}}": rate("csarf_rule_hits_total", by="rule")},
            width=12,
        ),
        lines(
            "Rule precision",
            "The share of each rule's graded transactions that were fraud, blank without labels.",
            SHARE,
            {"{{rule}}": "max by (rule) (csarf_rule_precision)"},
            width=12,
        ).max(1),
    ]


def _model() -> list[Panel]:
    return [
        lines(
            "Model version",
            "Examples learned by the model that each instance scores with.",
            COUNT,
            {"{{instance}}": "csarf_model_version"},
        ),
        lines(
            "Model age",
            "Time since each scorer's model was the learner's latest, and 0 for the learner.",
            SECONDS,
            {"{{instance}}": "csarf_model_age_seconds or on (instance) 0 * csarf_role"},
        ),
        lines(
            "Generation",
            "Rollbacks and promotions so far, equal once the last has reached every instance.",
            COUNT,
            {"{{instance}}": "csarf_model_generation"},
        ),
        lines(
            "Learning stopped",
            "1 while learning is paused, or suspended because only frauds get labels.",
            NUMBER,
            {"paused": "max(csarf_learning_paused)", "suspended": "max(csarf_learning_suspended)"},
        ).max(1),
        lines(
            "Costs",
            "What the vote charges for missing each class.",
            NUMBER,
            {"{{class}}": "max by (class) (csarf_miss_cost)"},
        ),
        lines(
            "Leaves",
            "Leaves of the voting trees, which fall when a drift replaces a tree.",
            COUNT,
            {"leaves": "max(csarf_model_leaves)"},
        ),
        lines(
            "Booster",
            "Its share of the log-odds, and the share of time that learning waits for its fits.",
            NUMBER,
            {
                "share": "max(csarf_booster_share)",
                "waiting": "max(rate(csarf_fit_wait_seconds_total[$__rate_interval]))",
            },
        ).max(1),
    ]


def _health() -> list[Panel]:
    return [
        figure("Instances up", "Instances that answered the last scrape.", COUNT, "sum(up)"),
        figure(
            "Learners up",
            "Instances that learn, of which there must be exactly one.",
            COUNT,
            'count(csarf_role{role!="scorer"}) or vector(0)',
        ),
        figure(
            "Warming up",
            "Instances whose model has seen too few labels to be trusted.",
            COUNT,
            "sum(csarf_warming_up)",
        ),
        figure(
            "Alerts firing",
            "Prometheus alerts that fire now, each with an entry in the runbook.",
            COUNT,
            'count(ALERTS{alertstate="firing"}) or vector(0)',
        ),
        lines(
            "Consumer lag",
            "Records not read yet, as of the broker's last answer.",
            COUNT,
            {"{{topic}}": "sum by (topic) (csarf_consumer_lag)"},
        ),
        lines(
            "Waiting",
            "Instances whose work on Kafka is held up, by cause.",
            COUNT,
            {"{{cause}}": "sum by (cause) (csarf_waiting)"},
        ),
        lines(
            "Checkpoint age",
            "How much work a crash would repeat.",
            SECONDS,
            {"age": "max(csarf_checkpoint_age_seconds)"},
        ),
        lines(
            "Spool",
            "REST scores on each instance's disk, which pile up while the broker is away.",
            BYTES,
            {"{{instance}}": "csarf_spool_bytes"},
            width=12,
        ),
        lines(
            "Lost records",
            "Records deleted unread, partitions replaced and spool files damaged since a start.",
            COUNT,
            {
                "records": "sum(csarf_lost_records_total)",
                "partitions": "sum(csarf_replaced_partitions_total)",
                "spool files": "sum(csarf_served_dropped_total)",
            },
            width=12,
        ),
        lines(
            "Memory",
            "Memory held by the learner's model, and by each instance with its worker.",
            BYTES,
            {
                "model": "max(csarf_model_bytes)",
                "{{instance}}": "process_resident_memory_bytes",
            },
            width=12,
        ),
        lines(
            "CPU",
            "The share of one core that each instance uses, with its worker.",
            SHARE,
            {"{{instance}}": rate("process_cpu_seconds_total", by="instance")},
            width=12,
        ),
    ]


def _fraud(name: str, window: str = "recent") -> str:
    return f'max(csarf_{name}{{class="fraud", window="{window}"}})'


def _bound(bound: str) -> str:
    return f'max(csarf_precision_bounds{{bound="{bound}", window="recent"}})'


def _overall(name: str, window: str = "recent") -> str:
    return f'max(csarf_{name}{{window="{window}"}})'
