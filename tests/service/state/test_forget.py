"""What a request to forget does to the learner's memory and files."""

import struct
import zlib
from datetime import UTC, datetime

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from csarf.profiles.changes import Cursor
from csarf.profiles.digests import Digester
from csarf_service.core.batch import keys_of
from csarf_service.core.decode.erasures import encode_erasure
from csarf_service.core.enrich import new_replica
from csarf_service.core.forget import Forgotten
from csarf_service.core.ledger.lookup import look_up
from csarf_service.core.messages import Erasure, Record
from csarf_service.core.pipeline import Pipeline
from csarf_service.state.files import AppendOnlyFile, SavedFile
from csarf_service.state.folder import StateFolder
from csarf_service.state.ledger_store import LedgerStore
from csarf_service.state.profile_cache import ProfileCache
from csarf_service.state.versions import Versions
from tests.service.core.driver import NOW, label, payment, state_of
from tests.service.samples import config, payments

SCHEMA = {"time": "ts", "entities": ["card", "shop", "card+shop"]}
# Ordinary, so that no leaf keeps it as the least or the greatest that it has seen.
AMOUNT = 71.234567
TRACES = [b"secret-id", b"Atlantis", struct.pack("<d", AMOUNT)]


def stream(first, n):
    for number, row in enumerate(payments(n, seed=first, first=first), first):
        yield payment(row.pop("id"), number / 1e4, card=number % 50, shop=number % 3, **row)


def secret(**fields):
    own = {"amount": AMOUNT, "age": 40, "country": "Atlantis", "card": "theirs", "shop": 1}
    return payment(fields.pop("id", "secret-id"), 0.05, **own | fields)


def request(*ids, group="csarf", **fields):
    erasure = Erasure("request", group, keys_of(ids).tolist(), **fields)
    return Record("labels", 0, 0, NOW, b"request", encode_erasure(erasure))


def of_entity(state, entity, *texts):
    digester = Digester([entity], state.pipeline.enricher.profiles.secret)
    return request(entity=entity, digest=digester.digests([[text] for text in texts]).item())


