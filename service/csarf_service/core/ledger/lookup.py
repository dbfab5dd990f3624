"""What the ledger holds of one transaction."""

import math
from datetime import UTC, datetime
from typing import Any

import msgspec
import numpy as np

from csarf.decisions.policy import DECISIONS
from csarf.engine.join.entries import EARLY, GONE, NO_FEATURES, WAITING
from csarf.engine.join.index import find
from csarf.engine.join.steps import NOWHERE
from csarf.engine.layout import FRAUD, UNLABELLED
from csarf.inputs.times import TIME_RANGE
from csarf_service.core.batch import UNKNOWN, keys_of
from csarf_service.core.ledger.ledger import Ledger
from csarf_service.core.ledger.store import NEXT_PART, Remarks


def look_up(ledger: Ledger, id_: str) -> dict[str, Any] | None:
    """The score as served, the features and the label. What wasn't stored is None."""
    keys, store = keys_of([id_]), ledger.rows_on_disk
    position = find(ledger.entries.rows, ledger.entries.slots, keys[0])
    entry = ledger.entries.rows[position]
    if position == NOWHERE or entry["state"] in (GONE, EARLY):
        return None
    stored_id, reasons, remarks, *_ = (store.read_text(position) + 2 * NEXT_PART).split(NEXT_PART)
    if stored_id != id_.encode():
        return None
    has_features = entry["features"] != NO_FEATURES
    (row,), values = store.read(np.array([position]), keys, np.array([has_features]))
    details = {
        name: row[name].item() for name in ("warming_up", "model_version", "model_generation")
    }
    details["reasons"] = msgspec.json.decode(reasons or b"[]")
    return {
        "id": id_,
        "ts": _as_time(row["ts"]),
        "score": row["score"].item(),
        "decision": DECISIONS[row["decision"]],
        **(dict.fromkeys(details) if row["model_version"] == UNKNOWN else details),
        **msgspec.json.decode(remarks or b"[]", type=Remarks)._asdict(),
        "capped": row["capped"].item(),
        "features": _named(ledger, values[0].tolist()) if has_features else None,
        "label": None if entry["label"] == UNLABELLED else bool(entry["label"] == FRAUD),
        "label_time": _as_time(entry["label_time"]),
        "label_source": ledger.sources.name_in(entry["origin"]),
        "state": "waiting" if entry["state"] == WAITING else "settled",
    }


def _named(ledger: Ledger, values: list[float]) -> dict[str, Any]:
    features: dict[str, Any] = {}
    for (name, is_category), value in zip(ledger.schema.kinds, values, strict=True):
        texts = ledger.categories.get(str(name), {})
        known = texts.get(value) if is_category else value
        features[str(name)] = None if math.isnan(value) else known
    return features


def _as_time(seconds: float) -> datetime | None:
    return datetime.fromtimestamp(seconds, UTC) if seconds >= TIME_RANGE[0] else None
