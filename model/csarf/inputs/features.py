"""The features that a model has met, and rows lined up with them."""

import re
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np

from csarf.engine.align import align
from csarf.engine.jit import unchecked
from csarf.engine.lanes import WIDTH
from csarf.engine.layout import NO_FEATURE, Columns, Flags, Floats, Indices

MAX_FEATURES = 4096
LARGEST_VALUE = 1e100  # larger ones are clipped, so that sums of squares stay finite

_align = unchecked(align)


class Feature(NamedTuple):
    name: Hashable
    is_category: bool


class Rows(NamedTuple):
    """Rows in the caller's column order. A category is its hash, and NaN is missing."""

    features: Sequence[Feature]
    values: Floats  # (rows, features)


class Features:
    """An immutable list of features, in the order in which the engine knows them."""

    def __init__(self, features: Sequence[Feature] = ()) -> None:
        self.all = tuple(features)
        self.index = {feature.name: at for at, feature in enumerate(self.all)}
        self.is_category = dict(self.all)
        kinds = np.array([feature.is_category for feature in self.all], dtype=np.bool_)
        self.width = -(-len(self.all) // WIDTH) * WIDTH
        is_number = np.zeros(self.width, dtype=np.bool_)
        is_number[: len(kinds)] = ~kinds
        self.columns = Columns(len(kinds), is_number, np.flatnonzero(kinds))
        self._last_sources: tuple[tuple[Feature, ...], Indices] = (
            (),
            np.full(self.width, NO_FEATURE),
        )

    def align(self, features: Sequence[Feature], values: Floats) -> Floats:
        """Put the known columns where the engine expects them, and leave out the rest."""
        aligned, sources = np.empty((len(values), self.width)), self._sources(tuple(features))
        # The kernel takes the shape on trust, and `reshape` refuses a wrong one.
        values = np.ascontiguousarray(values, np.float64).reshape(len(values), len(features))
        _align(values, sources, LARGEST_VALUE, aligned)
        return aligned

    def _sources(self, features: tuple[Feature, ...]) -> Indices:
        """Each column's place among `features`. A service asks the same for every request."""
        asked, sources = self._last_sources
        if features != asked:
            sources = np.full(self.width, NO_FEATURE)
            for source, feature in enumerate(features):
                if (target := self.index.get(feature.name)) is not None:
                    sources[target] = source
            self._last_sources = features, sources
        return sources

    def arrivals(self, rows: Rows, is_learned: Flags) -> dict[int, list[Feature]]:
        """The unknown features, by the first learned row in which each has a value.

        Neither the order of the columns nor the size of the batch changes the result.
        """
        firsts, start = [], int(is_learned.argmax()) if len(is_learned) else 0
        for column, feature in enumerate(rows.features):
            if feature.name not in self.index:
                for stop in (start + 1, None):  # most have one at once, and a scan is slow
                    has_value = is_learned[:stop] & ~np.isnan(rows.values[:stop, column])
                    if has_value.any():
                        firsts.append(
                            (int(has_value.argmax()), _natural_key(feature.name), feature)
                        )
                        break
        arrivals: dict[int, list[Feature]] = {}
        for row, _, feature in sorted(firsts, key=lambda first: first[:2]):
            arrivals.setdefault(row, []).append(feature)
        return arrivals


def _natural_key(name: Hashable) -> tuple[str, str]:
    """Sorts V2 before V10, so that numbered names and an array's columns give one model."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(name)), repr(name)