def traces_in(folder):
    files = {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    return {
        (path.suffix, trace) for path, data in files.items() for trace in TRACES if trace in data
    }


@pytest.fixture
def settings(tmp_path):
    sections = {"labels": {"missing": "ignore"}, "model": {"n_models": 2}}
    return config(SCHEMA, state={"directory": tmp_path}, **sections)


@pytest.fixture
def state(settings):
    """Its secret payment is graded, learned and saved."""
    state = StateFolder(settings)
    state.pipeline.process([*stream(0, 500), secret(label=0), *stream(500, 100)])
    state.save({})
    return state


def features_of(state, id_):
    return look_up(state.pipeline.ledger, id_)["features"]


@pytest.mark.parametrize("by", ["id", "card"])
def test_no_file_has_it_afterwards_and_the_others_are_whole(tmp_path, settings, state, by):
    assert {trace for _, trace in traces_in(tmp_path)} == set(TRACES)
    others = [look_up(state.pipeline.ledger, f"t{n}") for n in range(600)]
    confusion = state.pipeline.quality()["all"].confusion

    state.pipeline.process([request("secret-id") if by == "id" else of_entity(state, by, "theirs")])
    state.save({})

    assert state.forgotten == {"request": Forgotten(1, 2)}  # the card had no other payment
    assert traces_in(tmp_path) == set()
    key = keys_of(["secret-id"]).tobytes()
    assert not any(key in path.read_bytes() for path in tmp_path.glob("ledger/*"))
    for pipeline in (state.pipeline, StateFolder(settings).pipeline):
        assert look_up(pipeline.ledger, "secret-id") is None
        assert [look_up(pipeline.ledger, f"t{n}") for n in range(600)] == others
        assert pipeline.quality()["all"].confusion == confusion


def test_a_forgotten_card_is_new_again_alone_and_joined_and_its_shop_is_not(state):
    state.pipeline.process([of_entity(state, "card", "theirs")])
    state.pipeline.process([secret(id="again"), secret(id="new", card="new", shop="new")])
    state.pipeline.process([secret(id="once more")])

    again, new = features_of(state, "again"), features_of(state, "new")
    own = [name for name in new if name.startswith("card_")]
    assert [again[name] for name in own] == [new[name] for name in own]
    assert again["shop_count_30d"] > 100
    assert features_of(state, "once more")["card_shop_count_1h"] == 1


def test_a_card_that_loses_its_latest_payment_keeps_the_rest_but_not_that_amount(state):
    state.pipeline.process([payment("second", 0.06, card="theirs", amount=9), request("second")])
    state.pipeline.process([payment("third", 0.07, card="theirs")])

    features = features_of(state, "third")
    assert (features["card_previous_amount"], features["card_count_30d"] > 1) == (None, True)


@pytest.mark.parametrize("day", [None, 3], ids=["no time", "ahead of the clock"])
def test_a_payment_that_entered_its_profile_at_another_time_goes_too(state, day):
    state.pipeline.process([payment("odd", day, card="new", amount=12.345), request("odd")])

    assert state.pipeline.erased[0].forgotten == Forgotten(1, 1)


def test_what_a_lagging_scorer_brings_afterwards_is_not_kept(settings, state):
    replica = new_replica(settings)
    replica.apply(state.pipeline.enricher.feed.page(Cursor(), 1000))
    sent = [secret(id="before"), secret(id="after"), secret(id="another", card="another")]
    for record, seconds in zip(sent, (-5, 5, -5), strict=True):
        record.timestamp += seconds
    served = Pipeline(settings, replica).serve_records(state.pipeline.snapshot(), sent).served
    state.pipeline.process([of_entity(state, "card", "theirs")])
    state.save({})

    restarted = StateFolder(settings).pipeline
    restarted.process([Record("served", 0, n, NOW + 60, None, v) for n, v in enumerate(served)])
    found = [bool(look_up(restarted.ledger, id_)) for id_ in ("before", "after", "another")]
    assert found == [False, True, True]


def test_a_joined_entity_goes_alone(state):
    state.pipeline.process([secret(id="elsewhere", shop=2)])
    state.pipeline.process([of_entity(state, "card+shop", "theirs", "1")])

    assert state.pipeline.erased[0].forgotten == Forgotten(1, 1)
    assert look_up(state.pipeline.ledger, "elsewhere")


def test_a_retry_or_a_label_does_not_bring_it_back(state):
    state.pipeline.process([request("secret-id")])
    n_learned = state.pipeline.counts.learned
    (score,) = state.pipeline.process([secret(label=1), label("secret-id", 0.06, True)]).scores

    assert score.id == "secret-id"
    assert look_up(state.pipeline.ledger, "secret-id") is None
    assert state.pipeline.counts.learned == n_learned


def test_one_that_has_left_the_ledger_is_erased_from_the_disk_too(tmp_path, state):
    state.pipeline.ledger.set_clock(NOW)
    state.pipeline.process([label("any", None, True)])
    assert look_up(state.pipeline.ledger, "secret-id") is None

    state.pipeline.process([of_entity(state, "card", "theirs")])
    state.save({})
    assert (state.forgotten["request"].transactions, traces_in(tmp_path)) == (0, set())


def test_the_examples_that_a_model_keeps_go_from_its_versions_too(tmp_path, state):
    spell = [payment(f"dry{n}", 0.07, amount=50 + n % 9, label=0) for n in range(600)]
    state.pipeline.process([*spell[:500], secret(id="kept", label=0), *spell[500:]])
    Versions(tmp_path).keep(state.pipeline.model, 0, datetime.now(UTC))
    assert (".csarf", TRACES[2]) in traces_in(tmp_path)

    state.pipeline.process([request("kept", "secret-id")])
    state.save({})
    assert traces_in(tmp_path) == set()
    assert Versions(tmp_path).load(*Versions(tmp_path).kept()).interleaver.sample.size


def test_a_crash_before_the_bytes_are_overwritten_leaves_that_to_the_next_start(
    tmp_path, settings, state, monkeypatch
):
    monkeypatch.setattr(LedgerStore, "punch_holes", lambda _: None)
    state.pipeline.process([request("secret-id")])
    state.save({})
    assert traces_in(tmp_path)

    assert look_up(StateFolder(settings).pipeline.ledger, "t499")
    assert traces_in(tmp_path) == set()


def test_a_replica_and_its_cache_forget_too(tmp_path, settings, state):
    replica, feed = new_replica(settings), state.pipeline.enricher.feed
    (folder := tmp_path / "scorer").mkdir()
    cache = ProfileCache(folder, replica)
    replica.apply(page := feed.page(Cursor(), 1000))
    cache.save()
    amount = struct.pack("<d", AMOUNT)  # as the sum of the card's one payment
    assert traces_in(folder) == {(".changelog", amount)}

    state.pipeline.process([of_entity(state, "card", "theirs")])
    replica.apply(feed.page(page.cursor, 1000))
    cache.save()
    assert not traces_in(folder)


def test_another_deployments_request_and_a_damaged_one_erase_nothing(state):
    damaged = Record("labels", 0, 1, NOW, None, b'{"csarf_forget":{"keys":"all"}}')
    outputs = state.pipeline.process([damaged, request("secret-id", group="another")])

    assert [letter.record for letter in outputs.dead_letters] == [damaged]
    assert look_up(state.pipeline.ledger, "secret-id")


def test_the_size_of_a_batch_changes_nothing(tmp_path):
    def after(size):
        (folder := tmp_path / str(size)).mkdir()
        state = StateFolder(
            config({"time": "ts"}, labels={"missing": "ignore"}, state={"directory": folder})
        )
        records = [label(f"t{n}", 0.02, n % 2) for n in range(50)]
        records[10:10] = [request("t5", "t20"), request("t21")]
        state.pipeline.process([payment(f"t{n}", 0.01, amount=n) for n in range(50)])
        for start in range(0, len(records), size):
            state.pipeline.process(records[start : start + size])
        assert state.pipeline.quality()["all"].graded == 48
        return state_of(state.pipeline)

    assert after(1) == after(7) == after(100)


@given(st.lists(st.binary(max_size=40), max_size=20), st.data())
def test_a_files_checksum_follows_its_holes(tmp_path_factory, parts, data):
    folder = tmp_path_factory.mktemp("holes")
    file, lengths = AppendOnlyFile(folder, SavedFile("file")), np.array([*map(len, parts)], int)
    file.append(b"".join(parts) + b"\1" * 300_000)
    is_erased = np.array([data.draw(st.booleans()) for _ in parts], bool)
    file.erase((lengths.cumsum() - lengths)[is_erased], lengths[is_erased])
    file.append(b"more")

    AppendOnlyFile(folder, saved := file.commit()).close()
    file.close()
    kept = b"".join(bytes(len(p)) if gone else p for p, gone in zip(parts, is_erased, strict=True))
    assert (folder / "file").read_bytes() == (whole := kept + b"\1" * 300_000 + b"more")
    assert saved.checksum == zlib.crc32(whole)


def test_a_boosters_sample_loses_it_too_and_so_do_its_kept_versions(tmp_path):
    sections = {"labels": {"missing": "ignore"}, "model": {"name": "csarf-boosted", "n_models": 2}}
    state = StateFolder(config(SCHEMA, state={"directory": tmp_path}, **sections))
    state.pipeline.process([*stream(0, 400), secret(label=0), *stream(400, 110)])
    state.save({})
    Versions(tmp_path).keep(state.pipeline.model, 0, datetime.now(UTC))

    def holders():
        files = [path for path in tmp_path.rglob("*") if path.suffix in (".bin", ".csarf")]
        return {path.suffix for path in files if struct.pack("<f", AMOUNT) in path.read_bytes()}

    assert holders() == {".bin", ".csarf"}
    state.pipeline.process([request("secret-id")])
    state.save({})
    assert holders() == set()
