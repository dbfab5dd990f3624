"""Any bytes on any topic give a usable record or a dead letter that shows no value."""

import json
import random
import sqlite3

import msgspec
import pytest

from csarf import modelfile
from csarf_service.core.decode.decoder import Decoder
from csarf_service.core.messages import InvalidMessage, Record
from csarf_service.core.pipeline import Pipeline
from csarf_service.core.relay import Relay
from csarf_service.state.ledger import Mark, SqliteLedger
from tests.fuzzing import SCALE, mutate_bytes
from tests.service.samples import config, payments, records

NOW, SECRETS = 1_700_000_000.0, ("hunter", "424242")
ODD_VALUES = [
    *["null", "true", "false", "0", "1", "-1", "-0.0", "0.5", "424242", "-424242.5", "5e-324"],
    *["1e308", "-1e308", "1e999", "NaN", "1e100", "9" * 30, "9" * 400, "9" * 5000, "253370764800"],
    *['""', '" "', '"hunter"', '"NaN"', '"-inf"', '"1e999"', '"12.5"', '"\\u0000"', '"\\ud800"'],
    *['"0001-01-01T00:00+23:59"', '"9999-12-31T23:59-23:59"', '"1900-01-01"', '"2099-01-01"'],
    *['"hunter - at `$.x`"', f'"{"hunter" * 50}"', f'"{"9" * 5000}"', f'"{"é" * 70_000}"'],
    *["[]", "{}", '["hunter"]', '{"amount": "hunter"}', '{"hunter": []}', "[" * 40 + "]" * 40],
    *['{"amount": 1e308}', '{"country": 4294967295}', "[" * 5000 + "]" * 5000],
]
SERVED = {"format": 1, "time": NOW, "score": 0.5, "decision": "review"}


def fuzzed(rng, topic, payment, step):
    message = {"id": rng.randrange(step + 1), "label": rng.choice([0, 1, None]), "ts": NOW + step}
    if topic == "transactions":
        message = payment | message
    elif topic == "served":
        features = {"numbers": {"amount": payment["amount"]}, "categories": {"country": 7}}
        message |= SERVED | features | {"id": str(message["id"]), "label": rng.randint(-1, 1)}
    fields = {name: json.dumps(value) for name, value in message.items()}
    for _ in range(rng.choice([0, 1, 1, 2])):
        fields[rng.choice([*fields, "other", "card"])] = rng.choice(ODD_VALUES)
    data = ("{" + ",".join(f'"{name}":{value}' for name, value in fields.items()) + "}").encode()
    data = mutate_bytes(rng, data) if rng.random() < 0.25 else data
    return Record(topic, 0, step, NOW + step, None, data)


def assert_are_sound(outputs):
    for letter in outputs.dead_letters:
        assert len(letter.detail.encode()) < 300
        assert not any(secret in letter.detail for secret in SECRETS)
    for score in json.loads(msgspec.json.encode(outputs.scores)):
        assert 0 <= score["score"] <= 1
        assert all(reason["contribution"] > 0 for reason in score["reasons"])


@pytest.mark.parametrize("missing", [None, "legit", "ignore"])
def test_no_record_stops_the_pipeline_or_spoils_its_state(missing):
    rng, topics = (
        random.Random(missing or 0),
        ["transactions", "served"] + ["labels"] * bool(missing),
    )
    settings = config(
        {"time": "ts", "categorical": ["country", "card.kind"]},
        model={"n_models": 2, "objective": "savings", "max_alert_rate": 0.5},
        costs={"review": 1, "false_block": 9},
        labels=missing and {"missing": missing, "unverified": [], "maturity": "99s"},
    )
    ledger = SqliteLedger(sqlite3.connect(":memory:"), settings.fields.kinds, Mark())
    core, n_records = Pipeline(settings, ledger=ledger), 3000 * SCALE
    stream = (fuzzed(rng, rng.choice(topics), p, n) for n, p in enumerate(payments(n_records)))
    for batch in zip(*[stream] * 100, strict=True):
        assert_are_sound(core.process(batch))

    assert core.counts.consumed == n_records
    assert min(core.counts.dead_letters.total(), core.counts.learned) > n_records / 10
    assert (
        modelfile.to_bytes(Pipeline(settings, core.save(), ledger=ledger).model)
        == core.save().model
    )
    json.dumps(msgspec.to_builtins(core.quality()), allow_nan=False)


def test_whatever_a_scorer_serves_the_learner_accepts():
    rng, settings = random.Random(1), config({"time": "ts"}, model={"n_models": 2})
    learner = Pipeline(settings, role="learner")
    learner.process(records(payments(300)))
    stream = [fuzzed(rng, "transactions", p, n) for n, p in enumerate(payments(2000 * SCALE))]
    stream += records([{"amount": 1}], topic="t" * 249, first_offset=10**9)
    outputs = Relay(settings).process(learner.edition(), stream)
    served = records([value for _, value in outputs.served], topic="served")

    assert_are_sound(outputs)
    assert len(served) > len(stream) / 4
    assert learner.process(served).dead_letters == []


def test_whatever_label_the_api_takes_the_learner_reads_back():
    rng, decoder, n_taken = random.Random(1), Decoder(config({"time": "ts"}).fields), 0
    for step in range(2000 * SCALE):
        try:
            label = decoder.late_label(fuzzed(rng, "labels", None, step).value, NOW)
        except InvalidMessage:
            continue
        again, n_taken = decoder.late_label(decoder.label_message(label), NOW), n_taken + 1
        assert (again.id, again.label) == (label.id, label.label)
        assert again.time == pytest.approx(label.time, abs=1e-4)

    assert n_taken > 300
