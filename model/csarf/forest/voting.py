"""From the trees' votes to scores and decisions, by a model's strategy."""

import operator
from collections.abc import Hashable, Mapping
from typing import NamedTuple, TypeVar

import numpy as np

from csarf.engine import threshold, vote
from csarf.engine.boosted_trees import NO_TREES, BoostedTrees
from csarf.engine.calibration import FIRST_SLOPE, calibrate
from csarf.engine.jit import unchecked
from csarf.engine.layout import (
    CATEGORY,
    CATEGORY_SLOTS,
    HEAD,
    N_FEATURE_TERMS,
    Batch,
    Calibration,
    Columns,
    Flags,
    Floats,
    Indices,
    Reasons,
    Records,
    Votes,
)
from csarf.engine.mix import Boosting, new_mix
from csarf.forest.explanation import Explanation
from csarf.forest.parameters import Parameters
from csarf.forest.storage import aligned_zeros
from csarf.forest.trees import VotingTrees
from csarf.inputs.features import Features

_OBJECTIVES = {
    "f1": threshold.F1,
    "macro_f1": threshold.MACRO_F1,
    "macro_recall": threshold.MACRO_RECALL,
}

_Remark = TypeVar("_Remark")

_combine, _calibrate = unchecked(vote.combine), unchecked(calibrate)


class Scores(NamedTuple):
    score: Floats
    is_fraud: Flags
    explanations: dict[int, Explanation]  # by row, where asked for
    out_of_range: Mapping[int, list[Hashable]] = {}  # by row, from a model that is learning

    @classmethod
    def blank(cls, n_rows: int) -> "Scores":
        return cls(np.empty(n_rows), np.empty(n_rows, dtype=np.bool_), {})

    def fill(self, start: int, part: "Scores") -> None:
        rows = slice(start, start + len(part.score))
        self.score[rows], self.is_fraud[rows] = part.score, part.is_fraud
        self.explanations.update((start + row, why) for row, why in part.explanations.items())

    def take(self, rows: Indices) -> "Scores":
        """The rows must be in order."""
        remarks = _taken(self.explanations, rows), _taken(self.out_of_range, rows)
        return Scores(self.score[rows], self.is_fraud[rows], *remarks)


def _taken(known: Mapping[int, _Remark], rows: Indices) -> dict[int, _Remark]:
    if not known:
        return {}
    places = zip(known, rows.searchsorted(list(known)).tolist(), strict=True)
    return {at: known[row] for row, at in places if at < len(rows) and rows[at] == row}


class ScoreBuffer(NamedTuple):
    """Where the scores of a batch are written."""

    score: Floats
    is_fraud: Flags
    reasons: Reasons

    @classmethod
    def blank(cls, batch: Batch, explain_above: Floats | None) -> "ScoreBuffer":
        n_rows, width = batch.values.shape
        above = np.empty(0) if explain_above is None else np.array(explain_above, np.float64)
        reasons = Reasons(above, np.full(len(above), np.nan), np.zeros((len(above), width)))
        return cls(np.empty(n_rows), np.empty(n_rows, dtype=np.bool_), reasons)

    def part(self, rows: slice) -> "ScoreBuffer":
        reasons = Reasons(*[column[rows] for column in self.reasons])
        return ScoreBuffer(self.score[rows], self.is_fraud[rows], reasons)

    def scores(self, features: Features) -> Scores:
        _, bases, contributions = self.reasons
        explanations = {}
        for row in np.flatnonzero(bases == bases).tolist():
            shares = zip(features.index, contributions[row].tolist(), strict=False)
            ranked = dict(sorted(shares, key=operator.itemgetter(1), reverse=True))
            explanations[row] = Explanation(float(bases[row]), ranked)
        return Scores(self.score, self.is_fraud, explanations)


class CostVoting(NamedTuple):
    """The paper's strategies: a vote with the costs applied to each tree, or to the whole."""

    is_local: bool
    threshold: float = 0.5

    def score(
        self,
        voters: VotingTrees,
        batch: Batch,
        votes: Votes,
        span: tuple[int, int],
        output: ScoreBuffer,
    ) -> None:
        _combine(votes, batch.cost_ratios, self.is_local, *span, output.score, output.is_fraud)

    def widened(self, columns: Columns) -> "CostVoting":
        return self

    def retuned(self, parameters: Parameters) -> "CostVoting":
        return self


class CalibratedVoting(NamedTuple):
    """A probability, and a threshold tuned for an objective. It learns the labelled rows."""

    calibration: Calibration
    boosting: Boosting

    @property
    def threshold(self) -> float:
        return float(self.calibration.head["threshold"][0])

    def score(
        self,
        voters: VotingTrees,
        batch: Batch,
        votes: Votes,
        span: tuple[int, int],
        output: ScoreBuffer,
    ) -> None:
        _combine(votes, batch.cost_ratios, False, *span, output.score, output.is_fraud)
        scores, is_fraud, reasons = output
        forest = voters.members, voters.trees, voters.columns
        calibration, boosting = self
        _calibrate(calibration, boosting, *forest, batch, votes, *span, scores, is_fraud, reasons)

    def widened(self, columns: Columns) -> "CalibratedVoting":
        """A copy, with room for these columns."""
        old, (features, categories) = self.calibration, _blank_terms(columns)
        features[:, : old.features.shape[1]] = old.features
        categories[: len(old.categories)].view(np.uint8)[:] = old.categories.view(np.uint8)
        calibration = Calibration(old.head.copy(), features, categories, old.objective)
        return CalibratedVoting(calibration, self.boosting._replace(mix=self.boosting.mix.copy()))

    def with_trees(self, trees: BoostedTrees) -> "CalibratedVoting":
        return self._replace(boosting=self.boosting._replace(trees=trees))

    def retuned(self, parameters: Parameters) -> "CalibratedVoting":
        calibration = self.calibration._replace(objective=_objective(parameters))
        if parameters.threshold:
            calibration.head["threshold"] = parameters.threshold
        elif calibration.objective != self.calibration.objective:
            threshold.retune(calibration)
        return self._replace(calibration=calibration)


Voting = CostVoting | CalibratedVoting


def new_voting(parameters: Parameters, columns: Columns) -> Voting:
    if not parameters.is_calibrated:
        return CostVoting(is_local=parameters.strategy == "local")
    head = np.zeros(1, dtype=HEAD)
    head["slope"]["value"], head["threshold"] = FIRST_SLOPE, parameters.threshold or 0.5
    calibration = Calibration(head, *_blank_terms(columns), _objective(parameters))
    return CalibratedVoting(calibration, Boosting(NO_TREES, new_mix(), parameters.has_forest))


def _blank_terms(columns: Columns) -> tuple[Floats, Records]:
    features = aligned_zeros((N_FEATURE_TERMS, len(columns.is_number)), np.float64)
    return features, aligned_zeros((len(columns.categorical), CATEGORY_SLOTS), CATEGORY)


def _objective(parameters: Parameters) -> int:
    return threshold.PINNED if parameters.threshold else _OBJECTIVES[parameters.objective or "f1"]
