import pytest
from hypothesis import given
from hypothesis import strategies as st

from csarf_service.core.pipeline import LearningPipeline
from csarf_service.state.ledger_store import LedgerStore, Manifest
from tests.service.samples import config, records


def pipeline(n_ids, saved=None):
    return LearningPipeline(config(state={"dedupe_ids": n_ids}, model={"n_models": 1}), saved)


def labelled(ids, label=0):
    return records({"id": id_, "amount": 1, "label": label} for id_ in ids)


@given(st.lists(st.lists(st.integers(0, 9), max_size=9) | st.none(), max_size=8), st.integers(0, 6))
def test_an_id_is_learned_again_only_once_it_has_left_the_recent_ones(batches, n_ids):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("csarf_service.core.recent.MOST_STEPS", 3)  # so that the table is rebuilt
        core, learned = pipeline(n_ids), []
        for batch in batches:
            if batch is None:
                core = pipeline(n_ids, core.save())
                continue
            assert len(core.process(labelled(batch)).scores) == len(batch)
            for id_ in batch:
                learned += [id_] * (id_ not in learned[::-1][:n_ids])

    assert sum(core.model.view().n_learned) == core.quality()["all"].graded == len(learned)


@pytest.mark.parametrize(("n_ids", "n_learned"), [(9, 0), (2, 1)])
def test_the_latest_ids_outlive_a_restart_with_another_size(n_ids, n_learned):
    before = pipeline(3)
    before.process(labelled([1, 2, 3]))
    after = pipeline(n_ids, before.save())
    after.process(labelled(["3", "2", "1"]))

    assert after.counts.learned == n_learned


@pytest.mark.parametrize("is_turned_on", [True, False])
def test_an_id_is_not_learned_twice_when_labels_are_turned_on_or_off(is_turned_on):
    def start(has_labels, saved):
        settings = config(labels={"missing": "ignore"} if has_labels else None)
        store = LedgerStore(None, settings.fields.kinds, 99, Manifest())
        return LearningPipeline(settings, saved, store=store)

    before = start(not is_turned_on, None)
    before.process(labelled("ab"))
    after = start(is_turned_on, before.save())

    assert len(after.process(labelled("bc")).scores) == 2
    assert (after.counts.repeats, after.counts.learned, after.quality()["all"].graded) == (1, 1, 3)


def test_a_copy_labels_the_first_serving_and_a_later_one_reverses_it():
    core = pipeline(9)
    core.process(labelled("a", None) + labelled("a", 0) + labelled("a", 1))
    quality = core.quality()["all"]

    assert (quality.graded, quality.confusion.fn, core.counts.regraded) == (1, 1, 1)
