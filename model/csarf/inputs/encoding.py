"""Turning dicts, frames and arrays into rows of floats."""

import decimal
import functools
import math
import numbers
import re
import unicodedata
import zlib
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from csarf.engine.layout import Floats
from csarf.errors import InputError
from csarf.inputs.features import Feature, Rows
from csarf.inputs.names import no_known_features

Kinds = Mapping[Hashable, bool]  # for each known feature, whether it is categorical

_NUMBERS = (numbers.Real, np.bool_, decimal.Decimal)
_WHOLE_NUMBER = re.compile(r"^(-?[0-9]+)[.,]00?$")  # three zeros could be thousands


def category_text(value: Any) -> str | None:
    """Cleaned as the table reader does, so that files, messages and rules share their categories.

    >>> category_text(5411.0), category_text(" 5411.0"), category_text(True), category_text(" ")
    ('5411', '5411', 'true', None)
    """
    if type(value) is not str:
        if value is None or value != value:
            return None
        value = str(int(value) if isinstance(value, float) and value.is_integer() else value)
    text: str = unicodedata.normalize("NFC", value.strip())
    if text.endswith("0"):
        return _WHOLE_NUMBER.sub(r"\1", text)
    return lower if (lower := text.lower()) in ("true", "false") else text or None


def category_code(value: Any) -> float:
    """A category's hash. 5411, 5411.0 and "5411" are one category, and blank text is missing."""
    if not isinstance(value, str | bool | np.bool_) and value % 1 == 0:
        value = int(value)
    text = str(value)
    return _text_code(text) if len(text) < 100 else _text_code.__wrapped__(text)


@functools.lru_cache(maxsize=4096)
def _text_code(text: str) -> float:
    clean = category_text(text)
    return float(zlib.crc32(clean.encode(errors="surrogatepass"))) if clean else math.nan


def encode_dict(x: Mapping[Hashable, Any], known: Kinds) -> Rows:
    if not isinstance(x, Mapping):
        raise InputError(f"x must be a dict of features, got {type(x).__name__}.")
    features, values = [], []
    for name, value in x.items():
        is_category = known.get(name)
        if is_category is None:
            is_category = isinstance(value, str)
        features.append(Feature(name, is_category))
        is_plain = type(value) is float and not is_category and not math.isinf(value)
        values.append(value if is_plain else encode_value(name, is_category, value))
    return Rows(features, np.array([values], dtype=np.float64))


def encode_table(table: Any, known: Kinds) -> Rows:
    """Encode a 2-D numpy array, whose columns are named 0, 1, 2..., or a data frame."""
    if isinstance(table, np.ndarray):
        rows = _encode_array(table, known)
    else:
        frame = as_frame(table)
        if known and all(map(_is_position, known)) and not any(map(_is_position, frame.columns)):
            raise no_known_features(
                frame.columns,
                known,
                "It learned an array's unnamed columns. Pass an array with the same columns, such "
                "as X.to_numpy(), or train on a frame.",
            )
        columns = [_encode_series(frame.get_column(name), known) for name in frame.columns]
        rows = _stack(columns, len(frame))
    if np.isinf(rows.values).any():
        raise _not_finite(rows.features[int(np.isinf(rows.values).any(axis=0).argmax())].name)
    return rows


def as_frame(table: Any) -> nw.DataFrame[Any]:
    repeated = [name for name, n in Counter(getattr(table, "columns", ())).items() if n > 1]
    if repeated:
        raise InputError(f"X has more than one column named {repeated[0]!r}.")
    frame = nw.from_native(table, eager_only=True, pass_through=True)
    if not isinstance(frame, nw.DataFrame):
        raise InputError(
            f"X must be a 2-D numpy array, or a pandas or polars frame, got {type(table).__name__}."
        )
    return frame


def _is_position(name: Hashable) -> bool:
    return isinstance(name, numbers.Integral)


def _encode_array(array: Any, known: Kinds) -> Rows:
    if array.ndim != 2:
        raise InputError(f"X must have two dimensions, rows and features, got shape {array.shape}.")
    names = range(array.shape[1])
    if known and not any(map(_is_position, known)):
        raise no_known_features(names, known, "An array's columns have no names. Pass a frame.")
    for name in known:
        if name not in names:
            raise InputError(
                f"The model learned the feature {name!r}, which an array of {len(names)} unnamed "
                "columns can't hold. Pass the same columns as before, or a frame."
            )
    if isinstance(array, np.ma.MaskedArray):
        array = np.where(array.mask, np.array(None), array.data)
    if array.dtype.kind in "biuf" and not any(known.values()):
        return Rows([Feature(name, False) for name in names], np.asarray(array, dtype=np.float64))
    columns = [_encode_values(name, known.get(name), list(array[:, name])) for name in names]
    return _stack(columns, len(array))


def _encode_series(series: nw.Series[Any], known: Kinds) -> tuple[Feature, Floats]:
    name, is_category = series.name, known.get(series.name)
    if series.dtype in (nw.Categorical, nw.Enum) and is_category is None:
        is_category = True
    if not is_category and (series.dtype.is_numeric() or series.dtype == nw.Boolean):
        return Feature(name, False), series.cast(nw.Float64).to_numpy()
    values = zip(series.to_list(), series.is_null().to_list(), strict=True)
    return _encode_values(name, is_category, [None if null else value for value, null in values])


def _encode_values(
    name: Hashable, is_category: bool | None, values: Sequence[Any]
) -> tuple[Feature, Floats]:
    if is_category is None:
        is_category = isinstance(next((v for v in values if not _is_missing(v)), None), str)
    encoded = [encode_value(name, is_category, value) for value in values]
    return Feature(name, is_category), np.array(encoded, dtype=np.float64)


def _stack(columns: Iterable[tuple[Feature, Floats]], n_rows: int) -> Rows:
    by_feature = dict(columns)
    values = np.array(list(by_feature.values()), dtype=np.float64)
    return Rows(list(by_feature), values.reshape(len(by_feature), n_rows).T)


def _is_missing(value: Any) -> bool:
    if isinstance(value, str):
        return not value.strip()
    # pandas' nulls are known by name, since pandas is optional.
    is_null = value is None or type(value).__name__ in ("NAType", "NaTType")
    return is_null or (isinstance(value, _NUMBERS) and value != value)


def encode_value(name: Hashable, is_category: bool, value: Any) -> float:
    if is_category and type(value) is str:
        return category_code(value)
    if value is None or _is_missing(value):
        return math.nan
    if not isinstance(value, (str, *_NUMBERS)):
        raise InputError(
            f"The feature {name!r} must be a number or text, got a {type(value).__name__}. "
            "Convert it or leave it out."
        )
    if is_category:
        return category_code(value)
    try:
        number = float(value)
    except ValueError:
        raise InputError(f"The feature {name!r} is numeric, but its value is not.") from None
    except OverflowError:
        number = math.inf
    if math.isinf(number):
        raise _not_finite(name)
    return number


def _not_finite(name: Hashable) -> InputError:
    return InputError(f"The feature {name!r} is infinite. Use None or NaN for a missing value.")
