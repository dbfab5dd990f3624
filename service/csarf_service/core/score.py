"""The score stage: what a model says of each transaction, before any decision."""

import itertools
from collections.abc import Mapping, Set
from typing import NamedTuple

import numpy as np

from csarf.engine.layout import FRAUD, LEGIT, UNLABELLED, Floats, Indices
from csarf.engine.profiles.sums import rescale
from csarf.forest.model import Identities, Model, Snapshot
from csarf.forest.ranges import Bounds
from csarf.forest.row_buffer import RowBuffer
from csarf.forest.voting import Scores
from csarf.inputs.features import Rows
from csarf_service.config import Schema
from csarf_service.core.batch import Batch
from csarf_service.core.steps import Steps


class ModelSnapshot(NamedTuple):
    """An immutable model that scores and doesn't learn."""

    snapshot: Snapshot
    generation: int


class Predictions(NamedTuple):
    scores: Scores
    n_learned: Indices  # (rows, classes): what the model knew as it scored each row
    generation: int
    out_of_range: Mapping[int, tuple[str, ...]] = {}  # by row


class Scorer:
    """A row is explained if it is flagged, or scores over its `explain_above`.

    Only a message's own numbers can be out of range, since profiles' counts and ages keep growing.
    """

    def __init__(self, schema: Schema, ignored: Set[str] = frozenset()) -> None:
        """A model never meets the `ignored` features, so its snapshots and files lack them too."""
        self._features, self._names = schema.kinds, schema.columns
        self._used = [at for at, name in enumerate(self._names) if name not in ignored]
        self._used_features = [self._features[at] for at in self._used]
        self._profiles = len(schema.features), len(schema.entities)
        self._buffer: RowBuffer | None = None
        self._numeric = schema.numeric
        self._bounds: tuple[Bounds | None, Bounds] | None = None  # the model's, and ours

    def score(self, model: ModelSnapshot, batch: Batch, explain_above: Floats) -> Predictions:
        snapshot, values = model.snapshot, self._on_model_scale(batch.values)
        scores = self._score_one(snapshot, values[0]) if batch.size == 1 else None
        if not scores or scores.is_fraud.item() or scores.score.item() > explain_above.item():
            scores = snapshot.score(Rows(self._features, values), explain_above)
        n_learned = np.array([snapshot.n_learned]).repeat(batch.size, axis=0)
        out_of_range = self._out_of_range(snapshot, batch.values[:, : len(self._numeric)])
        return Predictions(scores, n_learned, model.generation, out_of_range)

    def score_and_learn(
        self, model: Model, generation: int, steps: Steps, explain_above: Floats | None
    ) -> Predictions:
        """One call of the engine does every step in order. Returns those that were to be scored."""
        is_unscored = np.isnan(steps.grades["score"])
        rows = np.flatnonzero((is_unscored & steps.is_serving) | steps.is_learned)
        served = (steps.grades["score"] if steps.own_scores is None else steps.own_scores)[rows]
        is_later = (is_unscored & ~steps.is_serving)[rows]
        served[is_later] = rows.searchsorted(steps.sources[rows[is_later]]) - np.flatnonzero(
            is_later
        )
        labels = np.where(steps.is_learned, steps.labels, np.int8(UNLABELLED))[rows]
        is_class = labels[:, None] == [LEGIT, FRAUD]
        n_learned = model.view().n_learned + is_class.cumsum(axis=0) - is_class
        values = steps.values if len(rows) == len(steps.values) else steps.values[rows]
        examples = self._without_ignored(self._on_model_scale(values))
        above = None if explain_above is None else explain_above[rows]
        identities = Identities(steps.grades["key"][rows], steps.is_reversal[rows])
        scores = model.test_then_train(examples, labels, None, served, above, identities)
        scored = np.flatnonzero((is_unscored & steps.is_serving)[rows])
        scores = scores.take(scored)
        out_of_range = {
            row: names
            for row, found in scores.out_of_range.items()
            if (names := tuple(name for name in self._numeric if name in found))
        }
        return Predictions(scores, n_learned[scored], generation, out_of_range)

    def _out_of_range(self, snapshot: Snapshot, numbers: Floats) -> dict[int, tuple[str, ...]]:
        if not self._bounds or self._bounds[0] is not snapshot.bounds:
            self._bounds = snapshot.bounds, snapshot.bounds_of(self._numeric)
        low, high = self._bounds[1]
        is_outside = (numbers < low) | (numbers > high)
        if not np.count_nonzero(is_outside):
            return {}
        return {
            row: tuple(itertools.compress(self._numeric, is_outside[row]))
            for row in np.flatnonzero(is_outside.any(axis=1)).tolist()
        }

    def _without_ignored(self, values: Floats) -> Rows:
        if len(self._used) < len(self._features):
            values = values.take(self._used, axis=1)
        return Rows(self._used_features, values)

    def _on_model_scale(self, values: Floats) -> Floats:
        if self._profiles[1]:
            rescale(values := values.copy(), *self._profiles)
        return values

    def _score_one(self, snapshot: Snapshot, values: Floats) -> Scores | None:
        """The quick way for a request of one transaction, which gives no reasons."""
        if not self._buffer or self._buffer.features is not snapshot.features:
            self._buffer = RowBuffer(snapshot.features, snapshot.parameters.n_models)
            columns = {name: column for column, name in enumerate(self._names)}
            self._columns = np.array([columns[str(name)] for name in snapshot.features.index], int)
        if not self._buffer.lay_out_values(values[self._columns].tolist()):
            return None
        output = self._buffer.score(snapshot.voters, snapshot.voting, snapshot.cost_ratio)
        return Scores(output.score, output.is_fraud, {})
