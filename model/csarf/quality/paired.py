"""Whether one model's average precision differs from another's by more than noise.

Both are graded on the same rows, so their luck largely cancels. Frauds come in runs, on one card or
at one time, and a model catches or misses a run whole. So the jackknife leaves out whole groups:
blocks of consecutive rows, and then each entity's rows. The widest interval is the one given.
"""

import math
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import special

from csarf.engine.layout import FRAUD, LEGIT, Flags, Floats, Indices
from csarf.quality.metrics import Quality, hides_precision

N_GROUPS, MOST_ENTITIES = 64, 3
FEWEST_FRAUDS = 30
_N_BLOCKS = 32  # or down to half as many; few, so that a run of frauds seldom spans two
_FEWEST_GROUPS = 10  # with a fraud
_FEWEST_VALUES = 20  # of an entity, or its groups say nothing of how frauds cluster
_N_BINS, _EDGE = 1024, 4.5  # even in asinh(log-odds)

Verdict = Literal["ahead", "behind", "within_noise", "too_few_frauds", "too_many_ungraded"]
Groups: TypeAlias = NDArray[np.uint8]  # (rows, entities), each under N_GROUPS


@dataclass(frozen=True)
class Comparison:
    """Both models over the same rows, each by its own decisions, before rules and the cap."""

    champion: Quality
    challenger: Quality
    lead: float | None  # the challenger's average precision, less the champion's
    lead_interval: tuple[float, float] | None  # 95%
    verdict: Verdict  # on the challenger
    beyond_noise: bool


class PairedCounts:
    """Rows by grouping, group, model, class and bin of score. The first grouping is by block."""

    def __init__(self, n_entities: int, block_rows: int = 1, saved: bytes = b"") -> None:
        self.block_rows = block_rows
        self.counts = np.zeros((1 + n_entities, N_GROUPS, 2, 2, _N_BINS), np.int64)
        if saved:
            cells, counts = np.frombuffer(saved, "<i8").reshape(2, -1)
            self.counts.reshape(-1)[cells] = counts

    @staticmethod
    def block_rows_for(n_rows: int) -> int:
        """Where the number of rows is known, every block can be used."""
        return max(-(-n_rows // _N_BLOCKS), 1)

    def add(
        self, numbers: Indices, groups: Groups, is_fraud: Flags, scores: Floats, sign: int = 1
    ) -> "PairedCounts":
        """`numbers` are places in the stream, from 0. `scores` has the champion's row first."""
        while numbers.max(initial=0) >= _N_BLOCKS * self.block_rows:
            blocks, self.block_rows = self.counts[0], 2 * self.block_rows
            merged = blocks[0::2] + blocks[1::2]
            blocks[: len(merged)], blocks[len(merged) :] = merged, 0
        within = (np.arange(2)[:, None] * 2 + is_fraud) * _N_BINS + _bins(scores)
        columns = [numbers // self.block_rows, *groups.T.astype(np.int64)]
        for counts, group in zip(self.counts, columns, strict=False):
            np.add.at(counts.reshape(-1), (group * counts[0].size + within).ravel(), sign)
        return self

    def save(self) -> bytes:
        """Most cells are empty."""
        cells = np.flatnonzero(self.counts)
        return np.array([cells, self.counts.reshape(-1)[cells]], "<i8").tobytes()

    def margin(self) -> float | None:
        """Half the width of the lead's 95% interval. None while the frauds are too few to say."""
        blocks, *entities = self.counts
        groupings = [
            blocks,
            *(c for c in entities if c.any(axis=(1, 2, 3)).sum() >= _FEWEST_VALUES),
        ]
        margins = list(map(_margin, groupings))
        return None if any(map(math.isnan, margins)) else max(margins)


def compare(champion: Quality, challenger: Quality, counts: PairedCounts) -> Comparison:
    """All three must be of the same rows."""
    if champion.average_precision is None or challenger.average_precision is None:
        return Comparison(champion, challenger, None, None, "too_few_frauds", False)
    lead, margin = challenger.average_precision - champion.average_precision, counts.margin()
    if margin is None:
        return Comparison(champion, challenger, lead, None, "too_few_frauds", False)
    verdict: Verdict = "within_noise" if abs(lead) <= margin else "ahead" if lead > 0 else "behind"
    # The rows that are missing were chosen by one of the two, so the rest are no fair sample.
    if any(hides_precision(q.confusion, q.ungraded_alerts) for q in (champion, challenger)):
        verdict = "too_many_ungraded"
    interval = max(lead - margin, -1.0), min(lead + margin, 1.0)
    return Comparison(champion, challenger, lead, interval, verdict, verdict in ("ahead", "behind"))


def _margin(counts: Indices) -> float:
    sizes = counts[:, 0].sum(axis=-1)
    is_used = sizes.any(axis=1)
    legit, frauds = sizes[is_used, LEGIT], sizes[is_used, FRAUD]
    if min(frauds.sum(), legit.sum()) < FEWEST_FRAUDS or (frauds > 0).sum() < _FEWEST_GROUPS:
        return math.nan
    champion, challenger = (_without_each(counts[:, model])[is_used] for model in range(2))
    variance = (len(frauds) - 1) * (challenger - champion).var()
    # Where a few groups hold most of the frauds, the variance rests on those few.
    n_effective = frauds.sum() ** 2 / (frauds.astype(np.float64) ** 2).sum()
    # No group can show a difference that hasn't happened yet, so allow for one more fraud's.
    variance += 1 / frauds.sum() ** 2
    return float(special.stdtrit(max(n_effective - 1, 1), 0.975) * math.sqrt(variance))


def _without_each(counts: Indices) -> Floats:
    """One model's average precision without each group. Bins run from the highest score down."""
    levels = np.flatnonzero(counts[:, FRAUD].any(axis=0))  # only these add to it
    own = counts[:, FRAUD, levels], counts[:, LEGIT].cumsum(axis=-1)[:, levels]
    frauds, false = (part.sum(axis=0) - part for part in own)
    caught = frauds.cumsum(axis=-1)
    alerts = caught + false
    return np.asarray((frauds * (caught / alerts.clip(min=1))).sum(axis=-1) / caught[..., -1])


def _bins(scores: Floats) -> Indices:
    with np.errstate(divide="ignore"):
        position = np.arcsinh(np.log(scores) - np.log1p(-scores)).clip(-_EDGE, _EDGE)
    return np.asarray((_EDGE - position) / (2 * _EDGE) * (_N_BINS - 1), dtype=np.int64)
