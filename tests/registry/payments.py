"""The simulator's payments in each format, with the types that a producer would choose."""

import json
from datetime import UTC, datetime, timedelta
from decimal import Decimal

from csarf.evaluation.payments import CATEGORICAL, ENTITIES, NUMERIC, first_payments
from tests.registry.writers import proto, record

SCHEMA = {"time": "time", "amount": "amount", "numeric": NUMERIC, "categorical": CATEGORICAL}

_START = datetime(2026, 1, 5, 10, tzinfo=UTC)
_TEXTS = ["id", *ENTITIES, *CATEGORICAL]
_OTHER_NUMBERS = [name for name in NUMERIC if name != "amount"]
_AVRO = record(
    **dict.fromkeys(_TEXTS, "string"),
    time={"type": "long", "logicalType": "timestamp-micros"},
    amount={"type": "bytes", "logicalType": "decimal", "precision": 12, "scale": 2},
    **{name: ["null", "double"] for name in _OTHER_NUMBERS},
    label=["null", "boolean"],
)
_PROTOBUF = dict.fromkeys(_TEXTS, "string") | dict.fromkeys(_OTHER_NUMBERS, "optional double")
_PROTOBUF |= {"time": "google.protobuf.Timestamp", "amount": "google.type.Money"}
_PROTOBUF |= {"label": "optional bool"}


def in_each_format(writers, count):
    """The messages, by the format's name."""
    rows = first_payments(count).select(*ENTITIES, *CATEGORICAL, *NUMERIC, "label").to_dicts()
    for number, row in enumerate(rows):
        time = _START + timedelta(microseconds=123_457 * number)
        amount = Decimal(f"{row['amount']:.2f}")
        row |= {"id": f"t{number}", "time": time, "amount": amount, "label": bool(row["label"])}
    avro, protobuf = writers.avro(_AVRO), writers.protobuf(proto(**_PROTOBUF))
    return {
        "JSON": [_as_json(row) for row in rows],
        "Avro": [avro(row) for row in rows],
        "Protobuf": [protobuf(row | {"amount": _as_money(row["amount"])}) for row in rows],
    }


def _as_json(row):
    plain = {"time": row["time"].timestamp(), "amount": float(row["amount"])}
    return json.dumps(row | plain, separators=(",", ":")).encode()


def _as_money(amount):
    return {"units": int(amount), "nanos": int(amount % 1 * 10**9), "currency_code": "EUR"}
