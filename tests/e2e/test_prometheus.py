"""A real Prometheus is asked all that Grafana and the alerts would ask.

It scrapes the demo as the job `demo`, and a learner with two scorers as the job `csarf`.
"""

import contextlib
import math
import re
import signal

import pytest
from prometheus_client.parser import text_string_to_metric_families

from csarf_service.offline import simulator
from tests.deploy.files import ALERTS, CHECKOUT, DASHBOARD, PANELS
from tests.deploy.prometheus import Prometheus
from tests.deploy.promtool import promtool
from tests.e2e.harness import Running, Topics, to_toml
from tests.mock_cluster import MockCluster
from tests.service.samples import SCHEMA, payments
from tests.tools import require

JOBS = ["csarf", "demo"]
INTERVALS = {"$__rate_interval": "5m", "$__interval": "1s"}
SECTIONS = {
    "schema": SCHEMA | {"entities": ["country"]},
    "challenger": {"n_models": 3},
    "labels": {"missing": "ignore"},
    "costs": {"review": 5, "false_block": 40},
    "[rules]": {"name": "large", "when": "amount > 400", "decision": "review"},
}
N_PAYMENTS = 4000
EXAMPLE = simulator.example()


@pytest.fixture(scope="module")
def start(tmp_path_factory):
    require("prometheus")
    with contextlib.ExitStack() as stack:

        def start(*arguments, sections=None):
            folder = tmp_path_factory.mktemp(arguments[0])
            (folder / "csarf.toml").write_text(to_toml(sections or {}))
            running = Running(folder, *arguments)
            stack.callback(running.stop, signal.SIGKILL)
            return running

        yield start


@pytest.fixture(scope="module")
def demo(start):
    # Fast enough for fraud to change its pattern every few seconds.
    return start("demo", "--rate", 10_000, "--label-delay", "1s")


@pytest.fixture(scope="module")
def topics():
    with contextlib.closing(MockCluster()) as broker:
        yield Topics(broker)


@pytest.fixture(scope="module")
def cluster(start, topics):
    """The learner, and then its scorers."""
    sections = topics.settings() | SECTIONS
    # A scorer that is starved for longer leaves its group, and some payments are scored twice.
    sections["kafka.client"] = {"session.timeout.ms": 10_000, "heartbeat.interval.ms": 500}
    learner = start("serve", "--role", "learner", sections=sections).ready()
    sections["scorer"] = {"learner_url": learner.url}
    scorers = [start("serve", "--role", "scorer", sections=sections) for _ in range(2)]
    return [learner, *(scorer.ready() for scorer in scorers)]


@pytest.fixture(scope="module")
def prometheus(tmp_path_factory, demo, cluster, topics):
    """Once each job has had late labels, a drift, and requests to each scoring route.

    Its queries are held at one moment, since a slow scrape makes a target's series stale.
    """
    instances = {"demo": [demo.ready()], "csarf": cluster}
    targets = {job: [i.url.removeprefix("http://") for i in instances[job]] for job in JOBS}
    server = Prometheus(tmp_path_factory.mktemp("prometheus"), targets)
    try:
        server.ready()
        demo.until(lambda: server.query("sum(up offset 2s) == 4"))
        for scorer in [demo, *cluster[1:]]:
            scorer.http.post("/v1/score", json=EXAMPLE).raise_for_status()
            scorer.http.post("/v1/score/batch", json=[EXAMPLE]).raise_for_status()
        feed_with_a_drift(topics, *cluster[:2])
        conditions = [
            "sum(up) == 4",
            'sum(csarf_decisions_total{source="rest"}) == 6',
            f'sum(csarf_decisions_total{{job="csarf"}}) == {N_PAYMENTS + 4}',
            f'sum(csarf_pending{{job="csarf"}}) == {N_PAYMENTS + 4}',
            f'sum(csarf_learned_total{{job="csarf"}} offset 2s) == {N_PAYMENTS}',
            "count(increase(csarf_drifts_total[5m] offset 2s) > 0) == 2",
        ]
        demo.until(lambda: server.hold_if(" and ".join(conditions)), 300)
        demo.last_metrics = demo.http.get("/metrics").text
        demo.stop(signal.SIGKILL)  # it takes most of a core
        yield server
    finally:
        server.stop()


