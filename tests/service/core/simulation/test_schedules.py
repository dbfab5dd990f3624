"""Whatever the crashes, retries and batches, the core ends as the plain rules do."""

import random
import sqlite3
from collections import Counter
from typing import get_args

import pytest

from csarf import modelfile
from csarf.quality.metrics import Confusion
from csarf_service.core.agenda import Agenda
from csarf_service.core.counts import Eviction, Expiry, LabelOutcome
from csarf_service.core.inline import InlineLabels
from csarf_service.core.late import LateLabels
from csarf_service.core.merge import Merger
from csarf_service.core.recent import IdSet, SavedIds
from csarf_service.core.scoring import Scorer
from csarf_service.state.ledger import SqliteLedger
from tests.service.core.simulation.learner import Learner
from tests.service.core.simulation.rules import Rules, merged
from tests.service.core.simulation.scenarios import scenario

pytestmark = pytest.mark.long

N_SCENARIOS, SCHEDULES_EACH = 200, 10


@pytest.fixture(autouse=True)
def few_bins(monkeypatch):
    """Or each of thousands of checkpoints would copy a megabyte of zeros."""
    monkeypatch.setattr("csarf.quality.grades.N_BINS", 256)


def ending(learner):
    rows = learner.ledger and learner.database.execute("SELECT * FROM entries").fetchall()
    return learner.core.save(), learner.scores, learner.counts, rows


def assert_follows_the_rules(learner):
    world = learner.scenario
    rules = Rules(world.config, world.role)
    for place in learner.order:
        rules.take(world.meanings[place])

    assert sorted(learner.order) == sorted(world.meanings)
    assert [(s.id, s.score, s.decision, s.model_version) for s in learner.scores] == rules.scores
    assert learner.counts == +rules.counts
    rules.model.classes = learner.core.model.classes
    assert modelfile.to_bytes(learner.core.model) == modelfile.to_bytes(rules.model)
    quality = learner.core.quality()
    windows = {"all": rules.graded, "recent": rules.graded[-world.config.quality.recent :]}
    for window, graded in windows.items():
        cells = Counter((entry.label, entry.decision > 0) for entry in graded)
        missed = sum(entry.amount for entry in graded if entry.label and not entry.decision)
        assert quality[window].confusion == Confusion(
            cells[1, 1], cells[0, 1], cells[0, 0], cells[1, 0]
        )
        assert quality[window].money.fraud_missed == missed
    if learner.ledger:
        assert Counter(learner.core.labels.status().pending) == Counter(e.state for e in rules.kept)


def simulate(seed):
    """Returns what happened, by name."""
    world = scenario(seed)
    unbroken = Learner(world).run_unbroken()
    assert unbroken.order == merged(world)
    assert_follows_the_rules(unbroken)
    expected, happened = ending(unbroken), unbroken.counts
    for number in range(SCHEDULES_EACH):
        is_live = number == 0
        broken = Learner(world).run_with_faults(random.Random(f"{seed} {number}"), is_live)
        if is_live:
            assert_follows_the_rules(broken)
            happened["reordered"] += broken.order != unbroken.order
        else:
            assert ending(broken) == expected
        happened += broken.faults
    return happened


def test_two_thousand_schedules_end_as_an_unbroken_run_and_as_the_rules_say():
    happened = Counter()
    for seed in range(N_SCENARIOS):
        try:
            happened += simulate(seed)
        except Exception as error:
            error.add_note(f"Replay it with simulate({seed}).")
            raise

    outcomes = [*get_args(LabelOutcome), *get_args(Expiry), *get_args(Eviction)]
    faults = ["reordered", "repeats", "after the ledger's commit", "damaged checkpoint"]
    assert [name for name in outcomes + faults if happened[name] < 5] == []


BUGS = {
    "the ledger keeps what no checkpoint covers": (
        SqliteLedger,
        "_go_back_to",
        lambda _: lambda *_: None,
    ),
    "the ledger forgets the checkpoint before": (
        SqliteLedger,
        "commit",
        lambda commit: lambda self, mark: commit(self, type(mark)(self._epoch)),
    ),
    "recent ids aren't saved": (InlineLabels, "save", lambda _: lambda _: SavedIds(0, b"")),
    "forgotten ids aren't saved": (IdSet, "save", lambda _: lambda _: SavedIds(0, b"")),
    "the alert cap isn't saved": (Scorer, "save", lambda _: lambda _: None),
    "the merge doesn't wait": (Merger, "take", lambda take: lambda self, _: take(self, set())),
    "a label finds no score yet": (
        LateLabels,
        "_get",
        lambda _: lambda self, id_: self._ledger.get(id_),
    ),
    "a reversal isn't learned": (
        Agenda,
        "reverse",
        lambda reverse: lambda self, entry, learn=True: reverse(self, entry, learn=False),
    ),
}


@pytest.mark.filterwarnings("ignore:invalid value")  # a bug can grade what has no score
@pytest.mark.parametrize("bug", BUGS)
def test_the_simulation_catches_a_planted_bug(bug, monkeypatch):
    owner, name, spoil = BUGS[bug]
    monkeypatch.setattr(owner, name, spoil(getattr(owner, name)))

    with pytest.raises((AssertionError, IndexError, sqlite3.IntegrityError)):
        list(map(simulate, range(40)))
