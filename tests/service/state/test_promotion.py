"""Restarts with other ids: a new challenger, a promotion, and the mistakes on the way."""

import random

import pytest

from csarf import modelfile
from csarf.errors import InputError
from csarf_service.core.challenger.roster import MOST_SET_ASIDE
from csarf_service.core.ledger.lookup import look_up
from csarf_service.core.messages import Record
from csarf_service.core.pipeline import Pipeline
from csarf_service.state.folder import StateFolder
from csarf_service.worker.commands import ListVersions, RollBack
from csarf_service.worker.operations import Operations
from tests.formats.stream import FIXTURES, config_of, unpacked
from tests.service.core.driver import NOW, label, learning_pipeline, payment, state_of
from tests.service.samples import config, payments
from tests.service.state.test_forget import request, secret, traces_in

A, B = {"id": "a", "n_models": 2}, {"id": "b", "n_models": 3, "ignore": ["age"]}
LABELS = {
    "none": None,
    "ignore": {"missing": "ignore"},
    "legit": {"missing": "legit", "unverified": [], "maturity": "2d"},
}


@pytest.fixture
def start(tmp_path):
    """Opens the state as a restart does. Whatever wasn't saved is lost, as in a crash."""
    opened = []

    def start(model, challenger=None, labels=LABELS["ignore"], folder="state"):
        if opened:
            opened.pop().close()
        (tmp_path / folder).mkdir(exist_ok=True)
        state = {"directory": tmp_path / folder, "dedupe_ids": 1000}
        sections = {"model": model, "challenger": challenger, "labels": labels, "state": state}
        opened.append(StateFolder(config({"time": "ts"}, quality={"recent": 500}, **sections)))
        return opened[0]

    yield start
    for state in opened:
        state.close()


def feed(state, first, n):
    """Payments that bring their labels, and then a save."""
    rows = payments(n, seed=first, first=first)
    state.pipeline.process([payment(row["id"], 0, **row) for row in rows])
    state.save({})
    return state


def days(has_ledger):
    """Each day has 150 payments, the labels of the day before, and a few corrections."""
    rows, rng = list(payments(1500)), random.Random(0)
    truth = [row.pop("label") for row in rows]
    for day in range(10):
        today, due = range(150 * day, 150 * day + 150), range(max(150 * day - 150, 0), 150 * day)
        said = [(n, truth[n]) for n in due]
        said += [(n - 450, 1 - truth[n - 450]) for n in rng.sample(today, 3) if n >= 450]
        yield [payment(rows[n]["id"], day * 0.9, **rows[n]) for n in today] + [
            label(f"t{n}", day * 0.9, y) if has_ledger else payment(f"t{n}", 0, **rows[n], label=y)
            for n, y in said
        ]


def files_of(state):
    return list(map(modelfile.to_bytes, state.pipeline.models))


def learned(state):
    return [sum(model.view().n_learned) for model in state.pipeline.models]


def graded(state):
    return state.pipeline.comparison().windows["all"].champion.graded


@pytest.mark.parametrize("labels", LABELS)
def test_a_promotion_loses_no_row_and_no_learning_and_turns_the_comparison(start, labels):
    labels = LABELS[labels]
    sent, unswapped = list(days(bool(labels))), start(A, B, labels, "unswapped")
    for batch in sent:
        unswapped.pipeline.process(batch)
    expected, state = unswapped.pipeline.comparison(), start(A, B, labels)
    for batch in sent[:6]:
        state.pipeline.process(batch)
    state.save({})

    start(B, A, labels)
    state = start(B, A, labels)  # the promotion was saved at once, and counts once
    scores = [score for batch in sent[6:] for score in state.pipeline.process(batch).scores]

    assert {score.model_generation for score in scores} == {1}
    assert files_of(state) == files_of(unswapped)[::-1]
    assert state.pipeline.quality()["all"].graded == unswapped.pipeline.quality()["all"].graded
    report = state.pipeline.comparison()
    assert (report.champion_id, report.id) == ("b", "a")
    for window, turned in report.windows.items():
        before = expected.windows[window]
        assert (turned.champion, turned.challenger) == (before.challenger, before.champion)
        assert turned.lead == -before.lead != 0
        assert turned.lead_interval == pytest.approx([-end for end in before.lead_interval[::-1]])


@pytest.mark.parametrize("labels", ["none", "legit"])
def test_a_champion_promoted_without_a_challenger_still_tunes_on_its_own_scores(start, labels):
    labels = LABELS[labels]
    sent, alone = list(days(bool(labels))), start(B, None, labels, "alone")
    for batch in sent:
        alone.pipeline.process(batch)
    for models, batches in ((A, B), sent[:6]), ((B, None), sent[6:]):
        state = start(*models, labels)
        for batch in batches:
            state.pipeline.process(batch)
        state.save({})

    assert files_of(state) == files_of(alone)


