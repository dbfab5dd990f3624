"""Each release opens what earlier ones stored. When these fail, fix the code, not a fixture."""

import json
import pickle
import tomllib
import zlib

import msgspec
import pytest
from confluent_kafka import TopicPartition
from pydantic import SecretStr

from csarf import CSARFClassifier
from csarf.decisions.policy import DECISIONS
from csarf.profiles.changes import Page
from csarf_service.config import load_config
from csarf_service.core.batch import keys_of
from csarf_service.core.decode.served import decode_served
from csarf_service.core.enrich import new_replica
from csarf_service.core.messages import Position, Record
from csarf_service.core.pipeline import Pipeline
from csarf_service.kafka import commits
from csarf_service.state.cache import CACHE_FILE, CACHED_MODEL, Export
from csarf_service.state.folder import StateFolder
from csarf_service.state.profile_cache import PAGE, ProfileCache
from csarf_service.state.spool import SpoolReader
from csarf_service.state.versions import Versions
from tests.formats.stream import (
    ESTIMATORS,
    FIXTURES,
    PROBES,
    START,
    WITH_A_CARD,
    challenged,
    config_of,
    probe,
    record,
    stored,
    unpacked,
)

SETS = sorted(FIXTURES.glob("[0-9]*"))
STATES = ["with-labels", "without-labels"]
ENVELOPE_BYTES = 44
since_set_2 = pytest.mark.parametrize("folder", SETS[1:], indirect=True, ids=lambda path: path.name)
since_set_3 = pytest.mark.parametrize("folder", SETS[2:], indirect=True, ids=lambda path: path.name)
since_set_4 = pytest.mark.parametrize("folder", SETS[3:], indirect=True, ids=lambda path: path.name)


@pytest.fixture(params=SETS, ids=lambda path: path.name)
def folder(request, tmp_path):
    return unpacked(request.param, tmp_path / "set")


@pytest.fixture
def recorded(folder):
    return json.loads((folder / "recorded.json").read_text())


def assert_holds(new, old, where=""):
    """All of `old` is in `new`, which may have gained keys. Numbers agree to 1e-9."""
    if isinstance(old, bytes) and old.startswith(b"CSARF"):
        new, old = (msgspec.msgpack.decode(data[ENVELOPE_BYTES:]) for data in (new, old))
    if isinstance(old, dict):
        for key, value in old.items():
            assert_holds(new[key], value, f"{where}/{key}")
    elif isinstance(old, list):
        for index, (ours, theirs) in enumerate(zip(new, old, strict=True)):
            assert_holds(ours, theirs, f"{where}/{index}")
    else:
        is_same = new == (pytest.approx(old, rel=0, abs=1e-9) if isinstance(old, float) else old)
        assert is_same, where


def graded(pipeline):
    """Legitimate payments and frauds."""
    cells = pipeline.quality()["all"].confusion
    return cells.tn + cells.fp, cells.tp + cells.fn


def pending(pipeline):
    return pipeline.ledger.status().pending


def fraud_label(id_):
    return record("chargebacks", 200, {"payment": id_, "verdict": "fraud"})


@pytest.mark.parametrize(
    ("folder", "name"),
    [(path, name) for name in ESTIMATORS for path in SETS[4 if name == "csarf-boosted" else 0 :]],
    indirect=["folder"],
    ids=lambda value: getattr(value, "name", value),
)
def test_a_model_file_scores_as_it_did_and_learns_on(folder, recorded, name):
    path = folder / f"{name}.csarf"
    model = ESTIMATORS[name].load(path)
    answers = [[model.predict_proba_one(x)["fraud"], model.predict_one(x)] for x in PROBES]
    model.save(folder / "again")

    assert_holds(answers, recorded[name])
    assert_holds((folder / "again").read_bytes(), path.read_bytes())
    for _ in range(200):
        model.learn_one(PROBES[0], "fraud")
    assert (answers[0][1], model.predict_one(PROBES[0])) == ("ok", "fraud")


@pytest.mark.parametrize("strategy", ["global", "local", "calibrated"])
def test_a_saved_model_keeps_its_strategy_through_pickles_and_clones(folder, recorded, strategy):
    loaded = CSARFClassifier.load(folder / f"csarf-{strategy}.csarf")
    unpickled = pickle.loads(pickle.dumps(loaded))

    for model in (loaded, unpickled, loaded.clone(), unpickled.clone()):
        assert model.strategy == model._model.parameters.strategy == strategy
    for model in (unpickled, loaded.clone(include_attributes=True)):
        answers = [[model.predict_proba_one(x)["fraud"], model.predict_one(x)] for x in PROBES]
        assert_holds(answers, recorded[f"csarf-{strategy}"])


