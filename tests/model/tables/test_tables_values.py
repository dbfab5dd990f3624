"""Numbers and times, however they are spelt."""

import math
from datetime import UTC, date, datetime, timedelta, timezone

import polars as pl
import pytest

from tests.model.tables.test_tables import PAST_THE_SAMPLE, csv_of, read, refusal

MIDNIGHT = datetime(2024, 2, 13, tzinfo=UTC).timestamp()
HALF_PAST_TWO = MIDNIGHT + 14.5 * 3600
DAY = 86_400


@pytest.mark.parametrize(
    ("wholes", "cell", "number"), [(150_000, "1e+05", 1e5), (10_000, "2.125", 2.125)]
)
def test_a_column_of_whole_numbers_may_later_hold_others(tmp_path, wholes, cell, number):
    assert read(tmp_path, csv_of(x=[7] * wholes + [cell])).features["x"][-2:] == [7, number]


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["1", "NA", "null", "", "NaN", "n/a", "None"], [1] + [None] * 6),
        (["1,234.5", "1,234", "12,34,567"], [1234.5, 1234, 1234567]),
        (["1.234,5", "1.234", "0,125"], [1234.5, 1234, 0.125]),
        (["1 234,5", "1\u202f000", "1,5E+3"], [1234.5, 1000, 1500]),
        (["1'234.5", "\u22122", "+3"], [1234.5, -2, 3]),
        (["TRUE", "false", ""], [1, 0, None]),
    ],
)
def test_numbers_are_read_in_the_style_of_their_column(tmp_path, cells, numbers):
    assert read(tmp_path, csv_of(";", x=cells)).features["x"] == numbers


def test_other_columns_settle_an_open_decimal_mark(tmp_path):
    got = read(tmp_path, csv_of(";", rate=["1,234", "1,301"], fee=["0,5", "2"]))

    assert got.features["rate"] == [1.234, 1.301]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["1", "abc", "3"], "data row 2, column 'x': 'abc' is not a plain number"),
        ([1] * PAST_THE_SAMPLE + ["abc"], "data row 10,001, column 'x': 'abc'"),
        (["?"] * 9 + [1, 2], "--categorical or --ignore"),
        (["12%", "3%"], "'12%' is not a plain number"),
        (["5", "true", "7"], "'true' is not a plain number"),
        (["1.5", "2.5", "3,5"], "'3,5' is not a plain number"),
        (["1,234", "5"], "'1,234' is ambiguous"),
        (["1.234", "5"], "'1.234' is ambiguous"),
        ([7] * 8500 + ["1.234"], "row 8,501, column 'x': '1.234' is ambiguous"),
        (["1", "-inf"], "'-inf' is not a finite number"),
        (["1", "1e999"], "'1e999' is not a finite number"),
        (["unknown"] * 8192 + list(range(99)), "row 8,193, column 'x': '0' is one of many numbers"),
    ],
)
def test_a_doubtful_number_is_named_and_never_becomes_a_category(tmp_path, cells, message):
    assert message in refusal(tmp_path, csv_of(";", x=cells))


@pytest.mark.parametrize(
    "cells", [["10.0.0.1", "192.168.100.200"], ["18-25", "26-35"], ["none", "may"], ["yes", "no"]]
)
def test_text_that_only_resembles_a_value_is_a_category(tmp_path, cells):
    assert read(tmp_path, csv_of(x=cells)).features["x"] == cells


@pytest.mark.parametrize("form", ["{}.12 SEK", "MXN {}", "{}.12 eur", "Rs. {}", "RM {}", "{} Kč"])
def test_an_amount_with_its_currency_never_becomes_a_category(tmp_path, form):
    got = read(tmp_path, csv_of(x=[form.format(89), form.format(7)]))

    assert [int(amount) for amount in got.features["x"]] == [89, 7]


@pytest.mark.parametrize("form", ["{} DR", "'{}'"])
def test_a_number_in_a_form_that_is_not_read_never_becomes_a_category(tmp_path, form):
    assert "not a plain number" in refusal(tmp_path, csv_of(x=[form.format(89), form.format(7)]))


@pytest.mark.parametrize("form", ["AB{}", "ABC {}", "KR{}", "RM{}", "FR {}", "R{}", "iOS {}.12"])
def test_a_code_with_digits_is_a_category(tmp_path, form):
    cells = [form.format(123), form.format(17)]

    assert read(tmp_path, csv_of(x=cells)).features["x"] == cells


