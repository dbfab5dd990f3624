"""A model's vital signs."""

from dataclasses import dataclass
from typing import Any, cast

import numpy as np

from csarf.engine.mix import served_share
from csarf.forest.model import Model
from csarf.forest.voting import CalibratedVoting
from csarf.quality.metrics import ratio


@dataclass(frozen=True)
class Costs:
    """What it costs to miss each class."""

    legit: float
    fraud: float


@dataclass(frozen=True)
class Tree:
    """A voting tree's weight and size, and the warnings and replacements in its place so far."""

    weight: float
    nodes: int
    leaves: int
    warnings: int
    drifts: int


@dataclass(frozen=True)
class Booster:
    """The fits taken up so far, their share of the log-odds, and the rows kept for the next."""

    fits: int
    share: float
    sample_rows: int
    is_fitting: bool  # a fit has begun, and isn't taken up yet


@dataclass(frozen=True)
class Summary:
    costs: Costs
    threshold: float  # a score above it is flagged
    fraud_share: float | None  # in the class window
    memory_bytes: int
    trees: list[Tree]
    booster: Booster | None


def summarize(model: Model) -> Summary:
    forest = model.forest
    n_legit, n_fraud = model.class_counts[0].tolist()
    any_row = np.full((1, model.features.width), np.nan)
    trees = []
    for member, (weight,) in zip(forest.members, forest.predict(any_row).weight, strict=True):
        leaves = int(forest.trees.n_leaves[member["voting_tree"], 0])
        changes = int(member["n_warnings"]), int(member["n_drifts"])
        trees.append(Tree(float(weight), 2 * leaves - 1, leaves, *changes))
    return Summary(
        _costs(model),
        model.voting.threshold,
        ratio(n_fraud, n_legit + n_fraud),
        model.n_bytes,
        trees,
        _booster(model),
    )


def _booster(model: Model) -> Booster | None:
    if not (model.booster and isinstance(model.voting, CalibratedVoting)):
        return None
    schedule, (_, mix, has_forest) = model.booster.schedule, model.voting.boosting
    share = cast(Any, served_share).py_func(mix.view(np.recarray)[0]) if has_forest else 1.0
    share = share if schedule.n_fits else 0.0
    return Booster(schedule.n_fits, share, len(model.booster.sample), bool(schedule.pending))


def _costs(model: Model) -> Costs:
    """Strategies without costs still report the window's, as a measure of the imbalance."""
    if (fixed := model.parameters.costs) is not None:
        return Costs(legit=fixed[1][0] - fixed[0][0], fraud=fixed[0][1] - fixed[1][1])
    n_legit, n_fraud = (max(count, 1) for count in model.class_counts[0].tolist())
    return Costs((n_legit + n_fraud) / (2 * n_legit), (n_legit + n_fraud) / (2 * n_fraud))