@pytest.mark.parametrize("name", STATES)
def test_a_checkpoint_is_opened_whole(folder, recorded, name):
    old = (folder / name / "checkpoint-000000000002.bin").read_bytes()
    state = StateFolder(config_of(folder, name))
    state.save(state.positions)
    new = max((folder / name).glob("checkpoint-*")).read_bytes()

    assert state.positions == {"payments": {0: Position(201, (200, 1000 * START), 1, 5)}}
    before, after = (msgspec.msgpack.decode(data[ENVELOPE_BYTES:]) for data in (old, new))
    del before["number"], before["ledger"]  # each save moves these on
    if late := before["pipeline"].pop("late", None):  # version 1, whose other parts are converted
        del late["coverage"]["n_frauds"]  # now counted from the window
        assert_holds(after["pipeline"]["ledger"]["coverage"], late["coverage"])
        del before["pipeline"]["ids"], before["pipeline"]["grades"]["recent"]
    assert_holds(after, before)
    assert_holds(msgspec.to_builtins(state.pipeline.quality()), recorded[name]["quality"])
    assert_holds(probe(state.pipeline, 200), recorded[name]["scores"])
    assert_holds(challenged(state.pipeline), recorded[name].get("challenger"))


def test_remembered_ids_still_tell_a_retry_from_a_first_label(folder):
    pipeline = StateFolder(config_of(folder, "without-labels")).pipeline
    legit, frauds = graded(pipeline)
    for id_ in ("t199", "t197"):  # one has this label already, and one has none
        pipeline.process(
            [record("payments", 200, PROBES[0] | {"payment": id_, "verdict": "fraud"})]
        )

    assert (pipeline.counts.repeats, pipeline.counts.learned) == (2, 1)
    assert graded(pipeline) == (legit, frauds + 1)


def test_pending_transactions_still_meet_their_labels(folder):
    pipeline = StateFolder(config_of(folder, "with-labels")).pipeline
    legit, frauds = graded(pipeline)
    assert pending(pipeline) == {"waiting": 60, "settled": 140, "early_label": 1}

    # One waits, one holds this label, and one matured as legitimate.
    pipeline.process([fraud_label(id_) for id_ in ("t197", "t199", "t3")])
    pipeline.process([record("payments", 200, PROBES[0] | {"payment": "t200"})])
    assert pipeline.counts.labels == {"matched": 1, "duplicate": 1, "reversal": 1}
    assert pending(pipeline)["early_label"] == 0

    pipeline.process([record("payments", 330, PROBES[0] | {"payment": "later"})])
    n_legit = pipeline.counts.expired["legit"]
    assert n_legit + pipeline.counts.expired["unverified"] == 58
    assert graded(pipeline) == (legit + n_legit - 1, frauds + 4)
    assert pipeline.counts.learned == n_legit + 4


@since_set_2
def test_a_transaction_is_looked_up_as_it_was_stored(folder, recorded):
    pipeline = StateFolder(config_of(folder, "with-labels")).pipeline
    lookups = recorded["with-labels"]["lookups"]

    assert_holds([stored(pipeline, row["id"]) for row in lookups], lookups)


@since_set_2
def test_a_spool_is_read_on_from_what_was_sent(folder, recorded):
    ((ids, (score,), served),) = SpoolReader(folder).read()

    assert (ids, json.loads(score)) == (["s1"], recorded["served"])
    assert served == [(folder / "served.json").read_bytes()]


@pytest.mark.parametrize(
    ("name", "id_", "is_recent"),
    [("with-labels", "t198", True), ("with-labels", "t2", False), ("without-labels", "t198", True)],
)
def test_a_reversal_replaces_a_stored_grade_in_its_windows(folder, name, id_, is_recent):
    pipeline = StateFolder(config_of(folder, name)).pipeline

    def cells():
        windows = [pipeline.quality()[window].confusion for window in ("all", "recent")]
        return [(cells.tn + cells.fp, cells.tp + cells.fn) for cells in windows]

    (legit, frauds), (recent_legit, recent_frauds) = cells()
    pipeline.process([record("payments", 200, PROBES[0] | {"payment": id_, "verdict": "fraud"})])

    assert pipeline.counts.regraded == 1
    assert cells() == [
        (legit - 1, frauds + 1),
        (recent_legit - is_recent, recent_frauds + is_recent),
    ]


def test_the_ledger_goes_back_to_the_checkpoint_before(folder):
    (folder / "with-labels" / "checkpoint-000000000002.bin").unlink()
    pipeline = StateFolder(config_of(folder, "with-labels")).pipeline
    pipeline.process([fraud_label("t199"), fraud_label("t200")])

    assert pipeline.counts.labels == {"matched": 1, "early": 1}


def test_a_kept_version_is_listed_and_loads(folder, recorded):
    versions = Versions(folder / "with-labels")
    (version,) = versions.kept()
    served = recorded["with-labels"]["scores"]

    assert version.saved_at.timestamp() == START
    assert version.name == f"2-{served[0]['model_version']}"
    model = versions.load(version)
    assert_holds([model.score_dict(x)[0] for x in PROBES], [score["score"] for score in served])


def test_a_scorers_cached_model(folder):
    export = CACHED_MODEL.open((folder / CACHE_FILE).read_bytes(), Export)

    assert (export.generation, export.etag) == (2, '"an-etag"')
    assert export.model == (folder / "csarf-calibrated.csarf").read_bytes()