def test_late_decimals_may_settle_their_own_mark(tmp_path):
    got = read(tmp_path, csv_of(";", x=[7] * 8500 + [1.234, 2.5]))

    assert got.features["x"][-2:] == [1.234, 2.5]


def test_categorical_accepts_a_column_of_numbers_and_text(tmp_path):
    got = read(tmp_path, csv_of(x=["01", "abc", "3.0", "NA"]), categorical=("x",))

    assert got.features["x"] == ["01", "abc", "3", "NA"]


def times(folder, cells):
    return read(folder, csv_of("|", t=cells, x=[1] * len(cells)), time="t").times


@pytest.mark.parametrize(
    ("cell", "seconds"),
    [
        ("2024-02-13", MIDNIGHT),
        ("2024-02-13T14:30:00Z", HALF_PAST_TWO),
        ("2024-02-13 14:30:00.25", HALF_PAST_TWO + 0.25),
        ("2024-02-13T20:00:00+05:30", HALF_PAST_TWO),
        ("2024-02-13 09:30:00 -0500", HALF_PAST_TWO),
        ("2024/2/13 14:30 UTC", HALF_PAST_TWO),
        ("13/02/2024 14:30", HALF_PAST_TWO),
        ("2/13/24 2:30 PM", HALF_PAST_TWO),
        ("2/13/2024 12:00:00 am", MIDNIGHT),
        ("01.02.2024", MIDNIGHT - 12 * DAY),
        ("February 13, 2024", MIDNIGHT),
        ("Tue, 13 Feb 2024 14:30:00 GMT", HALF_PAST_TWO),
        ("20240213", MIDNIGHT),
        ("20240213T143000Z", HALF_PAST_TWO),
        ("2024021314", HALF_PAST_TWO - 1800),
        ("202402131430", HALF_PAST_TWO),
        ("202402131430.0", HALF_PAST_TWO),
        ("1707834600", HALF_PAST_TWO),
        ("1707834600250", HALF_PAST_TWO + 0.25),
        ("1e+05", 100_000),
    ],
)
def test_times_are_epoch_seconds(tmp_path, cell, seconds):
    first, second = times(tmp_path, [cell, ""])

    assert first == seconds
    assert math.isnan(second)


@pytest.mark.parametrize(
    ("cells", "first"),
    [
        ([1707131200, 1707131201], 1707131200),
        ([1707131200000, 1707131201000], 1707131200),
        ([2024020100, 2024020160, 2024020220], 2024020100),
        ([240201, 241361], 240201),
        ([20240213, 20240214], MIDNIGHT),
    ],
)
def test_a_time_that_is_clear_is_read_without_a_warning(tmp_path, cells, first):
    got = read(tmp_path, csv_of(t=cells, x=[1] * len(cells)), time="t")

    assert (got.times[0], got.layout.warnings) == (first, ())


def test_a_late_date_settles_whether_the_day_comes_first(tmp_path):
    cells = ["12/02/2024"] * PAST_THE_SAMPLE + ["13/02/2024"]

    assert times(tmp_path, cells)[0] == MIDNIGHT - DAY


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["01/02/2024", "03/02/2024"], "'01/02/2024' is ambiguous"),
        (["13/02/2024", "14/02/2024", "02/15/2024"], "row 3, column 't': '02/15/2024' can't be"),
        (["24/02/13", "24/02/14"], "'24/02/13' is ambiguous: with a two-digit year"),
        (["13/02/24 09:30"] * 2, "'13/02/24 09:30' is ambiguous: with a two-digit year"),
        (["2024-02-13", "2024-02-30"], "'2024-02-30' can't be read"),
        (["2024-02-13", "2024-02-13 25:00"], "'2024-02-13 25:00' can't be read"),
        (["2024-02-13", "45335"], "'45335' can't be read"),
        (["1", "170783460000000"], "'170783460000000' can't be read"),
        (["1", "inf"], "'inf' can't be read"),
    ],
)
def test_a_doubtful_time_is_named(tmp_path, cells, message):
    assert message in refusal(tmp_path, csv_of(t=cells, x=[1] * len(cells)), time="t")


@pytest.mark.parametrize(
    "value",
    [
        date(2024, 2, 13),
        datetime(2024, 2, 13),
        datetime(2024, 2, 13, 1, tzinfo=timezone(timedelta(hours=1))),
        1_707_782_400_000,
        20240213,
    ],
)
def test_typed_parquet_times_are_read(tmp_path, value):
    frame = pl.DataFrame({"t": [value, None], "x": [1, 2], "y": [0, 1]})

    first, second = read(tmp_path, frame, time="t").times

    assert first == MIDNIGHT
    assert math.isnan(second)
