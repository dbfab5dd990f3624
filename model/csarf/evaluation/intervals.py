"""95% intervals for a run's figures, by a Bayesian bootstrap over groups of rows.

Frauds come in runs, which a model catches or misses together. So whole groups are reweighted:
blocks of consecutive rows, and then each entity's rows. The widest interval is the one given.

A bootstrap can't draw an error that it hasn't seen, so by itself it would be sure of a recall of 1.
The lower end therefore allows for one more run that went wrong, and the upper end for one more that
went right. For independent rows, that gives Clopper and Pearson's interval.

In simulations, the intervals held the true figure in 95% to 100% of runs. Where a card's frauds
were spread over much of the file and no column named the card, they held it about half the time.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import special

from csarf.engine.layout import Flags, Floats, Indices
from csarf.quality.metrics import Confusion, Ranking, measure

Groups: TypeAlias = NDArray[np.uint8]  # of each row
Interval: TypeAlias = tuple[float, float]

N_ENTITY_GROUPS = 256
_N_BLOCKS = 32  # few, so that a run of frauds seldom spans two
_FEWEST_ENTITIES = 20
_N_DRAWS = 2000
_MOST_LEVELS = 128  # of score; with more, the bins are coarser and the draws are recentred
_ROWS_AT_ONCE = 1 << 17
_SMALLEST_TAIL = 0.005


class Estimate(NamedTuple):
    """A figure, NaN if undefined, and its draws. Those have a row for each way of grouping."""

    value: float
    low: Floats
    high: Floats

    def minus(self, other: "Estimate") -> "Estimate":
        """Both must come from one resampler, which gives them the same weights."""
        return Estimate(self.value - other.value, self.low - other.high, self.high - other.low)


class Resampler:
    """Over labelled rows in the order of their run. Only counts are resampled, never rows."""

    def __init__(
        self,
        is_fraud: Flags,
        amounts: Floats | None = None,
        entities: Sequence[Groups] = (),
        seed: int = 1,
        rows: Indices | None = None,
    ) -> None:
        """If these are only some of a run's rows, `rows` says where in it they are."""
        self._is_fraud, self._frauds = is_fraud, np.flatnonzero(is_fraud)
        self._at_risk = None if amounts is None else amounts[self._frauds]
        edges = np.linspace(0, len(is_fraud), _N_BLOCKS + 1).astype(np.int64)
        if rows is not None and len(rows):
            edges = rows.searchsorted(np.linspace(rows[0], rows[-1] + 1, _N_BLOCKS + 1))
        blocks = np.arange(_N_BLOCKS, dtype=np.uint8).repeat(np.diff(edges))
        rng = np.random.default_rng(seed)
        self._groupings = [_Grouping(blocks, rng)] + [
            grouping
            for groups in entities
            if (grouping := _Grouping(groups, rng)).n_groups >= _FEWEST_ENTITIES
        ]
        self._extra = rng.exponential(size=(2, _N_DRAWS))  # the weights of the unseen runs

    @property
    def run_length(self) -> float:
        """How many frauds tend to come together."""
        return max(g.run_size(g.total(self._frauds), 1) for g in self._groupings)

    def interval(self, estimate: Estimate) -> Interval | None:
        if math.isnan(estimate.value):
            return None
        ends = [estimate.value]
        for grouping, low, high in zip(self._groupings, estimate.low, estimate.high, strict=True):
            ends += [np.quantile(low, grouping.tail), np.quantile(high, 1 - grouping.tail)]
        return float(np.nanmin(ends)), float(np.nanmax(ends))

    def decisions(self, flagged: Flags | Floats, beta: float | None = None) -> dict[str, Estimate]:
        """A row that would be flagged by lot has its chance in `flagged`."""
        caught, is_false = flagged[self._frauds], (flagged > 0) & ~self._is_fraud
        (first, second), lows, highs = self._extra, [], []
        for grouping in self._groupings:
            frauds, hits = grouping.total(self._frauds), grouping.total(self._frauds, caught)
            false = grouping.total(is_false, flagged[is_false])
            counts = np.array([hits, false, grouping.sizes - frauds - false, frauds - hits])
            tp, fp, tn, fn = counts.clip(min=0) @ grouping.weights.T
            run, alerts = grouping.run_size(frauds, 1), grouping.run_size(hits + false, 1)
            lows.append(_of_counts(tp, fp + alerts * second, tn, fn + run * first, beta))
            highs.append(_of_counts(tp + run * first, fp, tn + second, fn, beta))
        tp, fp, tn, fn = counts.clip(min=0).sum(axis=1)
        estimates = {
            name: Estimate(
                float(value), np.array([f[name] for f in lows]), np.array([f[name] for f in highs])
            )
            for name, value in _of_counts(tp, fp, tn, fn, beta).items()
        }
        if self._at_risk is not None:
            estimates["money_recall"] = self._money(self._at_risk, caught)
        return estimates

    def ranking(self, scores: Floats) -> dict[str, Estimate]:
        """It needs both classes."""
        is_fraud, (extra, _) = self._is_fraud, self._extra
        everything = Confusion(len(self._frauds), len(is_fraud) - len(self._frauds), 0, 0)
        exact = measure("", everything, ranking := Ranking.of(is_fraud, scores))
        cells, n_bins = _ranked_cells(is_fraud, scores)
        # If all scores are equal, an unseen run can only have that score too.
        best, worst = (0, -1) if np.ptp(scores) else (cells[0] // 2,) * 2
        lows: list[dict[str, Floats]] = []
        highs: list[dict[str, Floats]] = []
        for grouping in self._groupings:
            counts = grouping.histogram(cells, 2 * n_bins)
            legit, frauds = (grouping.weights @ counts[:, at::2] for at in (0, 1))
            unseen = grouping.run_size(grouping.total(self._frauds), 1) * extra
            for end, place in (lows, worst), (highs, best):
                with_unseen = frauds.copy()
                with_unseen[:, place] += unseen
                end.append(_of_bins(legit, with_unseen))
        binned = _of_bins(counts[:, ::2].sum(axis=0), counts[:, 1::2].sum(axis=0))
        estimates = {}
        for name, coarse in binned.items():
            value = getattr(exact, name)
            low, high = (np.array([f[name] for f in end]) + value - coarse for end in (lows, highs))
            if name == "average_precision":
                low -= _upward_bias(ranking)
            estimates[name] = Estimate(value, low.clip(0, 1), high.clip(0, 1))
        return estimates

    def _money(self, at_risk: Floats, caught: Flags | Floats) -> Estimate:
        lows, highs = [], []
        with np.errstate(invalid="ignore"):
            for grouping in self._groupings:
                sums = grouping.total(self._frauds, at_risk)
                saved = grouping.weights @ grouping.total(self._frauds, at_risk * caught)
                one = (at_risk**2).sum() / at_risk.sum()
                unseen = grouping.run_size(sums, one) * self._extra[0]
                whole = grouping.weights @ sums + unseen
                lows.append(saved / whole)
                highs.append(np.minimum((saved + unseen) / whole, 1))
            value = float((at_risk * caught).sum() / at_risk.sum())
        return Estimate(value, np.array(lows), np.array(highs))


class _Grouping:
    def __init__(self, groups: Groups, rng: np.random.Generator) -> None:
        self._groups = groups
        self.sizes = np.bincount(groups, minlength=1)
        self.n_groups = int(np.count_nonzero(self.sizes))
        self.weights = rng.exponential(size=(_N_DRAWS, len(self.sizes)))
        # Few groups understate the spread, so the tails are those of Student's t.
        n = max(self.n_groups, 2)
        reach = special.stdtrit(n - 1, 0.975) * math.sqrt((n + 1) / (n - 1))
        self.tail = max(float(special.ndtr(-reach)), _SMALLEST_TAIL)

    def total(self, rows: Flags | Indices, values: Flags | Floats | None = None) -> Floats:
        """For each group, how many of `rows` it has, or the sum of their `values`."""
        return np.bincount(self._groups[rows], values, len(self.sizes)).astype(np.float64)

    def histogram(self, cells: NDArray[np.uint16], n_cells: int) -> Floats:
        counts = np.zeros(len(self.sizes) * n_cells)
        for start in range(0, len(cells), _ROWS_AT_ONCE):
            rows = slice(start, start + _ROWS_AT_ONCE)
            places = self._groups[rows].astype(np.intp) * n_cells + cells[rows]
            counts += np.bincount(places, minlength=len(counts))
        return counts.reshape(-1, n_cells)

    def run_size(self, totals: Floats, least: float) -> float:
        """The variance of totals over their mean, which is the size of runs that come at random."""
        if not totals.any():
            return least
        # Frauds may come in step with the traffic, or at their own steady pace.
        shares = self.sizes / self.sizes.sum(), (self.sizes > 0) / self.n_groups
        spread = min(float(((totals - share * totals.sum()) ** 2).sum()) for share in shares)
        return max(least, spread / float(totals.sum()))


def _ranked_cells(is_fraud: Flags, scores: Floats) -> tuple[NDArray[np.uint16], int]:
    """Twice each row's bin, plus 1 for a fraud. Bins lie at and between frauds' scores."""
    ranked = np.sort(-scores[is_fraud])
    levels = np.unique(ranked[np.linspace(0, len(ranked) - 1, _MOST_LEVELS).astype(np.int64)])
    edges = np.column_stack([levels, np.nextafter(levels, np.inf)]).ravel()
    cells = np.empty(len(scores), np.uint16)
    for start in range(0, len(scores), _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        # The first and the last bin are left empty, for the unseen runs.
        cells[rows] = 2 * (1 + edges.searchsorted(-scores[rows], "right")) + is_fraud[rows]
    return cells, len(edges) + 3


def _upward_bias(ranking: Ranking) -> float:
    """Each fraud counts towards the precision at its own rank, which flatters few frauds."""
    caught = ranking.frauds.cumsum()
    alerts = caught + ranking.legit_above + ranking.legit_level
    return float(
        np.average((1 - caught / alerts) / (alerts - 1).clip(min=1), weights=ranking.frauds)
    )


def _of_bins(legit: Floats, frauds: Floats) -> dict[str, Floats]:
    """The last axis runs from the highest score down."""
    caught, false = frauds.cumsum(axis=-1), legit.cumsum(axis=-1)
    n_frauds, n_legit = caught[..., -1], false[..., -1]
    precision = caught / np.maximum(caught + false, 1e-300)
    return {
        "average_precision": (frauds * precision).sum(axis=-1) / n_frauds,
        "roc_auc": 1 - (frauds * (false - legit / 2)).sum(axis=-1) / (n_frauds * n_legit),
    }


def _of_counts(
    tp: Floats, fp: Floats, tn: Floats, fn: Floats, beta: float | None
) -> dict[str, Floats]:
    with np.errstate(invalid="ignore", divide="ignore"):
        recall = tp / (tp + fn)
        figures = {"precision": tp / (tp + fp), "recall": recall, "f1": 2 * tp / (2 * tp + fp + fn)}
        if beta:
            figures["fbeta"] = (1 + beta**2) * tp / ((1 + beta**2) * tp + beta**2 * fn + fp)
        mcc = (tp * tn - fp * fn) / np.sqrt((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn))
        return figures | {"mcc": mcc.clip(-1, 1), "g_mean": np.sqrt(recall * tn / (tn + fp))}
