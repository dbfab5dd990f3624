import sqlite3
from array import array

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from csarf.errors import InputError
from csarf.inputs.features import Feature
from csarf_service.core.entries import SETTLED, WAITING, Entry
from csarf_service.state import ledger as module
from csarf_service.state.ledger import Mark, SqliteLedger

FEATURES, IDS = [Feature("amount", False)], ["a", "A", "1", "01", "a\0b"]
ACTIONS = ["add", "add", "label", "settle", "remove", "checkpoint", "commit", "crash", "fall back"]


def contents(ledger):
    return [ledger.get(id_) for id_ in IDS], ledger.oldest(WAITING), [*ledger.sizes]


@settings(max_examples=150)
@given(st.lists(st.tuples(st.sampled_from(ACTIONS), st.sampled_from(IDS)), min_size=25))
def test_opening_goes_back_to_either_of_the_last_two_checkpoints(steps):
    database = sqlite3.connect(":memory:")
    ledger = SqliteLedger(database, FEATURES, Mark())
    saved = [(ledger.commit(Mark()), contents(ledger))]
    for number, (action, id_) in enumerate(steps):
        entry = ledger.get(id_)
        if action == "add" and not entry:
            ledger.add(Entry(id_, array("d", [number]), time=number % 5))
        elif action in ("label", "settle") and entry:
            old_state, entry.label, entry.label_time = entry.state, number % 2, number
            entry.state = SETTLED if action == "settle" else old_state
            ledger.update(entry, old_state)
            assert ledger.get(id_) == entry
        elif action == "remove" and entry:
            ledger.remove(entry)
        elif action == "commit":
            ledger.commit(saved[0][0])
        elif action == "checkpoint":
            saved = [saved[-1], (ledger.commit(saved[0][0]), contents(ledger))]
        elif action in ("crash", "fall back"):
            saved = saved if action == "crash" else saved[:1]
            database.rollback()
            ledger = SqliteLedger(database, FEATURES, saved[-1][0])
            assert contents(ledger) == saved[-1][1]


def test_ids_that_share_a_key_stay_apart(monkeypatch):
    monkeypatch.setattr(module, "_key", lambda id_: 7)
    ledger = SqliteLedger(sqlite3.connect(":memory:"), FEATURES, Mark())
    for number, id_ in enumerate(IDS):
        ledger.add(Entry(id_, array("d", [number])))

    assert [ledger.get(id_).values[0] for id_ in IDS] == [0, 1, 2, 3, 4]
    assert ledger.get("b") is None


def test_a_ledger_and_a_checkpoint_that_have_lost_each_other_are_refused():
    database = sqlite3.connect(":memory:")
    ledger = SqliteLedger(database, FEATURES, Mark())
    ledger.add(Entry("a", array("d", [1])))
    mark = ledger.commit(Mark())

    with pytest.raises(InputError, match="older than the checkpoint"):
        SqliteLedger(sqlite3.connect(":memory:"), FEATURES, mark)
    with pytest.raises(InputError, match="checkpoints that go with it are gone"):
        SqliteLedger(database, FEATURES, Mark())
