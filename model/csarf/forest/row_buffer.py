"""Room for one row, used again and again: making its arrays would take longer than the trees."""

import math
import operator
import struct
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from csarf.engine.layout import UNLABELLED
from csarf.forest.storage import new_batch
from csarf.forest.trees import VotingTrees, blank_votes
from csarf.forest.voting import ScoreBuffer, Voting
from csarf.inputs.encoding import encode_value
from csarf.inputs.features import LARGEST_VALUE, Features

_PLAIN_NUMBERS = frozenset({float, int, bool, np.float64, np.float32, np.int64})


class RowBuffer:
    def __init__(self, features: Features, n_models: int) -> None:
        self.features, self.votes = features, blank_votes(n_models, 1)
        values, labels = np.full((1, features.width), np.nan), np.full(1, UNLABELLED, np.int8)
        self.batch = new_batch(values, labels, np.ones(1), np.full(1, np.nan))
        self.output = ScoreBuffer.blank(self.batch, None)
        self._categorical = [(at, name) for at, (name, kind) in enumerate(features.all) if kind]
        self._names = list(features.index)
        self._get_all = operator.itemgetter(*self._names) if len(self._names) > 1 else None
        self._pack = struct.Struct(f"{len(features.all)}d").pack
        self._cells = values[0, : len(self._names)].view(np.uint8).data
        self._laid_out: tuple[Any, ...] = ()  # the caller's own objects

    def lay_out(self, x: dict[Hashable, Any]) -> bool:
        """Returns False for what needs more care, such as a new feature or a huge value."""
        if type(x) is dict and self._get_all and len(x) == len(self._names):
            try:
                given = self._get_all(x)
            except KeyError:
                return False
        elif isinstance(x, dict) and x.keys() <= self.features.index.keys():
            given = tuple(map(x.get, self._names))
        else:
            return False
        # A row is usually scored and then learned. Equal values, such as 1 and True, may differ.
        last = self._laid_out
        if last and last[-1] is given[-1] and all(map(operator.is_, given, last)):
            return True
        is_plain = not self._categorical and _PLAIN_NUMBERS.issuperset(map(type, given))
        if fits := self.lay_out_values(given if is_plain else self._encoded(given)):
            self._laid_out = given
        return fits

    def lay_out_values(self, values: Sequence[float]) -> bool:
        """As `lay_out`, for encoded values in the order of the features."""
        self._laid_out = ()
        try:
            self._cells[:] = self._pack(*values)
        except (struct.error, OverflowError):
            return False
        if math.isnan(size := math.hypot(*values)):
            size = math.hypot(*[value for value in values if value == value])
        return size < LARGEST_VALUE

    def score(self, voters: VotingTrees, voting: Voting, cost_ratio: float) -> ScoreBuffer:
        """The row that is laid out, without an explanation. Valid until the next one."""
        batch, output = self.batch, self.output
        batch.labels[0], batch.cost_ratios[0] = UNLABELLED, cost_ratio
        voting.score(voters, batch, voters.predict(batch.values, self.votes), (0, 1), output)
        return output

    def _encoded(self, given: tuple[Any, ...]) -> list[float]:
        values = list(given)
        for at, name in self._categorical:
            values[at] = encode_value(name, True, values[at])
        if _PLAIN_NUMBERS.issuperset(map(type, values)):
            return values
        return [
            value if type(value) is float else encode_value(name, False, value)
            for name, value in zip(self._names, values, strict=True)
        ]
