"""From a file to a model. Kernels trust their arrays, so nothing in the file is trusted here."""

from collections.abc import Hashable
from pathlib import Path
from typing import Any

import numpy as np

from csarf.engine import ranges
from csarf.engine.layout import (
    BLOCK_COUNT,
    BLOCK_MEAN,
    BLOCK_SQUARES,
    CENTRE,
    DEVIATION,
    GRADIENTS,
    HIGH,
    LOW,
    MEAN,
    N_FEATURE_TERMS,
    N_STATS,
    NO_FEATURE,
    NODE,
    SCORE_BINS,
    SLOPE,
    SQUARES,
    TALLIES_PER_FEATURE,
    WEIGHT,
    Calibration,
    Columns,
    Floats,
    Record,
    Records,
    Trees,
)
from csarf.engine.ordering.state import STATE
from csarf.errors import InputError
from csarf.forest.interleaver import Interleaver
from csarf.forest.model import Model
from csarf.forest.parameters import DEFAULT_MEMORY_MB, Parameters
from csarf.forest.ranges import Ranges
from csarf.forest.storage import bytes_per_leaf, empty_trees, gather, used_part
from csarf.forest.trees import MEGABYTE
from csarf.forest.voting import CalibratedVoting, CostVoting
from csarf.inputs.features import LARGEST_VALUE, Feature, Features
from csarf.inputs.labels import Classes, can_name_a_class
from csarf.modelfile import booster, document
from csarf.modelfile.checks import read_array, require, require_weights, require_within

# Every tree gets the room of the largest, so a small file could ask for any amount of memory.
_MAX_BYTES_PER_FILE_BYTE = 200
# Far past what learning reaches, and small enough that sums and squares stay finite.
_MAX_TERM, _MAX_VALUE, _MAX_SQUARES = 1e20, 10 * LARGEST_VALUE, 1e250


def load(path: Path) -> Model:
    try:
        return from_bytes(path.read_bytes())
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def from_bytes(data: bytes) -> Model:
    saved = document.MODEL_FILE.open_any(data, dict.fromkeys((1, 2), document.Document))
    try:
        return _model(
            saved, max(DEFAULT_MEMORY_MB * MEGABYTE, _MAX_BYTES_PER_FILE_BYTE * len(data))
        )
    except (ValueError, TypeError, OverflowError, MemoryError, RecursionError) as error:
        raise document.MODEL_FILE.damaged(str(error)) from None


def _model(saved: document.Document, max_bytes: int) -> Model:
    features = Features([Feature(_hashable(name), kind) for name, kind in saved.features])
    require(len(features.index) == len(features.all), "two features share a name")
    parameters, columns = Parameters(**saved.parameters), features.columns
    require(len(saved.members) == parameters.n_models, "it doesn't hold n_models trees")
    bare_root = used_part(empty_trees(1, 1, columns), 0)
    trees = [
        _tree(tree, columns) if tree else bare_root
        for member in saved.members
        for tree in (member.tree, member.background)
    ]
    capacity = max(len(tree.leaves) for tree in trees)
    n_bytes = len(trees) * capacity * bytes_per_leaf(columns)
    require(n_bytes <= max_bytes, "its trees need far more memory than its size accounts for")

    model = Model(parameters, features)
    # Version 1 reserved no room for kept examples.
    most_leaves = model.forest.leaves_within_cap(columns)
    require(capacity <= most_leaves, "its trees are over its max_memory_mb")
    names = [name for name in saved.classes if name is not None]
    require(all(map(can_name_a_class, names)), "a class has no name")
    model.classes = Classes(*saved.classes)

    seen = sum(saved.n_learned)
    window = read_array(saved.window, "u1", min(seen, len(model.window)))
    require((window <= 1).all(), "its class window holds a third class")
    model.window[: len(window)] = np.roll(window, seen)
    model.class_counts[:] = np.bincount(window, minlength=2), saved.n_learned

    if isinstance(model.voting, CalibratedVoting) and saved.calibration:
        _restore_calibration(model.voting.calibration, saved.calibration, len(features.all))
        model.interleaver = _interleaver(saved, features, model.forest.reserved_bytes)
        booster.restore(model, saved.booster)
    else:
        require(isinstance(model.voting, CostVoting), "its calibration is missing")

    if saved.ranges:
        model.ranges = Ranges(columns, _ranges(saved.ranges, len(features.all)))

    forest = model.forest
    for voter, member in enumerate(saved.members):
        _restore_member(forest.members[voter], member)
        for window, detector in zip(forest.detectors[voter], member.detectors, strict=True):
            _restore_detector(window, detector)
    forest.trees = gather(trees, capacity, columns)
    return model