def test_what_a_scorer_served_with_the_old_champion_is_learned_and_not_compared(start):
    state = feed(start(A, B), 0, 400)
    old, n_graded = state.pipeline.snapshot(), graded(state)
    state = start(B, A)
    scorer = Pipeline(state.pipeline.config)

    for first, model in (400, old), (500, state.pipeline.snapshot()):
        rows = [payment(row["id"], 0, **row) for row in payments(100, first=first)]
        served = scorer.serve_records(model, rows).served
        state.pipeline.process([Record("served", 0, 0, NOW, None, value) for value in served])

    assert (learned(state), graded(state)) == ([600, 600], n_graded + 100)
    assert look_up(state.pipeline.ledger, "t400")["model_generation"] == 0


def test_a_new_challenger_first_learns_the_ledger_as_corrected_and_a_crash_changes_nothing(
    start, monkeypatch
):
    monkeypatch.setattr("csarf_service.core.challenger.catch_up.ROWS_AT_ONCE", 100)
    rows = list(payments(550))
    state = start(A)
    state.pipeline.process([payment(row["id"], 0, **row) for row in rows])
    state.pipeline.process([label("t7", 0.1, not rows[7]["label"]), payment("waiting", 0)])
    state.save({})
    rows[7]["label"] ^= 1
    fresh = learning_pipeline(config(model=B))
    fresh.process([payment(row["id"], 0, **row) for row in rows])

    state = start(A, B)
    state.pipeline.challenger.catch_up()
    state.save({})
    state.pipeline.challenger.catch_up()
    with pytest.raises(InputError, match="hasn't finished learning what the ledger keeps"):
        start(B, A)
    state = start(A, B)
    assert (state.pipeline.comparison().rows_to_catch_up, learned(state)) == (451, [551, 100])
    state.pipeline.process([payment("next", 0)])

    assert files_of(state)[1] == modelfile.to_bytes(fresh.model)
    state.pipeline.process([label(id_, 0.2, False) for id_ in ("waiting", "next")])
    assert (learned(state), graded(state)) == ([553, 552], 1)


def test_a_new_challenger_skips_the_old_rows_of_which_only_frauds_kept_their_features(start):
    labels = LABELS["legit"] | {"maturity": "1h", "max_pending": 500}
    state = start(A, labels=labels)
    for n in range(0, 3000, 20):
        rows = list(payments(20, seed=n, first=n))
        said = [label(row["id"], n / 1000 + 0.0001, True) for row in rows if row.pop("label")]
        state.pipeline.process([*(payment(row["id"], n / 1000, **row) for row in rows), *said])
    state.save({})

    state = start(A, B, labels)
    state.pipeline.process([payment("next", 3)])

    n_legit, n_frauds = state.pipeline.challenger.model.view().n_learned
    assert n_legit > 100
    assert 0.05 < n_frauds / n_legit < 0.2


def test_a_challenger_with_an_initial_model_starts_from_that_alone(start, tmp_path):
    trained = feed(start(B, folder="other"), 0, 200)
    modelfile.save(trained.pipeline.model, path := tmp_path / "b.csarf")
    feed(start(A), 0, 300)

    feed(start(A, B | {"initial": path}), 300, 50)
    path.unlink()

    assert learned(start(A, B | {"initial": path})) == [350, 250]


@pytest.mark.parametrize(
    ("model", "challenger", "message"),
    [
        (
            A | {"id": "typo"},
            B,
            "no such model. The state's champion is 'a'; its challenger is 'b'",
        ),
        ({"n_models": 2}, B, "model.id is 'champion', and there is no such model"),
        (B | {"id": "typo"}, A, "no such model"),
        (B | {"id": "a"}, A | {"id": "b"}, "move each id along with its section"),
        (A, B | {"n_models": 4}, "challenger.n_models is 4.*give .challenger. a new id"),
        (A, B | {"ignore": ["amount"]}, "learned from 'amount', which challenger.ignore leaves"),
        (A | {"ignore": ["age"]}, None, "learned from 'age', which model.ignore leaves out"),
    ],
)
def test_a_mistake_is_refused_and_changes_nothing(start, model, challenger, message):
    before = state_of(feed(start(A, B), 0, 200).pipeline)

    with pytest.raises(InputError, match=message):
        start(model, challenger)

    assert state_of(start(A, B).pipeline) == before


