"""From a model to its file."""

import contextlib
import dataclasses
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from csarf.engine.layout import Record, Trees
from csarf.errors import InputError
from csarf.forest.model import Model
from csarf.forest.storage import used_part
from csarf.forest.voting import CalibratedVoting
from csarf.modelfile import booster, document
from csarf.modelfile.envelope import write_atomically


def save(model: Model, path: Path) -> None:
    write_atomically(path, to_bytes(model))


def to_bytes(model: Model, with_sample: bool = True) -> bytes:
    """Without its booster's sample a model scores the same, and its file is far smaller."""
    legit, fraud = model.class_counts[1].tolist()
    seen = legit + fraud
    return document.MODEL_FILE.seal(
        document.Document(
            parameters=dataclasses.asdict(model.parameters),
            classes=model.classes,
            features=[(_plain(name), is_category) for name, is_category in model.features.all],
            n_learned=(legit, fraud),
            window=np.roll(model.window[:seen], -seen).tobytes(),
            members=[_member(model, voter) for voter in range(model.parameters.n_models)],
            calibration=_calibration(model),
            interleaver=_interleaver(model),
            ranges=model.ranges.table(len(model.features.all)).astype("<f8").tobytes(),
            booster=booster.describe(model, with_sample),
        )
    )


def _plain(name: Any) -> Any:
    if isinstance(name, tuple):
        return tuple(map(_plain, name))
    if isinstance(name, np.generic):
        name = name.item()
    with contextlib.suppress(TypeError, ValueError, OverflowError):
        if (stored := msgspec.msgpack.decode(msgspec.msgpack.encode(name))) == name:
            return stored
    raise InputError(
        f"The feature name {name!r} can't be saved. Use text, numbers or tuples of them."
    )


def _calibration(model: Model) -> document.Calibration | None:
    if not isinstance(model.voting, CalibratedVoting):
        return None
    (head,), features, slots, _ = model.voting.calibration
    places = np.nonzero(slots["rows"])
    used = slots[places]
    columns = *places, used["code"], used["rows"], used["term"]["value"], used["term"]["gradients"]
    return document.Calibration(
        terms=np.array([head["bias"], head["slope"]], dtype=document.TERM).tobytes(),
        weight=head["weight"].tolist(),
        threshold=float(head["threshold"]),
        histogram=head["histogram"].astype("<f8").tobytes(),
        n_frauds=int(head["n_frauds"]),
        since_tuning=int(head["since_tuning"]),
        features=features[:, : len(model.features.all)].astype("<f8").tobytes(),
        categories=np.rec.fromarrays(columns, dtype=document.CATEGORY).tobytes(),
    )


def _interleaver(model: Model) -> document.Interleaver | None:
    if not (interleaver := model.interleaver):
        return None
    state, columns = interleaver.tables.state.copy(), slice(1 + len(model.features.all))
    state["queue_start"], state["queue_stop"] = 0, len(interleaver.queue)
    tables = (table[:, columns].astype("<f8") for table in (interleaver.sample, interleaver.queue))
    return document.Interleaver(state.tobytes(), *(table.tobytes() for table in tables))


def _member(model: Model, voter: int) -> document.Member:
    forest, member = model.forest, model.forest.members[voter]
    voting, background = (
        _tree(used_part(forest.trees, member["voting_tree"] ^ side), len(model.features.all))
        for side in (0, 1)
    )
    warning, drift = map(_detector, forest.detectors[voter])
    return document.Member(
        random=int(member["random"]).to_bytes(8, "little"),
        confusion=member["confusion"].tolist(),
        recent_errors=[bool(member["recent_errors"] >> i & 1) for i in range(member["n_recent"])],
        n_warnings=int(member["n_warnings"]),
        n_drifts=int(member["n_drifts"]),
        detectors=(warning, drift),
        tree=voting,
        background=background if member["has_background"] else None,
    )


def _detector(window: Record) -> document.Detector:
    sizes = np.trim_zeros(window["level_sizes"], "b")
    ends = window["n_buckets"] - np.cumsum(sizes) + sizes
    return [window["errors"][end - n : end].tolist() for n, end in zip(sizes, ends, strict=True)]


def _tree(tree: Trees, n_features: int) -> document.Tree:
    branches = tree.nodes[tree.nodes["parent"][1::2]]
    fields = list(document.SPLIT.names or ())
    return document.Tree(
        splits=branches[fields].astype(document.SPLIT).tobytes(),
        shifts=tree.nodes["shift"].astype(document.TERM).tobytes(),
        evidence=tree.nodes["evidence"].astype("<f4").tobytes(),
        leaves=tree.leaves.astype(document.LEAF).tobytes(),
        chosen=tree.chosen[:, :n_features].tobytes(),
        stats=tree.stats[..., :n_features].astype("<f8").tobytes(),
        tallies=tree.tallies.astype(document.TALLY).tobytes(),
    )
