"""The rules' figures, and a reload that the worker doesn't take."""

import asyncio
from types import SimpleNamespace

import pytest

from csarf_service.api.backend import Backend
from csarf_service.config import load_config
from csarf_service.config.reloading import ConfigSource
from csarf_service.waiting import WorkerFailed
from tests.service.samples import payments


def test_hits_over_rest_count_where_the_learner_never_hears_of_them(client_of):
    name = 'big "one" \\ {x}'
    client = client_of(100, rules=[{"name": name, "when": "amount > 200", "decision": "review"}])
    labels = [payment["label"] for payment in payments(100) if payment["amount"] > 200]

    client.post("/v1/score", json={"amount": 500})
    client.post("/v1/score?record=false", json={"amount": 500})

    (rule,) = client.get("/v1/rules").json()["rules"]
    assert (rule["name"], rule["hits"], rule["graded"]) == (name, len(labels) + 1, len(labels))
    assert rule["precision"] == sum(labels) / len(labels)
    assert r'csarf_rule_hits_total{rule="big \"one\" \\ {x}"}' in client.get("/metrics").text


def test_a_silent_worker_is_left_with_the_running_settings(tmp_path):
    path, asked = tmp_path / "csarf.toml", []
    path.write_text('[schema]\nnumeric = ["amount"]\n')
    running = load_config(path)
    path.write_text(path.read_text() + "[model]\nthreshold = 0.2\n")

    async def ask(command):
        asked.append(command.config.model.threshold)
        raise WorkerFailed("It may yet do it.")

    async def reload():
        with pytest.raises(WorkerFailed, match="keeps its settings"):
            await backend.reload()
        await asyncio.sleep(0)

    worker = SimpleNamespace(ask=ask, replica=None)
    backend = Backend(running, "all", worker, ConfigSource(path, {}))
    asyncio.run(reload())

    assert (asked, backend.config, backend.reloads) == ([0.2, None], running, 0)