def _hashable(name: Any) -> Hashable:
    return tuple(map(_hashable, name)) if isinstance(name, list) else name


def _restore_calibration(
    calibration: Calibration, saved: document.Calibration, n_features: int
) -> None:
    (head,), features, slots, _ = calibration
    terms = read_array(saved.terms, document.TERM, 2)
    head["bias"], head["slope"] = terms
    head["histogram"] = read_array(saved.histogram, "<f8", 2, SCORE_BINS)
    for field in ("weight", "threshold", "n_frauds", "since_tuning"):
        head[field] = getattr(saved, field)
    features[:, :n_features] = read_array(saved.features, "<f8", N_FEATURE_TERMS, n_features)
    require_weights(terms["gradients"], head["histogram"], features[[GRADIENTS, BLOCK_COUNT]])
    require_weights(features[[DEVIATION, BLOCK_SQUARES]], limit=_MAX_SQUARES)
    require_within(_MAX_TERM, terms["value"], features[SLOPE])
    require_within(_MAX_VALUE, features[[CENTRE, BLOCK_MEAN]])

    used = read_array(saved.categories, document.CATEGORY, -1)
    is_inside = (used["table"] < len(slots)) & (used["slot"] < slots.shape[1])
    require(is_inside.all(), "a category's weight has no slot")
    require_weights(used["gradients"], used["rows"], limit=2**60)
    require_within(_MAX_TERM, used["value"])
    places = used["table"], used["slot"]
    slots["code"][places], slots["rows"][places] = used["code"], used["rows"]
    slots["term"][places] = used[["value", "gradients"]]


def _interleaver(saved: document.Document, features: Features, room_bytes: float) -> Interleaver:
    interleaver = Interleaver(features.width, room_bytes, saved.n_learned)
    if not saved.interleaver:
        return interleaver
    state = read_array(saved.interleaver.state, STATE, 1)
    require_weights(*(state[name] for name in STATE.names or () if name != "random"), limit=2**60)
    sample, queue = (
        np.frombuffer(data, "<f8").reshape(-1, 1 + len(features.all))
        for data in (saved.interleaver.sample, saved.interleaver.queue)
    )
    for table in (sample, queue):
        require((table[:, 0] > 0).all(), "a kept example has no weight")
        require_weights(table[:, 0])
        require_within(LARGEST_VALUE, np.nan_to_num(table[:, 1:]))
        codes = np.nan_to_num(table[:, 1 + features.columns.categorical])
        require_weights(codes, limit=2**32 - 1)
    require(len(queue) < interleaver.tables.capacity, "its queue is over its max_memory_mb")
    require(state["n_offered"][0] >= len(sample), "its sample is larger than what was sampled")
    interleaver.tables.state[:] = state
    interleaver.fill(sample, queue, features.width)
    return interleaver


def _ranges(data: bytes, n_features: int) -> Floats:
    table = np.frombuffer(data, "<f8").reshape(ranges.N_STATISTICS, n_features)
    require_weights(table[[ranges.N_VALUES, ranges.N_RISES]], limit=ranges.TRUSTED_AFTER)
    low, high, has_values = table[ranges.LOW], table[ranges.HIGH], table[ranges.N_VALUES] > 0
    is_blank = (low == np.inf) & (high == -np.inf)
    require(np.where(has_values, low <= high, is_blank).all(), "a feature's range is no range")
    require_within(LARGEST_VALUE, low[has_values], high[has_values])
    return table


