"""The arrays that hold a forest. Class 0 is legit and class 1 is fraud throughout."""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Flags: TypeAlias = NDArray[np.bool_]
Indices: TypeAlias = NDArray[np.int64]
Labels: TypeAlias = NDArray[np.int8]
Records: TypeAlias = Any  # an array of one of the record types below
Record: TypeAlias = Any  # one element of such an array; kernels reach its fields by name

LEGIT, FRAUD = 0, 1
UNLABELLED = -1  # in place of a class: score the row, but don't learn it
NO_FEATURE = -1

# One weight of the calibration, and the sum of its squared gradients, by which AdaGrad steps.
TERM = np.dtype([("value", "f8"), ("gradients", "f8")])

# Node 0 is the root, and a tree's split number j adds nodes 2j+1 (left) and 2j+2 (right).
# The left one takes over its parent's leaf, and the right one gets leaf j+1.
NODE = np.dtype(
    [
        ("threshold", "f8"),  # left is `<=` for a number and `==` for a category
        ("shift", TERM),  # what passing here adds to the calibrated log-odds
        ("feature", "i4"),  # NO_FEATURE until the node splits
        ("left", "i4"),
        ("parent", "i4"),
        ("leaf", "i4"),
        ("evidence", "f4"),  # how far the step here moved the log-odds, when the split was made
        ("is_category", "?"),
        ("missing_left", "?"),
        ("fits_any_legit", "?"),  # no row is ruled out as legit at its leaf; it only saves time
    ],
    align=True,
)

LEAF = np.dtype(
    [
        ("weight", "f8", 2),  # by class, with the estimate inherited from the parent
        ("observed", "f8", 2),  # by class, without it
        ("since_attempt", "f8"),  # weight learned since the leaf last tried to split
        ("bayes_lead", "f8"),  # weight on which naive Bayes was right, less the class shares'
    ]
)

# What a leaf keeps for each class and feature. All are float64: in float32 an epoch time loses
# its last digits, and a mean stops moving after some millions of rows.
WEIGHT, MEAN, SQUARES, LOW, HIGH = range(5)  # SQUARES sums the squared distances from the mean
N_STATS = 5

# One category at one leaf. `code` is the category's hash, and `rows` is 0 in a free slot.
TALLY = np.dtype([("code", "u4"), ("rows", "u4"), ("weight", "f8", 2)])
TALLIES_PER_FEATURE = 24

# Level k of an ADWIN window has buckets of 2**k rows, so 40 levels hold trillions.
ADWIN_LEVELS, BUCKETS_PER_LEVEL, ADWIN_CLOCK = 40, 5, 32
ADWIN = np.dtype(
    [
        ("errors", "i8", ADWIN_LEVELS * BUCKETS_PER_LEVEL + ADWIN_CLOCK),  # oldest bucket first
        ("level_sizes", "i8", ADWIN_LEVELS),
        ("n_buckets", "i8"),
        ("n_rows", "i8"),
        ("n_errors", "i8"),
    ]
)
WARNING, DRIFT = 0, 1

# One voter in the forest: a voting tree, perhaps a background tree, and their record.
MEMBER = np.dtype(
    [
        ("random", "u8"),
        ("confusion", "f8", (2, 2)),  # [actual, predicted]
        ("voting_tree", "i8"),  # member m owns trees 2m and 2m+1
        ("has_background", "i8"),
        ("recent_errors", "i8"),  # one bit a row, the oldest lowest, not yet given to ADWIN
        ("n_recent", "i8"),
        ("n_warnings", "i8"),
        ("n_drifts", "i8"),
        ("next_row", "i8"),  # in the current batch
        ("has_drifted", "i8"),  # its tree is to be replaced before the next row
        ("padding", "u1", 24),  # to two cache lines, which no other thread writes
    ]
)

SCORE_BINS = 256
HEAD = np.dtype(
    [
        ("bias", TERM),
        ("slope", TERM),  # of the forest's vote
        ("weight", "f8", 2),  # learned so far, by class
        ("threshold", "f8"),
        ("histogram", "f8", (2, SCORE_BINS)),  # of past log-odds, by class
        ("n_frauds", "i8"),
        ("since_tuning", "i8"),
    ]
)