def feed_with_a_drift(topics, learner, scorer):
    """In two halves, so that the second is scored by a model that has learned the first."""
    for first in (0, N_PAYMENTS // 2):
        rows = list(payments(N_PAYMENTS // 2, seed=first, first=first))
        labels = [{"id": row["id"], "label": row.pop("label") ^ (first > 0)} for row in rows]
        for partition in range(4):
            topics.send(rows[partition::4], partition=partition)
        topics.send(labels, "labels")
        learner.until_graded(first + len(rows))
        scorer.until(lambda: scorer.metric("csarf_model_version") >= N_PAYMENTS // 2)


def numbers(prometheus, job, query, is_instant=False):
    """What Grafana would draw. NaN draws nothing, so it isn't data."""
    for name, value in (INTERVALS | {"$job": job}).items():
        query = query.replace(name, value)
    if is_instant:
        points = [series["value"] for series in prometheus.query(query)]
    else:
        now = prometheus.moment
        found = prometheus.get("query_range", query=query, start=now - 300, end=now, step=1)
        points = [point for series in found["result"] for point in series["values"]]
    return [float(value) for _, value in points if math.isfinite(float(value))]


@pytest.mark.parametrize("job", JOBS)
@pytest.mark.parametrize("panel", PANELS, ids=lambda panel: panel["title"])
def test_every_query_of_a_panel_returns_data(prometheus, panel, job):
    assert panel["targets"]
    if job == "demo" and panel["title"].startswith(("Rule ", "Challenger")):
        pytest.skip("The demo has no rules, and no challenger.")
    for target in panel["targets"]:
        assert numbers(prometheus, job, target["expr"], target["instant"]), target["expr"]


def test_with_scorers_the_panels_count_each_thing_once(prometheus, cluster):
    def shown(title):
        (panel,) = [panel for panel in PANELS if panel["title"] == title]
        return numbers(prometheus, "csarf", panel["targets"][0]["expr"], is_instant=True)

    quality = cluster[0].quality()
    assert shown("Instances up") == [3]
    assert shown("Learners up") == [1]
    assert shown("Recall") == [pytest.approx(quality["recall"]["fraud"])]
    assert shown("Fraud money missed") == [pytest.approx(quality["money"]["fraud_missed"])]
    assert shown("Savings") == [pytest.approx(quality["money"]["savings"])]
    assert sum(shown("Pending transactions")) == N_PAYMENTS + 4  # and the REST requests
    assert sorted(age > 0 for age in shown("Model age")) == [False, True, True]
    scored = 'sum(csarf_decisions_total{job="$job"})'
    assert numbers(prometheus, "csarf", scored, is_instant=True) == [N_PAYMENTS + 4]


@pytest.mark.parametrize("job", JOBS)
def test_drift_is_marked(prometheus, job):
    assert DASHBOARD["annotations"]["list"]
    for annotation in DASHBOARD["annotations"]["list"]:
        assert numbers(prometheus, job, annotation["expr"]), annotation["name"]


def test_the_variables_offer_the_values_that_the_queries_were_given(prometheus):
    variables = [v for v in DASHBOARD["templating"]["list"] if v["type"] == "query"]

    assert variables
    for variable in variables:
        metric, label = re.fullmatch(r"label_values\((.+), (\w+)\)", variable["query"]).groups()
        values = prometheus.get(f"label/{label}/values", **{"match[]": metric})
        assert values == JOBS


@pytest.mark.parametrize("name", ALERTS)
def test_every_series_that_an_alert_names_exists(prometheus, name):
    query = ALERTS[name]["expr"]
    selectors = re.findall(r"\b(?:csarf_\w+|process_\w+|up|\w+(?=\{))\b(?:\{.*?\})?", query)

    assert selectors
    assert [selector for selector in selectors if not prometheus.query(selector)] == []
    prometheus.query(query)  # labels that don't match up are an error only on real series


def test_prometheus_loads_every_alert(prometheus):
    groups = prometheus.get("rules")["groups"]

    assert {rule["name"] for group in groups for rule in group["rules"]} == set(ALERTS)


def test_the_metrics_follow_prometheuss_conventions(cluster):
    for instance in cluster[:2]:
        promtool("check", "metrics", stdin=instance.http.get("/metrics").text)


def test_the_reference_lists_the_metrics_that_are_served(cluster):
    text = "".join(instance.http.get("/metrics").text for instance in cluster)
    served = set(re.findall(r"^# TYPE (csarf_\w+)", text, re.MULTILINE))
    reference = (CHECKOUT / "docs" / "metrics.md").read_text()

    assert set(re.findall(r"^- `(csarf_\w+)", reference, re.MULTILINE)) == {
        name for name in served if not name.endswith("_created")
    }


def test_the_confusion_matrix_agrees_with_the_figures_above_it(prometheus, demo):
    families = text_string_to_metric_families(demo.last_metrics)
    recent = {
        (sample.name, *(value for _, value in sorted(sample.labels.items()))): sample.value
        for family in families
        for sample in family.samples
        if sample.labels.pop("window", None) == "recent"
    }

    tp = recent["csarf_confusion", "fraud", "fraud"]
    fn = recent["csarf_confusion", "fraud", "legit"]
    fp = recent["csarf_confusion", "legit", "fraud"]
    assert recent["csarf_recall", "fraud"] == pytest.approx(tp / (tp + fn))
    assert recent["csarf_precision", "fraud"] == pytest.approx(tp / (tp + fp))
