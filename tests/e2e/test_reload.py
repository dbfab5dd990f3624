"""Rules in a running service, and reading the config again."""

import contextlib
import itertools
import math
import os
import pty
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest

from csarf import modelfile
from csarf_service.config import load_config
from csarf_service.worker.commands import ExportModel, Reload
from tests.e2e.harness import CSARF
from tests.e2e.roles import Deployment
from tests.service.samples import payments

pytestmark = pytest.mark.brokers("mock")

BIG = '[[rules]]\nname = "big"\nwhen = "amount > {}"\ndecision = "review"\n'
LISTED = '[[rules]]\nname = "listed"\nfield = "id"\nin_file = "ids.txt"\ndecision = "block"\n'
LABELS = {"labels": {"missing": "ignore"}}


def append(path, text):
    path.write_text(path.read_text() + text)
    return path


def rule_for(service, **transaction):
    return service.http.post("/v1/score", json=transaction).json()["rule"]


def figures(service):
    return [tuple(rule.values()) for rule in service.http.get("/v1/rules").json()["rules"]]


def test_a_reload_reaches_both_processes_and_a_bad_file_neither(serve, write_config, topics):
    service = serve(**LABELS)
    changes = {"model": {"threshold": 0.25, "n_models": 3}, "http": {"admin_keys": ["new"]}}
    append(write_config(**LABELS, **changes), BIG.format(1000))

    assert service.http.post("/v1/reload").json() == {
        "rules": 1,
        "changed": ["model.threshold", "http.admin_keys", "rules"],
        "needs_restart": ["model.n_models"],
    }
    assert "need a restart: model.n_models" in service.log
    for path in ("/v1/score", "/v1/score/batch", "/v1/labels", "/v1/reload"):
        assert service.http.post(path).status_code == 401
    service.http.headers["Authorization"] = "Bearer new"
    assert service.http.get("/v1/model").json()["threshold"] == 0.25
    assert service.metric("csarf_rule_hits_total", rule="big") == 0
    assert math.isnan(service.metric("csarf_rule_precision", rule="big"))

    append(write_config(**LABELS, http={"admin_keys": ["newer"]}), BIG.format(5) + LISTED)
    refusal = service.http.post("/v1/reload")
    assert (refusal.status_code, "rule 'listed'" in refusal.text) == (409, True)

    assert rule_for(service, id="rest", amount=2000) == "big"
    assert rule_for(service, id="small", amount=10) is None
    topics.send(
        [{"id": "a", "amount": 2000}, {"id": "b", "amount": 10}, {"id": "c", "amount": 1e4}]
    )
    rules = {score["id"]: score["rule"] for score in topics.scores(5)}
    assert [rules[id_] for id_ in "abc"] == ["big", None, "big"]
    service.http.post("/v1/labels", json=[{"id": "rest", "label": 1}, {"id": "a", "label": 0}])
    service.until(lambda: figures(service) == [("big", "review", 3, 2, 1, 0.5)], 30)
    assert service.metric("csarf_rule_hits_total", rule="big") == 3
    assert service.metric("csarf_rule_precision", rule="big") == 0.5


def test_sighup_to_the_group_at_any_moment_reloads_and_drops_no_request(
    launch, write_config, tmp_path
):
    (tmp_path / "ids.txt").write_text("old\n")
    service = launch("serve", "--config", append(write_config(), LISTED))

    def hang_up_until(line):
        before = service.log.count(line)
        service.until(
            lambda: (
                os.killpg(service.process.pid, signal.SIGHUP) or service.log.count(line) > before
            )
        )

    service.until(lambda: subprocess.run(["pgrep", "-P", str(service.process.pid)]).returncode == 0)
    hang_up_until("Serving on")
    service.ready()
    is_done = threading.Event()

    def call():
        with httpx2.Client(base_url=service.url, timeout=30, trust_env=False) as http:
            replies = []
            while not is_done.wait(0.005):
                reply = http.post("/v1/score", json={"id": "n299999", "amount": 1})
                replies.append(reply.raise_for_status().json()["rule"])
            return replies

    with ThreadPoolExecutor(3) as pool:
        callers = [pool.submit(call) for _ in range(3)]
        try:
            (tmp_path / "new.txt").write_text("".join(f"n{n}\n" for n in range(300_000)))
            (tmp_path / "new.txt").replace(tmp_path / "ids.txt")
            hang_up_until("Changed: rules")
            service.until(lambda: figures(service)[0][2] > 30)
        finally:
            is_done.set()

    for caller in callers:
        assert [rule for rule, _ in itertools.groupby(caller.result())] == [None, "listed"]
    assert service.stop() == 0, service.log
    assert "changed nothing" not in service.log


def test_a_sighup_during_the_imports_ends_nothing():
    script = (
        "import os; from csarf_service import cli\n"
        "cli.build_app = lambda _: lambda: os.kill(os.getpid(), 1); cli.main()"
    )
    assert subprocess.run([sys.executable, "-c", script, "serve"]).returncode == 0


def test_a_scorer_reloads_and_counts_its_own_hits(launch, write_config, topics, tmp_path):
    deployment = Deployment(launch, write_config)
    deployment.start("learner", wait=False)
    scorer = deployment.start("scorer")
    append(tmp_path / "scorer.toml", BIG.format(-1))

    assert scorer.http.post("/v1/reload").json()["changed"] == ["rules"]

    topics.send(payments(3))
    assert rule_for(scorer, amount=1) == "big"
    scorer.until(lambda: figures(scorer) == [("big", "review", 4, None, None, None)])
    assert "csarf_rule_precision" not in scorer.http.get("/metrics").text


def test_closing_its_terminal_still_ends_the_service(write_config):
    ours, theirs = pty.openpty()
    command = [*CSARF, "serve", "--config", write_config(), "--port", "0"]
    with subprocess.Popen(command, stderr=theirs) as process, contextlib.ExitStack() as stack:
        stack.callback(process.kill)
        os.close(theirs)
        with os.fdopen(ours, "rb") as terminal:
            next(line for line in terminal if b"Serving on" in line)
        process.send_signal(signal.SIGHUP)

        assert process.wait(60) >= 0


@pytest.mark.brokers("mock")
def test_scorers_get_a_reloaded_threshold_though_nothing_is_learned(learner_of, write_config):
    learner = learner_of()
    etag = learner.obey(ExportModel("")).etag
    learner.obey(Reload(load_config(write_config(model={"threshold": 0.123}))))

    assert modelfile.from_bytes(learner.obey(ExportModel(etag)).model).parameters.threshold == 0.123
