"""Currencies, grouped thousands and the text NA."""

import random

import polars as pl
import pytest

from tests.model.tables.test_tables import PAST_THE_SAMPLE, csv_of, read, refusal

SEPARATORS = [",", ";", "\t", "|"]


def quoted(cells):
    return [f'"{cell}"' for cell in cells]


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["$12.50", "-$5", "($5.00)", "$-1", "$(2)", "7", ""], [12.5, -5, -5, -1, -2, 7, None]),
        (["12,50 €", "1.200,00\u00a0€", "EUR 3", "4,00-"], [12.5, 1200, 3, -4]),
        (["89 SEK", "1 200 sek", "SEK5"], [89, 1200, 5]),
        (["$5", "$ -"], [5, 0]),
        (["$1,234", "$950"], [1234, 950]),
        (["Rs. 89", "Rs 1,00,000"], [89, 100_000]),
        (["CHF 1'234.50", "CHF \u22122"], [1234.5, -2]),
        (["TOP 10.50", "TOP3.00"], [10.5, 3]),
        (["12.500 KWD", "0.250 KWD"], [12.5, 0.25]),
    ],
)
def test_an_amount_is_read_without_its_currency(tmp_path, cells, numbers):
    assert read(tmp_path, csv_of(x=quoted(cells))).features["x"] == numbers


def test_text_in_parquet_may_be_an_amount(tmp_path):
    frame = pl.DataFrame({"x": ["$1,234.50", "$3.00"], "y": [0, 1]})

    assert read(tmp_path, frame).features["x"] == [1234.5, 3]


@pytest.mark.parametrize("rows_above", [1, PAST_THE_SAMPLE])
def test_a_column_in_two_currencies_is_refused(tmp_path, rows_above):
    message = refusal(tmp_path, csv_of(x=["$5"] * rows_above + ["7 SEK"]))

    assert "'7 SEK' is in another currency than the column's other amounts, '$'" in message


@pytest.mark.parametrize("cell", ["($5", "-$-5", "TOP10"])
def test_a_malformed_amount_is_refused(tmp_path, cell):
    assert "is not a plain number" in refusal(tmp_path, csv_of(x=[1, 2, cell]))


@pytest.mark.parametrize("cells", [["TOP10", "TOP20"], ["TOP 10", "ALL 5"], ["AMD64", "USD001"]])
def test_a_code_that_starts_like_a_currency_is_a_category(tmp_path, cells):
    assert read(tmp_path, csv_of(x=cells)).features["x"] == cells


@pytest.mark.parametrize("separator", SEPARATORS)
@pytest.mark.parametrize("proof", ["1.234.567", "1.234,5"])
def test_a_late_cell_shows_that_points_group_thousands(tmp_path, separator, proof):
    cells = quoted(["12.000"] * PAST_THE_SAMPLE + [proof])

    got = read(tmp_path, csv_of(separator, x=cells, rate=[0.5] * len(cells)))

    assert got.features["x"][0] == 12_000


@pytest.mark.parametrize("separator", SEPARATORS)
@pytest.mark.parametrize(
    "columns",
    [
        {"x": ["12.000", "3.500"]},
        {"x": ["12.000", "950"], "rate": [0.5, 0.25]},
        {"x": ["12.000 €", "3.125 €"], "rate": [0.5, 0.25]},
        {"x": ["950"] * PAST_THE_SAMPLE + ["12.000"]},
    ],
)
def test_points_that_may_group_thousands_are_refused(tmp_path, separator, columns):
    assert "is ambiguous: its separator" in refusal(tmp_path, csv_of(separator, **columns))


@pytest.mark.parametrize("separator", SEPARATORS)
@pytest.mark.parametrize(
    "columns",
    [
        {"x": ["12.000", "0.125"]},
        {"x": ["12.000", "3.500"], "rate": [0.5, 0.25]},
        {"x": ["12.000"] * PAST_THE_SAMPLE + ["1234.500"]},
    ],
)
def test_three_decimals_are_read_where_the_file_shows_them(tmp_path, separator, columns):
    assert read(tmp_path, csv_of(separator, **columns)).features["x"][0] == 12


@pytest.mark.parametrize("seed", range(40))
def test_formatted_amounts_are_read_exactly_or_refused_as_ambiguous(tmp_path, seed):
    rng = random.Random(seed)
    decimals, marks = rng.choice([0, 2]), rng.choice([",.", ".,", " ,", "'."])
    form, top = rng.choice(["{}", "${}", "{} €", "SEK {}"]), rng.choice([3, 5, 8])
    amounts = [round(10 ** rng.uniform(0, top), decimals) for _ in range(60)]
    cells = [
        form.format(f"{n:,.{decimals}f}".translate(str.maketrans(",.", marks))) for n in amounts
    ]
    text = csv_of(rng.choice(SEPARATORS), x=quoted(cells))

    if decimals == 0 and top == 5 and marks[0] in ",." and (form, marks) != ("${}", ",."):
        assert "is ambiguous" in refusal(tmp_path, text)
    else:
        assert read(tmp_path, text).features["x"] == amounts


def test_a_json_number_has_decimals_where_json_text_may_have_thousands(tmp_path):
    numbers = '{"x":12.000,"code":1.125,"y":0}\n{"x":950,"code":2,"y":1}\n'

    got = read(tmp_path, numbers, "a.jsonl", categorical=("code",))

    assert got.features == {"x": [12, 950], "code": ["1.125", "2"]}
    assert "is ambiguous" in refusal(tmp_path, numbers.replace("12.000", '"12.000"'), "a.jsonl")


def test_na_is_text_only_among_text(tmp_path):
    text = csv_of(
        land=["NA", "DE", "Nan", "N/A"],
        age=["NA", 1, 2, 3],
        t=[1, 2, 3, "NA"],
        y=["NA", "UP", "DOWN", "UP"],
    )

    got = read(tmp_path, text, time="t", positive="UP")

    assert got.features == {"age": [None, 1, 2, 3], "land": ["NA", "DE", "Nan", None]}
    assert got.labels == [-1, 1, 0, 1]


def test_na_is_missing_among_numeric_codes_in_every_batch(tmp_path):
    got = read(tmp_path, csv_of(mcc=[5411] + ["NA"] * PAST_THE_SAMPLE), categorical=("mcc",))

    assert set(got.features["mcc"]) == {"5411", None}
