import datetime
import decimal
import math
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest

from csarf import CSARFClassifier
from csarf.errors import InputError
from csarf.inputs.encoding import category_code, encode_dict, encode_table
from tests.model.streams import shifted

NUMBERS, TRUTHS, WORDS = [None, 1, 7], [None, True, False], [None, "DE", "FR"]


def column(values, dtype):
    if isinstance(dtype, str):
        return pd.DataFrame({"a": pd.Series(values, dtype=dtype)})
    return pl.DataFrame({"a": pl.Series(values, dtype=dtype)})


@pytest.mark.parametrize(
    ("values", "dtype"),
    [
        *[(NUMBERS, dtype) for dtype in ("float32", "Int64", "UInt8", "Float64", "object")],
        *[(NUMBERS, dtype) for dtype in (pl.Float32, pl.Int64, pl.UInt8, pl.Decimal(9, 2))],
        *[(TRUTHS, dtype) for dtype in ("boolean", "object", pl.Boolean)],
        *[(WORDS, dtype) for dtype in ("str", "string", "object", "category")],
        *[(WORDS, dtype) for dtype in (pl.String, pl.Categorical, pl.Enum(["FR", "DE"]))],
        ([1, 7], "Sparse[int]"),
        ([pd.NA, math.nan, decimal.Decimal("2.5"), 1], "object"),
        ([None, None], "object"),
        ([None, None], pl.Null),
    ],
    ids=str,
)
def test_a_column_is_encoded_like_its_values_in_dicts(values, dtype):
    singles = [encode_dict({"a": value}, {}) for value in values]

    rows = encode_table(column(values, dtype), {})

    assert rows.features == singles[-1].features
    np.testing.assert_array_equal(rows.values, np.vstack([row.values for row in singles]))


@pytest.mark.parametrize("missing", [None, math.nan, np.float32("nan"), pd.NA, pd.NaT, ""])
@pytest.mark.parametrize("known", [{}, {"a": False}, {"a": True}])
def test_every_kind_of_null_is_missing(missing, known):
    assert np.isnan(encode_dict({"a": missing}, known).values).all()


def test_a_code_is_one_category_however_it_is_typed():
    expected = category_code("5411")
    tables = [column([5411, None], dtype) for dtype in ("float64", "Int64", "category", pl.Int32)]

    for value in (5411, 5411.0, np.int16(5411), "5411"):
        assert encode_dict({"a": value}, {"a": True}).values.item() == expected
    for table in tables:
        np.testing.assert_array_equal(
            encode_table(table, {"a": True}).values.T, [[expected, np.nan]]
        )


def test_a_categorical_dtype_makes_numbers_categories():
    assert encode_table(column([5411, 5812], "category"), {}).features == [("a", True)]


def test_an_array_may_hold_objects_or_a_mask():
    objects = encode_table(np.array([[1.5, "DE"], [None, None]]), {})
    masked = encode_table(np.ma.masked_equal([[1, -999]], -999), {})

    np.testing.assert_array_equal(objects.values, [[1.5, category_code("DE")], [math.nan] * 2])
    np.testing.assert_array_equal(masked.values, [[1, math.nan]])


def test_a_number_that_arrives_as_text_is_the_number():
    X, y = shifted(200)
    model = CSARFClassifier()
    model.learn_many(pd.DataFrame({"amount": X[:, 0]}), y)
    expected = model.predict_proba_one({"amount": 1.5})

    assert expected != model.predict_proba_one({})
    assert model.predict_proba_one({"amount": "1.5"}) == expected
    assert model.predict_proba_many(pl.DataFrame({"amount": ["1.5"]}))[0, 1] == expected[True]


@pytest.mark.parametrize(
    "value", ["abc", "inf", math.inf, -math.inf, 10**400, [1], 1j, datetime.date(2026, 1, 5)]
)
def test_a_bad_value_names_its_feature_and_changes_nothing(value):
    model = CSARFClassifier()
    model.learn_one({"amount": 12.5}, False)
    before = pickle.dumps(model)
    table = pd.DataFrame({"new": 1.0, "amount": pd.Series([1.0, value], dtype=object)})

    with pytest.raises(InputError, match="'amount'") as error:
        model.learn_one({"new": 1.0, "amount": value}, True)
    with pytest.raises(InputError, match="'amount'"):
        model.learn_many(table, [True, False])

    assert "abc" not in str(error.value)
    assert pickle.dumps(model) == before


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ([[1.0, 2.0]], "got list"),
        (pd.Series([1.0]), "got Series"),
        (np.ones(3), r"shape \(3,\)"),
        (np.array([[1.0, math.inf]]), "feature 1 is infinite"),
        (pl.DataFrame({"a": [1.0], "b": [-math.inf]}), "'b' is infinite"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), "more than one column named 'a'"),
        (pd.DataFrame({"ts": pd.to_datetime(["2026-01-05"])}), "'ts' must be a number or text"),
    ],
)
def test_a_table_that_cannot_be_read_says_why(table, message):
    with pytest.raises(InputError, match=message):
        encode_table(table, {})


@pytest.mark.parametrize("known", [{"amount": False}, {0: False, 1: False, 2: False}])
def test_an_array_must_hold_the_columns_that_were_learned(known):
    with pytest.raises(InputError, match=r"array of 2 unnamed columns|columns have no names"):
        encode_table(np.ones((1, 2)), known)


def test_one_row_must_be_a_dict():
    with pytest.raises(InputError, match="x must be a dict"):
        CSARFClassifier().predict_one([1.0])
