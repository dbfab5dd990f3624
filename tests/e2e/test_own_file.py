"""From a user's file to a running service."""

import csv

import pytest

from tests.service.samples import payments

COLUMNS = ["--label", "Verdict", "--positive", "bad"]


@pytest.fixture
def data(tmp_path):
    with (tmp_path / "payments.csv").open("w", newline="") as file:
        rows = csv.writer(file, delimiter=";")
        rows.writerow(["Amount (EUR)", "age", "country", "Verdict"])
        for row in payments(1500):
            rows.writerow([row["amount"], row["age"], row["country"], ["ok", "bad"][row["label"]]])
    return tmp_path / "payments.csv"


@pytest.mark.brokers("mock")  # the README's test does this on Apache Kafka
def test_init_then_replay_then_serve(data, topics, launch, csarf, monkeypatch):
    for name, value in topics.variables().items():
        monkeypatch.setenv(name, value)

    assert "Categorical: country" in csarf("init", data, *COLUMNS).err
    assert "Sent 1,500 transactions" in csarf("replay", data).out
    service = launch("serve").ready()

    service.until_graded(1500)
    confusion = service.quality()["confusion"]
    assert confusion["tp"] + confusion["fn"] == sum(row["label"] for row in payments(1500))
    assert service.http.post("/v1/score", json={"Amount (EUR)": 500}).json()["decision"] == "review"


def test_init_keeps_an_existing_config(tmp_path, data, csarf):
    (tmp_path / "csarf.toml").write_text("mine")
    csarf("init", data, *COLUMNS, status=2)

    assert (tmp_path / "csarf.toml").read_text() == "mine"


@pytest.mark.brokers("mock")
def test_replay_sends_nothing_from_a_file_with_a_fault_in_its_last_row(
    tmp_path, topics, write_config, csarf
):
    (tmp_path / "late.csv").write_text("amount,label\n" + "1.5,0\n" * 30_000 + "abc,1\n")
    topics.send([b"before"])
    result = csarf("replay", "late.csv", "--config", write_config(), status=2)

    assert "amount" in result.err.splitlines()[-1]
    assert len(topics.read("transactions")) == 1