def test_a_served_record_is_read_and_meets_its_label(folder, recorded):
    config = config_of(folder, "with-labels")
    served = Record(
        "payments-served", 0, 0, START + 12_000, b"s1", (folder / "served.json").read_bytes()
    )
    batch, _ = decode_served(config.fields, [served.value], [0.0])
    score, decision = batch.served[["score", "decision"]].item()

    assert (batch.ids.item(), batch.times.item()) == ("s1", START + 12_000)
    assert batch.values.tolist() == [[480, 22, zlib.crc32(b"XX")]]
    assert_holds([score, DECISIONS[decision]], [recorded["csarf-calibrated"][3][0], "review"])

    pipeline = StateFolder(config).pipeline
    pipeline.process([served])
    pipeline.process([fraud_label("s1")])
    assert pipeline.counts.labels == {"matched": 1}
    assert_holds(stored(pipeline, "s1"), recorded.get("served", {"model_version": None}))


@since_set_3
def test_stored_profiles_give_the_features_that_they_did(folder, recorded):
    pipeline = StateFolder(config_of(folder, "with-profiles")).pipeline
    pipeline.process([WITH_A_CARD])

    assert recorded["with-profiles"]["features"]["card_frauds_30d"] > 0.9
    assert_holds(stored(pipeline, "c1"), recorded["with-profiles"])


@since_set_3
def test_a_label_in_stored_profiles_can_be_taken_back(folder):
    pipeline = StateFolder(config_of(folder, "with-profiles")).pipeline
    pipeline.process([record("chargebacks", 120, {"payment": "t119", "verdict": "ok"})])
    pipeline.process([WITH_A_CARD])

    assert stored(pipeline, "c1")["features"]["card_frauds_30d"] == 0


@since_set_3
@pytest.mark.parametrize("source", ["cache", "page", "served record"])
def test_a_scorers_profiles_reach_the_learner_as_they_did(folder, recorded, source):
    config = config_of(folder, "with-profiles")
    learner, replica = StateFolder(config).pipeline, new_replica(config)
    if source == "cache":
        ProfileCache(folder, replica)
    elif source == "page":
        replica.apply(PAGE.open((folder / "page.bin").read_bytes(), Page))
    (served,) = Pipeline(config, replica).serve_records(learner.snapshot(), [WITH_A_CARD]).served
    if source == "served record":
        served = (folder / "served-with-profiles.json").read_bytes()
    learner.process([Record("payments-served", 0, 0, WITH_A_CARD.timestamp, None, served)])

    wanted = {name: recorded["with-profiles"][name] for name in ("features", "score")}
    assert_holds(stored(learner, "c1"), wanted)  # a scorer has its own cap on alerts


@since_set_4
@pytest.mark.parametrize("name", STATES)
def test_a_rules_tally_is_kept(folder, recorded, name):
    tallies = StateFolder(config_of(folder, name)).pipeline.rule_tallies.of(["the-eldest"])

    assert tallies["the-eldest"].hits > tallies["the-eldest"].frauds
    assert list(tallies["the-eldest"]) == recorded[name]["rules"]["the-eldest"]


def test_a_stored_row_is_erased_by_a_request_of_format_1(folder):
    state = StateFolder(config := config_of(folder, "with-labels"))
    state.pipeline.process([record("payments", 200, PROBES[0] | {"payment": "after"})])
    request = {"request": "r", "group": "fraud", "keys": keys_of(["t198", "after"]).tolist()}
    value = msgspec.json.encode({"csarf_forget": request})
    state.pipeline.process([Record("chargebacks", 0, 0, START + 12_000, b"r", value)])
    state.save(state.positions)

    files = [path for path in (folder / "with-labels").rglob("*") if path.is_file()]
    assert [path.name for path in files if b"t198" in path.read_bytes()] == []
    assert state.forgotten["r"].transactions == 2
    assert stored(StateFolder(config).pipeline, "t197")["id"] == "t197"


def test_a_commit_of_format_2_is_read():
    position = {"offset": 9, "landmark": [8, 5], "incarnation": 1, "topic_id": "Rt7i"}
    holder = {"state_id": "s", "epoch": 2, "run": "r", "folder": "f", "heartbeat": 3}
    metadata = json.dumps({"position": position, "holder": holder})

    found = commits.decode(TopicPartition("payments", 0, 9, metadata))
    assert_holds(json.loads(msgspec.json.encode(found)), json.loads(metadata))


def test_a_full_config_means_what_it_did(folder):
    written = tomllib.loads((folder / "csarf.toml").read_text())
    written["labels"] |= {"maturity": 7200, "keep": 14_400}
    for section, key in [("state", "directory"), ("model", "initial"), ("challenger", "initial")]:
        if section in written:
            written[section][key] = str(folder / written[section][key])

    def as_text(value):
        return value.get_secret_value() if isinstance(value, SecretStr) else str(value)

    loaded = load_config(folder / "csarf.toml").model_dump(by_alias=True)
    assert_holds(json.loads(json.dumps(loaded, default=as_text)), written)