# What the calibration keeps for each feature: its term, its scale, and the next scale's block.
N_FEATURE_TERMS = 8
SLOPE, GRADIENTS, CENTRE, DEVIATION, BLOCK_LENGTH, BLOCK_COUNT, BLOCK_MEAN, BLOCK_SQUARES = range(8)

# The nodes on one row's paths, level by level from their ends. It lives on the stack (48 kB), so
# that threads which score with one model each have their own.
TRAIL_LENGTH = 2048  # no fewer than a forest may have members
TRAIL = np.dtype(
    [
        ("gradients", "f8", TRAIL_LENGTH),  # of each visited node's shift, side by side for lanes
        ("places", "u8", TRAIL_LENGTH),
        ("roots", "u8", TRAIL_LENGTH),  # the place of each node's root
        ("n_visited", "i8"),
        ("n_queued", "i8"),  # more than were visited only if the trail is full
    ]
)


# The calibration's weight for one value of a category. A free slot is all zeros.
CATEGORY = np.dtype([("code", "u4"), ("rows", "i8"), ("term", TERM)], align=True)
CATEGORY_SLOTS = 1024 + 1  # the last one only counts all the rows

# Bits of `Batch.handling`.
QUEUED = 1  # it is learned later, and now only tunes the threshold
REPEATED = 2  # it has tuned the threshold before
NO_FADING = 4  # it tunes the threshold without fading the past
UNWATCHED = 8  # by the drift detectors
IN_SURGE = 16  # of fraud, and so watched only by the members that may be replaced in one


class Calibration(NamedTuple):
    head: Records  # (1,) of HEAD
    features: Floats  # (N_FEATURE_TERMS, width)
    categories: Records  # (categorical features, CATEGORY_SLOTS) of CATEGORY
    objective: int


class Trees(NamedTuple):
    """Tables of trees. The shapes are those of one tree; a forest's have a first axis more."""

    n_leaves: Indices  # (1,)
    nodes: Records  # (2 * capacity,) of NODE
    leaves: Records  # (capacity,) of LEAF
    chosen: Flags  # (capacity, width): each leaf's subset of the features
    stats: Floats  # (capacity, 2, N_STATS, width); only WEIGHT means anything for a category
    tallies: Records  # (capacity, categorical features, TALLIES_PER_FEATURE) of TALLY


class Columns(NamedTuple):
    """What a row holds. Its width is `n_features` rounded up to whole lanes, padded with NaN."""

    n_features: int
    is_number: Flags  # (width,)
    categorical: Indices  # the features that hold a category's hash


class Poisson(NamedTuple):
    """The tables from which a row's repeats are drawn."""

    cdf: Floats
    guide: NDArray[np.uint16]  # the least count for each slice of the uniform draws


class Rules(NamedTuple):
    """How trees learn."""

    feature_share: float
    poisson: Poisson
    max_leaves: int
    warning_delta: float
    drift_delta: float
    weighs_by_accuracy: bool  # as ARF does, and not by MCC
    n_replaceable: int  # the first members, whose trees a surge of fraud may replace


class Batch(NamedTuple):
    """Rows to score and learn."""

    values: Floats  # (rows, width); NaN is missing
    labels: Labels
    weights: Floats
    resampling: Floats  # multiplies the weight, for the voting tree's learning only
    is_minority: Flags  # such a row is never skipped
    handling: NDArray[np.uint8]
    cost_ratios: Floats  # what a missed fraud costs, in false alarms
    is_correction: Flags  # it was learned before, with the other label
    served: Floats  # the score that a row was given earlier, or NaN if it is being given now


class Reasons(NamedTuple):
    """Room for explanations. With no rows, there are none."""

    above: Floats  # a row is explained past this score, or past the threshold
    base: Floats  # NaN for the other rows
    contributions: Floats  # (rows, width)


class Votes(NamedTuple):
    """What each tree said before it learned each row. Shapes are (members, rows)."""

    fraud: Floats  # NaN where the tree abstained
    weight: Floats
    node: Indices  # where the row's path ended
