"""What the ledger holds of one transaction, and of its latest alerts."""

import bisect
import math
from datetime import UTC, datetime
from typing import Any, NamedTuple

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


class AlertCursor(NamedTuple):
    """The last alert of a page. Its position wouldn't outlast a compaction."""

    key: int
    arrival: float


class AlertPage(NamedTuple):
    alerts: list[dict[str, Any]]
    next: AlertCursor | None


def look_up(ledger: Ledger, id_: str) -> dict[str, Any] | None:
    position = find(ledger.entries.rows, ledger.entries.slots, keys_of([id_])[0])
    if position == NOWHERE or ledger.entries.rows[position]["state"] in (GONE, EARLY):
        return None
    stored = _stored(ledger, position)
    return stored if stored["id"] == id_ else None


def list_alerts(
    ledger: Ledger, limit: int, only_unlabelled: bool, after: AlertCursor | None
) -> AlertPage:
    """The latest to arrive come first."""
    rows, index = ledger.entries.rows, ledger.alerts
    before = ledger.rows_on_disk.n_rows
    if after:
        last = find(rows, ledger.entries.slots, np.uint64(after.key))
        is_held = last != NOWHERE and rows[last]["arrival"] == after.arrival
        # Otherwise some that arrived with it may be listed again, and none is missed.
        before = last if is_held else bisect.bisect_right(rows["arrival"], after.arrival, hi=before)
    positions = (index.unlabelled if only_unlabelled else index.all).latest(before, limit + 1)
    alerts = [_stored(ledger, position) for position in positions[:limit].tolist()]
    if len(positions) <= limit:
        return AlertPage(alerts, None)
    return AlertPage(alerts, AlertCursor(*rows[["key", "arrival"]][positions[limit - 1]].item()))


def _stored(ledger: Ledger, position: int) -> dict[str, Any]:
    """The score as served, the features and the label. What wasn't stored is None."""
    entry, store = ledger.entries.rows[position], ledger.rows_on_disk
    id_, reasons, remarks, *_ = (store.read_text(position) + 2 * NEXT_PART).split(NEXT_PART)
    keys = np.array([entry["key"]])
    has_features = entry["features"] != NO_FEATURES
    (row,), values = store.read(np.array([position]), keys, np.array([has_features]))
    details = {
        name: row[name].item() for name in ("warming_up", "model_version", "model_generation")
    }
    details["reasons"] = msgspec.json.decode(reasons or b"[]")
    return {
        "id": id_.decode(),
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
