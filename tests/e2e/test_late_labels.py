"""Late labels through a real process and broker."""

import json
import signal
from collections import Counter

import polars as pl
import pytest
from confluent_kafka import TopicPartition

from tests.service.samples import payments, timed_payments


@pytest.mark.brokers("kafka")
def test_the_service_gives_exactly_a_backtests_figures(
    tmp_path, topics, write_config, launch, csarf
):
    file, predictions = tmp_path / "rows.csv", tmp_path / "predictions.csv"
    timed_payments(3000).drop("known").write_csv(file)
    config = write_config(
        schema={"time": "ts"},
        model={"seed": 1, "objective": "savings", "max_alert_rate": 0.1},
        labels={"missing": "ignore"},
        costs={"review": 5, "false_block": 40},
    )
    topics.broker.create_topic(topics.name("transactions"), 1)
    replay = csarf("replay", file, "--config", config, "--label-delay", "2h")
    assert "3,000 labels" in replay.out
    service = launch("serve", "--config", config)
    flags = """--label label --id id --time ts --amount amount --label-delay 2h --warmup 0 --json
        --objective savings --max-alert-rate 0.1 --review-cost 5 --false-block 40"""
    backtest = csarf("evaluate", file, *flags.split(), "--predictions", predictions)

    service.ready().until_graded(3000)
    (figures,) = json.loads(backtest.out)
    assert service.quality().items() <= figures.items()
    assert service.quality()["money"]["savings"] > 0.3
    served = [score["score"] for score in topics.scores(3000)]
    assert served == pl.read_csv(predictions)["score"].to_list()


@pytest.mark.brokers("mock", "kafka")
def test_pending_transactions_and_labels_survive_kill_9(topics, serve):
    rows = list(payments(630))
    labels = [{"id": row["id"], "label": row.pop("label")} for row in rows]
    from_kafka, over_rest, after_their_labels = rows[:580], rows[580:600], rows[600:]

    # First life: a checkpoint holds waiting transactions, grades and early labels.
    service = serve(labels={"missing": "ignore"}, state={"checkpoint_seconds": 0.2})
    topics.send(from_kafka[:400])
    assert service.http.post("/v1/score/batch", json=over_rest[:10]).status_code == 200
    topics.send(labels[:200] + labels[600:615], "labels")
    service.until_graded(200)
    service.until(lambda: committed(topics) == 400 + 10 + 215)
    service.stop(signal.SIGKILL)

    # Second life: none of it reaches a checkpoint.
    service = serve(labels={"missing": "ignore"}, state={"checkpoint_seconds": 3600})
    topics.send(from_kafka[400:])
    assert service.http.post("/v1/score/batch", json=over_rest[10:]).status_code == 200
    posted = labels[200:450] + labels[585:595] + labels[615:]
    assert service.http.post("/v1/labels", json=posted).status_code == 202
    service.until_graded(460)
    service.until(lambda: len(topics.read("served")) == 20 and topics.scores(600))
    service.stop(signal.SIGKILL)

    service = serve(labels={"missing": "ignore"})
    topics.send(after_their_labels)
    assert service.http.post("/v1/labels", json=labels[:600]).status_code == 202
    service.until_graded(630)

    service.until(lambda: service.http.get("/v1/model").json()["model_version"] == 630)
    # The second life's 180 are scored again, and then the repeat is the one that is graded.
    decisions = {score["id"]: score["decision"] for score in topics.scores(630 + 180)}
    cells = Counter((label["label"], decisions[label["id"]] != "approve") for label in labels)
    expected = {"tp": cells[1, 1], "fp": cells[0, 1], "tn": cells[0, 0], "fn": cells[1, 0]}
    assert service.quality()["confusion"] == expected
    assert expected["tp"] > 0


def committed(topics):
    """Records that a checkpoint covers, since the learner commits its offsets after each."""
    consumer = topics.consumer()
    names = [topics.name(role) for role in ("transactions", "labels", "served")]
    partitions = [
        TopicPartition(name, number)
        for name in names
        for number in consumer.list_topics(name, timeout=30).topics[name].partitions
    ]
    total = sum(max(found.offset, 0) for found in consumer.committed(partitions, 30))
    consumer.close()
    return total