def test_deleting_the_ids_after_a_promotion_does_not_bring_back_the_old_champion(start):
    feed(start({}, {}), 0, 100)
    start({"id": "challenger"})

    with pytest.raises(InputError, match="has no id, which would put 'champion' in"):
        start({})
    assert start({"id": "champion"}).pipeline.generation == 2


def test_a_champion_that_never_had_an_id_takes_the_first_and_no_other(start, caplog):
    feed(start({}, {}), 0, 100)
    with pytest.raises(InputError, match="no such model"):
        start({"id": "chalenger"})

    state = start({"id": "v1"}, {})

    assert (learned(state), state.pipeline.generation) == ([100, 100], 0)
    assert "now has the id 'v1'" in caplog.text
    with pytest.raises(InputError, match="no such model"):
        start({"id": "v2"}, {})


def test_a_state_from_before_ids_gets_a_challenger_which_is_then_promoted(tmp_path):
    folder = unpacked(FIXTURES / "4", tmp_path / "set")
    old = config_of(folder, "with-labels")

    def opened(model, challenger):
        sections = {
            "model": model,
            "challenger": challenger,
            "costs": old.costs,
            "labels": old.labels,
        }
        return StateFolder(config(dict(old.fields), state=old.state, **sections))

    state = opened({"id": "v1"}, B)
    while state.pipeline.challenger.is_catching_up:
        state.pipeline.challenger.catch_up()
    state.save(state.positions)
    before, state = learned(state), opened(B, {"id": "v1"})

    assert min(before) > 100
    assert (learned(state), state.pipeline.generation) == (before[::-1], 3)


def test_a_removed_challenger_is_set_aside_and_comes_back_to_a_new_comparison(start, caplog):
    state = feed(start(A, B), 0, 400)
    assert graded(state) > 200
    feed(start(A), 400, 100)

    state = start(A, B)
    assert (learned(state), graded(state)) == ([500, 400], 0)
    assert "hasn't learned the labels that came meanwhile" in caplog.text
    was_fraud = look_up(state.pipeline.ledger, "t399")["label"]
    state.pipeline.process([label("t399", 0.1, not was_fraud)])
    assert (learned(state), graded(feed(state, 500, 10))) == ([501, 401], 10)
    assert not any((state.pipeline.config.state.directory / "set-aside").iterdir())


def test_only_so_many_are_set_aside_and_a_former_champion_outlasts_the_others(start, tmp_path):
    feed(start(A, B, None), 0, 50)
    for n in range(MOST_SET_ASIDE + 2):
        start(B, {"id": f"try-{n}", "n_models": 1}, None)

    assert len(list(tmp_path.glob("state/set-aside/*"))) == MOST_SET_ASIDE
    assert learned(start(B, A, None)) == [50, 50]


@pytest.mark.parametrize("challenger", [B, None], ids=["running", "set aside"])
def test_forgetting_reaches_a_challengers_examples(start, tmp_path, challenger):
    state = feed(start(A, B), 0, 500)
    spell = [payment(f"dry{n}", 0.07, amount=50 + n % 9, label=0) for n in range(600)]
    state.pipeline.process([*spell[:500], secret(label=0), *spell[500:]])  # so that it is kept
    state.save({})
    (tmp_path / "b").mkdir()
    (tmp_path / "b" / "model").write_bytes(files_of(state)[1])
    assert traces_in(tmp_path / "b")

    state = start(A, challenger)
    state.pipeline.process([request("secret-id")])
    state.save({})

    assert traces_in(tmp_path / "state") == set()
    assert learned(start(A, B)) == [1101, 1101]


def test_a_rollback_takes_only_the_champions_own_versions_and_leaves_the_challenger(start):
    def operations(state):
        made = Operations(state.pipeline.config, state.pipeline, lambda: state.save({}))
        made.keep_version()
        return made

    twin = A | {"id": "b"}
    operations(state := feed(start(A, twin), 0, 100))
    feed(state, 100, 100)
    of_b = operations(state := start(twin, A))
    feed(state, 200, 100)

    assert [(v.name, v.model_id) for v in of_b.obey(ListVersions())] == [
        ("0-100", "a"),
        ("1-200", "b"),
    ]
    with pytest.raises(InputError, match="isn't of the champion, 'b', but of 'a'"):
        of_b.obey(RollBack("0-100"))
    of_b.obey(RollBack(None))
    assert learned(state) == [200, 300]
    operations(state := start(A, twin)).obey(RollBack("0-100"))
    assert (learned(state), state.pipeline.generation) == ([100, 200], 4)
