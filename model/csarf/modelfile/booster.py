"""A boosted model's part of its file, written and read."""

import math

import numpy as np
from msgspec.structs import asdict

from csarf.boosting.booster import Booster, PendingFit, Schedule, next_fit_after
from csarf.engine.boosted_trees import BOOSTED_NODE, CATEGORY_CODES, BoostedTrees
from csarf.engine.layout import Columns
from csarf.engine.mix import MIX
from csarf.engine.sampling import EXAMPLE, LARGEST_KEPT
from csarf.forest.model import Model
from csarf.forest.voting import CalibratedVoting
from csarf.modelfile import document
from csarf.modelfile.checks import read_array, require, require_weights, require_within

_MAX_TREES, _MAX_VALUE = 10_000, 1e4


def describe(model: Model, with_sample: bool) -> document.Booster | None:
    if not (model.booster and isinstance(model.voting, CalibratedVoting)):
        return None
    trees, mix, _ = model.voting.boosting
    sample, schedule = model.booster.sample, model.booster.schedule
    (state,), rows = sample.tables.state, slice(None if with_sample else 0)
    pending, fit_at = schedule.pending, schedule.fit_at
    if not with_sample:  # should it learn on, its sample gets time to fill again
        pending, fit_at = None, next_fit_after(sample.n_examples)
    return document.Booster(
        nodes=trees.nodes.astype(document.BOOSTED_NODE).tobytes(),
        n_trees=len(trees.roots),
        categories=trees.categories.astype("<u4").tobytes(),
        mix=mix.tobytes(),
        random=int(state["random"]).to_bytes(8, "little"),
        rate=float(state["rate"]),
        examples=sample.examples[rows].astype(document.EXAMPLE).tobytes(),
        values=sample.values[rows].astype("<f4", copy=False).tobytes(),
        fit_at=fit_at,
        look_at=schedule.look_at,
        pending=document.PendingFit(**asdict(pending)) if pending else None,
        n_fits=schedule.n_fits,
    )


def restore(model: Model, saved: document.Booster | None) -> None:
    """Into a model that has its features and its counts already."""
    require((saved is None) == (model.booster is None), "its booster doesn't fit its strategy")
    if not (saved and model.booster and isinstance(model.voting, CalibratedVoting)):
        return
    model.voting = model.voting.with_trees(_trees(saved, model.features.columns))
    mix = read_array(saved.mix, MIX, 1)
    require_weights(mix.view("<f8"), limit=1)
    model.voting.boosting.mix[:] = mix
    model.booster.sample.tables.state["counts"] = model.class_counts[1]
    _restore_sample(model.booster, saved)
    _restore_schedule(model.booster, saved)


def _trees(saved: document.Booster, columns: Columns) -> BoostedTrees:
    nodes = np.frombuffer(saved.nodes, document.BOOSTED_NODE).astype(BOOSTED_NODE)
    categories = read_array(saved.categories, "<u4", -1).astype(np.uint32)
    require(saved.n_trees <= min(len(nodes), _MAX_TREES), "its booster lacks a tree")
    never_right = (nodes["n_categories"] == 0) & (nodes["missing_right"] == 0)
    is_leaf = never_right & (nodes["threshold"] == math.inf)
    require((nodes["left"] < len(nodes) - ~is_leaf).all(), "a booster's node has no children")
    require((nodes["feature"] < columns.n_features).all(), "a split uses an unknown feature")
    ends = nodes["first_category"].astype(np.int64) + nodes["n_categories"]
    require((ends <= len(categories)).all(), "a booster's split has lost its categories")
    require_within(_MAX_VALUE, nodes["value"])
    return BoostedTrees(nodes, np.arange(saved.n_trees, dtype=np.uint32), categories)


def _restore_sample(booster: Booster, saved: document.Booster) -> None:
    sample, examples = booster.sample, read_array(saved.examples, document.EXAMPLE, -1)
    values = np.frombuffer(saved.values, "<f4").reshape(len(examples), sample.columns.n_features)
    require(len(examples) <= sample.capacity, "its booster's sample is over its max_memory_mb")
    require((examples["label"] <= 1).all(), "its booster's sample holds a third class")
    for name in ("weight", "priority", "chance"):
        require((examples[name] > 0).all(), "a kept example has no weight")
    require_weights(examples["weight"])
    require_weights(examples["chance"], examples["draw"], limit=1)
    require(not (np.abs(values) > LARGEST_KEPT).any(), "it holds a number that isn't finite")
    require_weights(np.nan_to_num(values[:, sample.columns.categorical]), limit=CATEGORY_CODES)
    sample.fill(examples.astype(EXAMPLE), values)
    sample.tables.state["random"] = int.from_bytes(saved.random, "little")
    sample.tables.state["rate"] = saved.rate


def _restore_schedule(booster: Booster, saved: document.Booster) -> None:
    sample, pending = booster.sample, PendingFit(**asdict(saved.pending)) if saved.pending else None
    booster.schedule = Schedule(saved.fit_at, saved.look_at, pending, saved.n_fits)
    room, due_at = sample.capacity - len(sample), pending.due_at if pending else saved.fit_at
    is_in_order = booster.n_until_due <= room and saved.look_at <= due_at <= saved.fit_at
    require(is_in_order, "its booster's schedule is out of order")
    if pending:
        is_inside = pending.n_rows <= len(sample) and booster.can_fit(pending.n_rows)
        require(is_inside, "its booster's next fit has lost its rows")
        require(0 < pending.n_features <= sample.columns.n_features, "a fit has unknown features")
