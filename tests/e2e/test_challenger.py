"""A model's way from shadow to champion, through real processes."""

import signal

import msgspec
import pytest
from playwright.sync_api import expect

from csarf import modelfile
from csarf_service.config import load_config
from csarf_service.worker.commands import ExportChallenger, SetPaused
from tests.e2e.browsing import chromium, tab, visit
from tests.e2e.learner import unbroken
from tests.e2e.test_late_labels import committed
from tests.service.samples import config, payments, records

BLIND, BETTER = {"id": "blind", "ignore": ["amount"]}, {"id": "better", "n_models": 3}
LABELS = {"missing": "ignore"}


def comparison(service):
    return service.http.get("/v1/quality").json()["challenger"]


@pytest.mark.brokers("mock")
def test_a_challenger_shadows_survives_kill_9_and_is_promoted(tmp_path, topics, serve, csarf):
    rows, waiting = list(payments(1500)), list(payments(220, seed=1, first=1500))
    labels = [{"id": row["id"], "label": row.pop("label")} for row in waiting]

    def start(model, challenger, checkpoint_seconds):
        state = {"checkpoint_seconds": checkpoint_seconds}
        return serve(model=model, challenger=challenger, labels=LABELS, state=state)

    # First life: a checkpoint holds both models, and rows that wait with both scores.
    service = start(BLIND, BETTER, 0.2)
    topics.send(rows[:1000] + waiting[:200])
    service.until(lambda: committed(topics) == 1200)
    service.stop(signal.SIGKILL)

    # Second life: none of it reaches a checkpoint.
    service = start(BLIND, BETTER, 3600)
    topics.send(rows[1000:])
    service.until_graded(1500)
    service.stop(signal.SIGKILL)

    # Third life: it is all done again, and ends as if nothing had happened.
    service = start(BLIND, BETTER, 0.2)
    service.until_graded(1500)
    service.until(lambda: committed(topics) == 1700)
    sent = rows[:1000] + waiting[:200] + rows[1000:]
    expected = unbroken(load_config(tmp_path / "csarf.toml"), sent).comparison().windows["all"]
    before = comparison(service)
    assert before["all"] == msgspec.json.decode(msgspec.json.encode(expected))
    alone = unbroken(config(model=BLIND, labels=LABELS), []).process(records(sent)).scores
    served = {(score["id"], score["score"]) for score in topics.scores(1700)}
    assert served == {(score.id, score.score) for score in alone}
    assert service.metric("csarf_challenger_verdict", window="all") == 1
    assert service.http.post("/v1/score/batch", json=waiting[200:]).status_code == 200
    service.until(lambda: committed(topics) == 1720)
    csarf("model", "export", "--challenger", "--url", service.url)
    service.stop(signal.SIGKILL)

    # Promoted: it serves what it would have in shadow, and the rows that waited count for both.
    service = start(BETTER, BLIND, 3600)
    probe = {"amount": 333, "age": 40, "country": "DE"}
    answer = service.http.post("/v1/score?record=false", json=probe).json()
    assert (answer["model_generation"], answer["model_version"]) == (1, 1500)
    assert answer["score"] == modelfile.load(tmp_path / "model.csarf").score_dict(probe)[0]
    assert comparison(service)["all"]["champion"] == before["all"]["challenger"]
    assert service.http.post("/v1/labels", json=labels).status_code == 202
    service.until_graded(1720)
    after = comparison(service)
    assert (after["champion_id"], after["id"], after["model_version"]) == ("better", "blind", 1720)
    assert after["all"]["champion"]["graded"] == before["all"]["champion"]["graded"] + 220
    assert after["all"]["verdict"] == "behind"

    with chromium() as browser, tab(browser, service.url) as page:
        visit(page)
        card = page.get_by_role("region", name="Is the challenger better?")
        expect(card).to_contain_text("Ranks fraud worse, beyond noise")
        sides = [after["all"][side]["average_precision"] for side in ("champion", "challenger")]
        cells = card.get_by_role("row", name="Average precision").get_by_role("cell")
        expect(cells).to_have_text([f"{figure:.3f}" for figure in sides])


@pytest.mark.brokers("mock")
def test_a_new_challenger_never_learns_the_labels_of_a_pause(topics, learner_of):
    sections = {"labels": LABELS, "schema": {"time": "ts"}}
    rows = [row | {"ts": 1_700_002_800 + 36 * n} for n, row in enumerate(payments(500))]
    topics.send(rows[:200])  # a hundred an hour
    learner = learner_of(**sections).until_graded(200)
    learner.obey(SetPaused(True))
    topics.send(rows[200:400])
    learner.until_graded(400).obey(SetPaused(False))
    topics.send(rows[400:])
    learner.until_graded(500).stop()

    learner = learner_of(challenger=BETTER, **sections)
    learner.until(lambda: learner.view.challenger.rows_to_catch_up == 0)
    assert learner.view.challenger.model_version == 300


@pytest.mark.brokers("mock")
def test_a_learner_reports_and_saves_while_a_new_challenger_learns_the_ledger(
    topics, learner_of, monkeypatch
):
    monkeypatch.setattr("csarf_service.core.challenger.catch_up.ROWS_AT_ONCE", 100)
    rows, sections = list(payments(600)), {"labels": LABELS, "state": {"checkpoint_seconds": 1e-9}}
    topics.send(rows[:500])
    learner_of(**sections).until_graded(500).stop()
    topics.send(rows[500:])

    learner = learner_of(challenger=BETTER, **sections)
    learner.until(lambda: learner.view.challenger.rows_to_catch_up == 200)
    assert learner.graded == 500

    learner = learner_of(challenger=BETTER, **sections)  # after a crash
    assert learner.view.challenger.model_version == 200
    learner.until_graded(600)
    expected = unbroken(config(model=BETTER), rows).model
    assert learner.obey(ExportChallenger()) == modelfile.to_bytes(expected)