def _restore_member(member: Record, saved: document.Member) -> None:
    member["random"] = int.from_bytes(saved.random, "little")
    member["confusion"] = saved.confusion
    member["has_background"] = saved.background is not None
    member["recent_errors"] = sum(error << row for row, error in enumerate(saved.recent_errors))
    member["n_recent"] = len(saved.recent_errors)
    member["n_warnings"], member["n_drifts"] = saved.n_warnings, saved.n_drifts


def _restore_detector(window: Record, levels: document.Detector) -> None:
    buckets = [(2**k, errors) for k in reversed(range(len(levels))) for errors in levels[k]]
    require(all(errors <= rows for rows, errors in buckets), "a detector has more errors than rows")
    window["errors"][: len(buckets)] = [errors for _, errors in buckets]
    window["level_sizes"][: len(levels)] = [len(level) for level in levels]
    window["n_buckets"] = len(buckets)
    window["n_rows"] = sum(rows for rows, _ in buckets)
    window["n_errors"] = sum(errors for _, errors in buckets)


def _tree(saved: document.Tree, columns: Columns) -> Trees:
    splits = read_array(saved.splits, document.SPLIT, -1)
    n_leaves, n_features = len(splits) + 1, columns.n_features
    leaves = read_array(saved.leaves, document.LEAF, n_leaves)
    chosen = read_array(saved.chosen, "u1", n_leaves, n_features) > 0
    stats = read_array(saved.stats, "<f8", n_leaves, 2, N_STATS, n_features)
    tally_shape = n_leaves, len(columns.categorical), TALLIES_PER_FEATURE
    tallies = read_array(saved.tallies, document.TALLY, *tally_shape)
    nodes = _nodes(splits, columns)
    nodes["shift"] = read_array(saved.shifts, document.TERM, len(nodes))
    nodes["evidence"] = read_array(saved.evidence, "<f4", len(nodes))
    require_weights(leaves["weight"], leaves["observed"], stats[:, :, WEIGHT])
    require_weights(tallies["weight"], nodes["shift"]["gradients"])
    require_weights(stats[:, :, SQUARES], limit=_MAX_SQUARES)
    require_within(_MAX_VALUE, stats[:, :, [MEAN, LOW, HIGH]])
    require_within(_MAX_TERM, nodes["shift"]["value"])
    return Trees(np.array([n_leaves]), nodes, leaves, chosen, stats, tallies)


def _nodes(splits: Records, columns: Columns) -> Records:
    """Replay the splits, so that the links between nodes are ours and not the file's."""
    numbers = np.arange(len(splits))
    require((splits["leaf"] <= numbers).all(), "a split divides a leaf that doesn't exist")
    require((splits["feature"] < columns.n_features).all(), "a split uses an unknown feature")
    node_of_leaf, parents = [0], []
    for number, leaf in enumerate(splits["leaf"].tolist()):
        parents.append(node_of_leaf[leaf])
        node_of_leaf[leaf] = 2 * number + 1
        node_of_leaf.append(2 * number + 2)

    nodes: Records = np.zeros(2 * len(splits) + 1, dtype=NODE)
    nodes["feature"] = NO_FEATURE
    nodes["parent"][1:] = np.repeat(parents, 2)
    nodes["leaf"][1::2], nodes["leaf"][2::2] = splits["leaf"], numbers + 1
    nodes["left"][parents] = 2 * numbers + 1
    nodes["is_category"][parents] = ~columns.is_number[splits["feature"]]
    for field in ("feature", "threshold", "missing_left"):
        nodes[field][parents] = splits[field]
    return nodes
