"""Format version 2. Arrays are little-endian bytes, and pairs are (legit, fraud).

Version 1 lacks the fields that have defaults.
"""

from typing import Annotated, Any

import numpy as np
from msgspec import Meta, Struct

from csarf.engine.layout import ADWIN_CLOCK, ADWIN_LEVELS, BUCKETS_PER_LEVEL
from csarf.forest.parameters import MAX_MODELS
from csarf.inputs.features import MAX_FEATURES
from csarf.inputs.labels import Label
from csarf.modelfile.envelope import Format

MODEL_FILE = Format("model file", b"CSARFMDL", version=2)

Count = Annotated[int, Meta(ge=0, le=2**60)]
MAX_WEIGHT = 1e40
Weight = Annotated[float, Meta(ge=0, le=MAX_WEIGHT)]
Buckets = Annotated[list[Count], Meta(max_length=BUCKETS_PER_LEVEL)]
# Errors by bucket. List k holds the buckets of 2**k rows, the oldest first.
Detector = Annotated[list[Buckets], Meta(max_length=ADWIN_LEVELS - 1)]

# A tree starts as leaf 0. Split j divides `leaf`: its left side keeps that number, and its right
# side is leaf j+1. For a category, `threshold` is the CRC-32 of its text.
SPLIT = np.dtype(
    [("leaf", "<u4"), ("feature", "<u4"), ("threshold", "<f8"), ("missing_left", "u1")]
)
LEAF = np.dtype(
    [("weight", "<f8", 2), ("observed", "<f8", 2), ("since_attempt", "<f8"), ("bayes_lead", "<f8")]
)
TALLY = np.dtype([("code", "<u4"), ("rows", "<u4"), ("weight", "<f8", 2)])
TERM = np.dtype([("value", "<f8"), ("gradients", "<f8")])  # a weight, and its squared gradients
CATEGORY = np.dtype(
    [("table", "<u2"), ("slot", "<u2"), ("code", "<u4"), ("rows", "<i8"), *TERM.descr]
)

# A leaf is its own `left`, and a split's right child comes just after its left.
BOOSTED_NODE = np.dtype(
    [
        ("threshold", "<f8"),
        ("value", "<f8"),
        ("left", "<u4"),
        ("first_category", "<u4"),
        ("feature", "<u2"),
        ("n_categories", "u1"),
        ("missing_right", "u1"),
    ]
)
EXAMPLE = np.dtype(
    [
        ("key", "<u8"),
        ("weight", "<f8"),
        ("priority", "<f4"),
        ("chance", "<f4"),
        ("draw", "<f4"),
        ("label", "u1"),
        ("is_withdrawn", "u1"),
    ]
)


class Tree(Struct):
    splits: bytes  # SPLIT
    shifts: bytes  # TERM by node: the root, then each split's left and right side
    evidence: bytes  # f4 by node
    leaves: bytes  # LEAF
    chosen: bytes  # u1 by leaf and feature
    stats: bytes  # f8 by leaf, class, (weight, mean, squared distances, low, high) and feature
    tallies: bytes  # TALLY by leaf, categorical feature and slot


class Member(Struct):
    random: Annotated[bytes, Meta(min_length=8, max_length=8)]
    confusion: tuple[tuple[Weight, Weight], tuple[Weight, Weight]]  # [actual][predicted]
    recent_errors: Annotated[list[bool], Meta(max_length=ADWIN_CLOCK - 1)]
    n_warnings: Count
    n_drifts: Count
    detectors: tuple[Detector, Detector]  # for warnings, and for drifts
    tree: Tree
    background: Tree | None


class Calibration(Struct):
    terms: bytes  # TERM: the bias, and the slope of the vote
    weight: tuple[Weight, Weight]
    threshold: Annotated[float, Meta(ge=0, le=1)]
    histogram: bytes  # f8 by class and bin
    n_frauds: Count
    since_tuning: Count
    # f8 by (weight, squared gradients, centre, deviation, and the current block's length, count,
    # mean and squared distances) and feature
    features: bytes
    categories: bytes = b""  # CATEGORY, for the slots that are in use


class Interleaver(Struct):
    state: bytes  # the engine's STATE, with the queue starting at 0
    sample: bytes  # f8 by example, and by its weight and then its features
    queue: bytes  # likewise


class PendingFit(Struct):
    n_rows: Count  # at the head of the sample
    n_features: Count
    seed: Annotated[int, Meta(ge=0, lt=2**31)]
    due_at: Count


class Booster(Struct):
    nodes: bytes  # BOOSTED_NODE; the first `n_trees` are the roots
    n_trees: Count
    categories: bytes  # u4: the low 24 bits of each CRC-32
    mix: bytes  # f8: the booster's share, its variance, and the share of late labels
    random: Annotated[bytes, Meta(min_length=8, max_length=8)]
    rate: Weight
    examples: bytes  # EXAMPLE, the oldest first
    values: bytes  # f4 by example and feature
    fit_at: Count  # these are counts of examples
    look_at: Count
    pending: PendingFit | None
    n_fits: Count


class Document(Struct):
    parameters: dict[str, Any]
    classes: tuple[Label | None, Label | None]
    features: Annotated[list[tuple[Any, bool]], Meta(max_length=MAX_FEATURES)]  # name, is_category
    n_learned: tuple[Count, Count]
    window: bytes  # u1 labels, the oldest first
    members: Annotated[list[Member], Meta(max_length=MAX_MODELS)]
    calibration: Calibration | None
    interleaver: Interleaver | None = None
    # f8 by (lowest, highest, count of values, count of new highs) and feature, or empty if unknown
    ranges: bytes = b""
    booster: Booster | None = None
