"""A boosted model in the service: a crash in a fit, a slow fit, a rollback and a scorer."""

import signal
import time

import pytest

from csarf import modelfile
from csarf.boosting import background
from csarf_service.config import load_config
from tests.e2e.learner import unbroken
from tests.e2e.test_late_labels import committed
from tests.service.samples import payments

BOOSTED = {"name": "csarf-boosted", "n_models": 3}
IN_A_FIT = 1230  # one begins at 1,220 examples, and is taken up at 1,297
PROBE = {"amount": 210, "age": 40, "country": "DE"}


@pytest.mark.brokers("mock")
def test_a_kill_during_a_fit_changes_nothing_and_a_rollback_brings_that_fit_back(
    tmp_path, topics, serve, csarf
):
    rows = list(payments(2000))
    service = serve(model=BOOSTED, state={"checkpoint_seconds": 0.2})
    topics.send(rows[:IN_A_FIT])
    service.until(lambda: committed(topics) == IN_A_FIT)
    service.until_graded(IN_A_FIT)
    booster = service.http.get("/v1/model").json()["booster"]
    assert (booster["fits"], booster["is_fitting"], booster["sample_rows"]) == (4, True, IN_A_FIT)
    assert 0 < booster["share"] == service.metric("csarf_booster_share") < 1
    during = service.http.get("/v1/model/export").content
    service.stop(signal.SIGKILL)

    service = serve(model=BOOSTED)
    service.until(lambda: len(service.http.get("/v1/model/versions").json()) >= 2)
    topics.send(rows[IN_A_FIT:])
    service.until_graded(len(rows))
    expected = unbroken(load_config(tmp_path / "csarf.toml"), rows).model
    assert service.http.get("/v1/model/export").content == modelfile.to_bytes(expected)
    served = service.http.post("/v1/score?record=false", json=PROBE).json()["score"]
    for_scorers = modelfile.from_bytes(service.http.get("/v1/model/export?sample=false").content)
    assert served == for_scorers.score_dict(PROBE)[0] == expected.score_dict(PROBE)[0]
    assert len(for_scorers.booster.sample) == 0

    csarf("model", "rollback", f"0-{IN_A_FIT}", "--url", service.url)
    assert service.http.get("/v1/model/export").content == during


@pytest.mark.brokers("mock")
def test_a_learner_that_waits_for_a_fit_says_so(topics, learner_of, monkeypatch, caplog):
    real_fit = background.fit

    def slow_fit(*arguments):
        while "waits for the booster's fit" not in caplog.text:
            time.sleep(0.01)
        return real_fit(*arguments)

    monkeypatch.setattr(background, "fit", slow_fit)
    topics.send(list(payments(600)))
    learner = learner_of(model=BOOSTED).until_graded(600)
    assert learner.status.job.fit_wait_seconds > 0.5
    assert learner.view.summary.booster.fits == 1
