"""`csarf model`, on a service that has keys."""

import functools
import signal
import threading
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from csarf import CSARFClassifier
from csarf.errors import InputError
from csarf_service.waiting import WaitReason
from csarf_service.worker.commands import ListVersions, RollBack, SetPaused
from tests.service.samples import payments

pytestmark = pytest.mark.brokers("mock")

KEYS = {"api_keys": ["user-key"], "admin_keys": ["admin-key"]}
PROBE = {"amount": 450, "age": 40, "country": "DE"}


def test_wrong_labels_are_undone_and_stay_undone_across_a_kill(
    tmp_path, topics, serve, learner_of, csarf, monkeypatch
):
    def start():
        service = serve(http=KEYS, state={"checkpoint_seconds": 3600})
        service.http.headers["Authorization"] = "Bearer user-key"
        return service

    def model(*arguments, key="admin-key", status=0):
        monkeypatch.setenv("CSARF_API_KEY", key)
        result = csarf("model", *arguments, "--url", service.url, status=status)
        return result.out + result.err

    def probe():
        reply = service.http.post("/v1/score?record=false", json=PROBE).json()
        return reply["model_generation"], reply["model_version"], reply["score"]

    topics.send(payments(1000))
    good = learner_of().until_graded(1000)
    good.stop()
    service = start()
    *_, good_score = probe()
    topics.send(p | {"label": 1 - p["label"]} for p in payments(2000, first=1000))
    service.until_graded(3000)
    assert probe()[2] < good_score

    assert "admin key" in model("pause", key="user-key", status=2)
    assert "paused at 3,000" in model("pause")
    assert "0-1000" in model("list").split()
    assert "no such version" in model("rollback", "0-7", status=2)
    assert "1,000 examples, as generation 1" in model("rollback", "0-1000")
    assert probe() == (1, 1000, good_score)

    service.stop(signal.SIGKILL)
    service = start()
    assert probe() == (1, 1000, good_score)
    assert service.quality()["graded"] == 3000
    topics.send(payments(100, first=3000))
    service.until_graded(3100)
    assert probe()[1] == 1000
    assert service.metric("csarf_learning_paused") == 1
    model("export")
    assert (tmp_path / "model.csarf").read_bytes() == good.model
    assert CSARFClassifier.load(tmp_path / "model.csarf").predict_proba_one(PROBE)[1] == good_score

    model("resume")
    topics.send(payments(100, first=3100))
    service.until_graded(3200)
    assert probe()[:2] == (1, 1100)
    service.stop(signal.SIGKILL)
    assert "Can't reach the service" in model("list", status=1)


def test_a_rollback_can_be_undone_and_outlasts_a_damaged_checkpoint(tmp_path, topics, learner_of):
    topics.send(payments(300))
    learner = learner_of().until_graded(300)
    before = learner.model

    assert learner.obey(RollBack(None)).name == "0-0"
    with pytest.raises(InputError, match="No version of this generation is older"):
        learner.obey(RollBack(None))
    learner.obey(RollBack("0-300"))
    max((tmp_path / "state").glob("checkpoint-*")).write_bytes(b"")

    learner = learner_of()
    assert (learner.view.model.generation, learner.model, learner.graded) == (2, before, 300)


def test_a_version_that_cannot_be_read_is_refused_and_changes_nothing(tmp_path, topics, learner_of):
    topics.send(payments(300))
    learner = learner_of().until_graded(300)
    (path,) = (tmp_path / "state" / "models").glob("*-0-0.csarf")

    path.write_bytes(path.read_bytes()[:-1])
    with pytest.raises(InputError, match="damaged"):
        learner.obey(RollBack("0-0"))
    path.unlink()
    path.mkdir()
    with pytest.raises(InputError, match="can't be read"):
        learner.obey(RollBack("0-0"))
    assert learner.view.model.generation == 0


def test_a_change_that_cannot_be_saved_does_not_happen(tmp_path, topics, learner_of):
    topics.send(payments(300))
    learner = learner_of().until_graded(300)
    before, number = learner.model, int(max((tmp_path / "state").glob("checkpoint-*")).stem[-12:])
    # A rollback saves once before it changes anything, so the checkpoint after that fails.
    (tmp_path / "state" / f"checkpoint-{number + 2:012}.bin.partial").mkdir()

    for command in (RollBack("0-0"), SetPaused(True)):
        with pytest.raises(WaitReason):
            learner.obey(command)
    assert (learner.view.model.generation, learner.status.job.is_paused) == (0, False)
    assert learner.model == before
    assert learner.obey(ListVersions())[-1].name == "0-300"


def test_another_server_at_the_url_leaves_no_model_file(tmp_path, csarf):
    (tmp_path / "v1" / "model" / "export").mkdir(parents=True)
    (tmp_path / "v1" / "model" / "export" / "index.html").write_text("Please log in.")
    handler = functools.partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        result = csarf("model", "export", "--url", url, status=2)
        server.shutdown()

    assert "Check --url" in result.err
    assert not (tmp_path / "model.csarf").exists()
