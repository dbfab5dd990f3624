"""Files as people save them, and files that are broken."""

import gzip
import io

import polars as pl
import pytest

from csarf.errors import InputError
from csarf.tables import ColumnChoices, infer_table, open_table
from tests.model.tables.test_tables import collect, csv_of, read, refusal, write

CLEAN = "amount,land,y\n12.5,DE,0\n1200,FR,1\n"
SAVED = {
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": CLEAN.replace("12.5", '"12,5"'),
    "byte-order mark": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.strip(),
    "blank lines": "\n" + CLEAN.replace("\n", "\n \n"),
    "rows of separators": CLEAN.replace("\n", "\n,,\n"),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators under the header": CLEAN.replace("0\n", "0,\n").replace("1\n", "1,\n"),
    "a trailing separator in the header alone": CLEAN.replace("y\n", "y,\n"),
    "trailing separators but for the last row": CLEAN.replace("\n", ",\n", 2),
    "title that holds a name": "Y,2 classes\n" + CLEAN,
    "title": "Payments, March\n\n" + CLEAN,
    "padded title": "Payments,,\nBy:,Ann,\n" + CLEAN,
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "spaces": CLEAN.replace(",", " , "),
    "spaces round quotes": CLEAN.replace("DE", ' "DE" '),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_file_saved_another_way_reads_as_the_clean_one(tmp_path, form):
    got = read(tmp_path, SAVED[form])

    assert got.features == {"amount": [12.5, 1200], "land": ["DE", "FR"]}
    assert (got.labels, got.layout.unused) == ([0, 1], {})


@pytest.mark.parametrize("name", ["*", "^a$", "^.*$", "0"])
@pytest.mark.parametrize("file", ["data.csv", "data.jsonl", "data.parquet"])
def test_a_column_name_is_never_taken_for_a_pattern(tmp_path, name, file):
    frame = pl.DataFrame({f"{name} ": [0.5, 1.5], "y": [0, 1]})
    content = {"data.csv": frame.write_csv(), "data.jsonl": frame.write_ndjson()}.get(file, frame)

    assert read(tmp_path, content, file).features == {name: [0.5, 1.5]}


def test_some_rows_may_end_in_a_separator_where_none_could_be_shifted(tmp_path):
    got = read(tmp_path, "x,y\n1,0,\n2,1\n3,0,\n4,1\n5,0\n")

    assert got.features == {"x": [1, 2, 3, 4, 5]}


@pytest.mark.parametrize("title", ["Currency,EUR", "Currency,EUR,,"])
@pytest.mark.parametrize("rows", ["5,2.5,EUR,0\n6,3.5,SEK,1\n", "5;2,5;EUR;0\n6;3,5;SEK;1\n"])
def test_a_title_that_holds_a_features_name_is_not_the_header(tmp_path, title, rows):
    path = write(tmp_path, f"{title}\n{'ts,amount,currency,y'.replace(',', rows[1])}\n{rows}")
    layout = infer_table(path, ColumnChoices("y", time="ts")).layout

    got = collect(open_table(path, layout))

    assert got.features == {"amount": [2.5, 3.5], "currency": ["EUR", "SEK"]}


@pytest.mark.parametrize("name", ["a.parquet.gzip", "a.PARQUET.snappy", "a.parq", "a.jsonl.gzip"])
def test_a_name_may_end_in_its_compression(tmp_path, name):
    frame = pl.DataFrame({"x": [0.5, 1.5], "y": [0, 1]})
    frame.write_parquet(parquet := io.BytesIO(), compression="gzip")
    content = gzip.compress(frame.write_ndjson().encode()) if "json" in name else parquet.getvalue()

    assert read(tmp_path, content, name).features == {"x": [0.5, 1.5]}


def test_a_quoted_line_break_may_straddle_two_batches(tmp_path):
    shops = ["a"] * 8191 + ['"b\nc"', '5" disk']

    assert read(tmp_path, csv_of(shop=shops)).features["shop"][-3:] == ["a", "b\nc", '5" disk']


def test_a_label_value_given_as_the_column_does_not_make_its_row_the_header(tmp_path):
    message = refusal(tmp_path, "land,class\nDE,fraud\nFR,ok\n", label="fraud")

    assert "The columns are 'land', 'class'" in message


WIDE = csv_of(**{f"x{n}": [1, 2] for n in range(4097)})
BROKEN = {
    "empty": ("a.csv", "", "it is empty"),
    "blank": ("a.csv", "\n,,\n", "it is empty"),
    "blank json": ("a.jsonl", "\n", "it is empty"),
    "header only": ("a.csv", "x,y\n", "only a header"),
    "no parquet rows": ("", pl.DataFrame(schema={"x": int, "y": int}), "no rows"),
    "one column": ("a.csv", "x y\n1 0\n", "only one column"),
    "short row": (
        "a.csv",
        CLEAN + "\n3,DE\n",
        "line 5 has 2 cells, but the header (line 1) names 3",
    ),
    "long row": ("a.csv", CLEAN + "3,5,DE,1\n", "line 4 has 4 cells"),
    "long row ending empty": ("a.csv", CLEAN + "3,5,DE,\n", "line 4 has 4 cells"),
    "short row among trailing separators": (
        "a.csv",
        "y,amount,age,score,\n1,5,30,7,\n0,30,7,\n0,6,30,7,\n",
        "line 3 has 4 cells where most rows have 5",
    ),
    "short row alone in its batch": (
        "a.csv",
        "y,a,b,\n" + "1,5,7,\n" * 8192 + "0,7,",
        "line 8,194",
    ),
    "long first row": ("a.csv", "y,shop,city,note\n0,A, Inc,Bonn,\n1,B,Rome,x\n", "line 2 has 5"),
    "long rows that end as others do": (
        "a.csv",
        "y,shop,note,\n" + "0,A, Inc,\n" + "1,B,\n" * 3,
        "line 2 has 4 cells",
    ),
    "short header": ("a.csv", "x,y\n1,5,0\n2,6,1\n3,7,1\n", "line 2 has 3 cells"),
    "open quote": ("a.csv", CLEAN + '3,"DE,1\n4,FR,0\n', "line 4 has a quote out of place"),
    "repeated name": ("a.csv", "x, x,y\n1,2,0\n", "names 'x' more than once"),
    "cut gzip": ("a.csv.gz", gzip.compress(CLEAN.encode())[:-9], "truncated or damaged"),
    "workbook": ("a.xlsx", "PK", "not a workbook"),
    "archive": ("a.zip", "PK", ".zip files are not read"),
    "gzip under a plain name": ("a.csv", gzip.compress(WIDE.encode()), "such as .xlsx or .csv.gz"),
    "plain under a gzip name": ("a.csv.gz", CLEAN, "not compressed as its name says"),
    "not parquet": ("a.parquet", CLEAN, "damaged, or not what its name says"),
    "long line": ("a.csv", "x,y\n" + "1" * 2**21, "line 2 is longer than 1,048,576"),
    "many features": ("a.csv", WIDE, "4,097 feature columns, and the limit is 4,096"),
    "many columns": ("a.csv", "x," * 9000 + "y\n", "more than 8,192 columns"),
    "many keys": ("a.jsonl", "".join(f'{{"k{n}":1}}\n' for n in range(9000)), "more than 8,192"),
    "cut json": ("a.jsonl", '{"x":1,"y":0}\n{"x":', "line 2: it is not valid JSON"),
    "json array": ("a.json", '[{"x":1,"y":0}]', "line 1: it is not an object"),
    "indented array": ("a.json", '[\n{"x":1,"y":0}\n]', "line 1: it opens a JSON list"),
    "repeated key": ("a.jsonl", '{"x":1,"x":2,"y":0}', "line 1: the key 'x' appears twice"),
    "deep json": ("a.jsonl", '{"a":' * 9 + "1" + "}" * 9, "nested more than 8 deep"),
    "very deep json": ("a.jsonl", "[" * 100_000, "nested more than 8 deep"),
    "list label": ("a.jsonl", '{"x":1,"y":[0]}', "column 'y' holds lists"),
    "half a character": ("a.jsonl", '{"x":"\\ud800","y":0}\n{"x":"a","y":1}', "not text in UTF-8"),
}


@pytest.mark.parametrize("fault", BROKEN)
def test_a_broken_file_is_refused_with_its_cause(tmp_path, fault):
    name, content, message = BROKEN[fault]

    assert message in refusal(tmp_path, content, name)


@pytest.mark.parametrize(("name", "message"), [("absent.csv", "No such file"), (".", "a folder")])
def test_a_path_that_is_no_file_is_refused(tmp_path, name, message):
    with pytest.raises(InputError, match=message):
        infer_table(tmp_path / name, ColumnChoices("y"))
