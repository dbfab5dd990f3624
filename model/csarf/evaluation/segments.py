"""Splitting a run's rows by the values of a column."""

from collections.abc import Callable
from datetime import UTC, datetime
from typing import Literal, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from csarf.tables.values import MOST_NAMED_VALUES

_N_BANDS = 10


class SegmentName(NamedTuple):
    kind: Literal["value", "band", "others", "missing"]
    text: str


class Split(NamedTuple):
    names: list[SegmentName]
    places: NDArray[np.uint8]  # of each row's segment among the names


def split(values: pl.Series) -> Split:
    """`values` are as `read_values` gives them. Missing ones come last."""
    names, places = _by_value(values) if values.dtype == pl.String else _in_bands(values)
    if values.has_nulls():
        places[values.is_null().to_numpy()] = len(names)
        names.append(SegmentName("missing", "(missing)"))
    return Split(names, places)


def _by_value(values: pl.Series) -> Split:
    """The commonest first, and the rest pooled."""
    counts = values.drop_nulls().alias("value").value_counts()
    largest = counts.top_k(MOST_NAMED_VALUES, by=["count", "value"], reverse=[False, True])
    named = largest.sort("count", "value", descending=[True, False])["value"].to_list()
    names = [SegmentName("value", value) for value in named]
    if n_others := len(counts) - len(named):
        text = f"({n_others:,} other value{'s' * (n_others > 1)})"
        names.append(SegmentName("others", text))
    if not named:
        return Split(names, np.zeros(len(values), np.uint8))
    places = values.replace_strict(
        named, range(len(named)), default=len(named), return_dtype=pl.UInt8
    )
    return Split(names, places.fill_null(0).to_numpy(writable=True))


def _in_bands(values: pl.Series) -> Split:
    """Of about equal size, the lowest first. Equal values share a band."""
    is_time = values.dtype == pl.Duration
    numbers = (values.dt.total_seconds() if is_time else values).cast(pl.Float64).to_numpy()
    known = np.sort(numbers[~np.isnan(numbers)])
    if not len(known):
        return Split([], np.zeros(len(values), np.uint8))
    cuts = known[np.arange(_N_BANDS) * len(known) // _N_BANDS]
    # A value that fills more than a band, such as an amount of 0, gets a band of its own.
    after = known.searchsorted(cuts[1:][cuts[1:] == cuts[:-1]], side="right")
    starts = np.unique(np.r_[cuts, known[after[after < len(known)]]])
    ends = known[np.r_[known.searchsorted(starts[1:]), len(known)] - 1]
    edges = np.column_stack([starts, ends]).ravel().tolist()
    texts = _told_apart(edges, _TIME_STYLES if is_time else _NUMBER_STYLES)
    names = [
        SegmentName("band", low if low == high else f"{low} to {high}")
        for low, high in zip(texts[::2], texts[1::2], strict=True)
    ]
    return Split(names, (starts.searchsorted(numbers, side="right") - 1).astype(np.uint8))


def _told_apart(edges: list[float], styles: list[Callable[[float], str]]) -> list[str]:
    """In the first style in which no band seems to start where it ends, or where another starts."""
    for style in styles:
        texts = list(map(style, edges))
        bands = zip(edges[::2], edges[1::2], texts[::2], texts[1::2], strict=True)
        has_width = all((low == high) == (first == last) for low, high, first, last in bands)
        if has_width and len(set(texts[::2])) == len(texts[::2]):
            break
    return texts


def _digits(n_digits: int) -> Callable[[float], str]:
    def written(number: float) -> str:
        is_long = 10 ** (n_digits - 1) <= abs(number) < 1e15  # which "g" may give an exponent
        return f"{number:,.0f}" if is_long else f"{number + 0.0:,.{n_digits}g}"

    return written


def _time(pattern: str) -> Callable[[float], str]:
    return lambda seconds: datetime.fromtimestamp(seconds, UTC).strftime(pattern)


_NUMBER_STYLES = [_digits(n) for n in range(7, 18)]
_TIME_STYLES = [_time("%Y-%m-%d"), _time("%Y-%m-%d %H:%M"), _time("%Y-%m-%d %H:%M:%S")]
