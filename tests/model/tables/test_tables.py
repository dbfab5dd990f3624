"""Choosing columns, and reading them in batches."""

import gzip
import json
from dataclasses import replace
from decimal import Decimal
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from csarf.errors import InputError
from csarf.tables import ColumnChoices, Layout, infer_table, open_table

PAST_THE_SAMPLE = 10_000


def collect(table):
    batches = list(table.batches())
    ids = [batch.ids for batch in batches if batch.ids is not None]
    times = [batch.times for batch in batches if batch.times is not None]
    return SimpleNamespace(
        layout=table.layout,
        features=pl.concat(batch.features for batch in batches).to_dict(as_series=False),
        labels=np.concatenate([batch.labels for batch in batches]).tolist(),
        ids=pl.concat(ids).to_list() if ids else None,
        times=np.concatenate(times).tolist() if times else None,
    )


def write(folder, content, name="data.csv"):
    if isinstance(content, pl.DataFrame):
        content.write_parquet(path := folder / "data.parquet")
        return path
    path = folder / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def read(folder, content, name="data.csv", label="y", **choices):
    return collect(infer_table(write(folder, content, name), ColumnChoices(label, **choices)))


def refusal(folder, content, name="data.csv", **choices):
    with pytest.raises(InputError) as caught:
        read(folder, content, name, **choices)
    assert str(caught.value).startswith(str(folder))
    return str(caught.value)


def csv_of(separator=",", **columns):
    """A file of the given columns, with alternating labels in `y` unless given."""
    columns.setdefault("y", [row % 2 for row in range(len(next(iter(columns.values()))))])
    rows = [columns, *zip(*columns.values(), strict=True)]
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


def json_lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def test_each_flag_gives_its_column_a_role(tmp_path):
    got = read(
        tmp_path,
        "Ref,When,MCC,Amount,Note,Land,Class\n007,60,5411,9.5,x,DE,UP\nb,61,5812,3,z,FR,DOWN\n",
        label="class",
        positive="up",
        id="ref",
        time=" when",
        amount="AMOUNT",
        ignore=("note", "ref"),
        categorical=("mcc",),
    )

    assert got.layout == Layout(
        "Class", "UP", "DOWN", "Ref", "When", "Amount", ("Amount",), ("MCC", "Land"),
        {"Note": "--ignore"},
    )  # fmt: skip
    assert got.features == {"Amount": [9.5, 3], "MCC": ["5411", "5812"], "Land": ["DE", "FR"]}
    assert (got.labels, got.ids, got.times) == ([1, 0], ["007", "b"], [60, 61])


@pytest.mark.parametrize(
    ("choices", "message"),
    [
        ({"label": "Clas"}, "no column 'Clas' for --label. Did you mean 'Class'?"),
        ({"ignore": ("zzz",)}, "no column 'zzz' for --ignore. The columns are 'x', 'e', 'Class'"),
        ({"amount": "class"}, "both --label and --amount"),
        ({"amount": "x", "categorical": ("x",)}, "both --amount and --categorical"),
        ({"ignore": ("x",)}, "no column is left"),
        ({"time": "e"}, "'e' is empty. Choose another for --time"),
    ],
)
def test_flags_that_cannot_be_met_are_named(tmp_path, choices, message):
    assert message in refusal(tmp_path, "x,e,Class\n1,,0\n2,,1\n", **{"label": "Class"} | choices)


@pytest.mark.parametrize(
    "labels", [('"1"', '"0"'), ("yes", "no"), ("TRUE", "False"), ("1.0", " 0 "), ("Yes", "0")]
)
def test_true_and_false_labels_need_no_flag(tmp_path, labels):
    got = read(tmp_path, csv_of(x=[1, 2, 3, 4], y=[*labels, "", "NA"]))

    assert got.labels == [1, 0, -1, -1]
    assert (got.layout.positive, got.layout.negative) == (None, None)


@pytest.mark.parametrize(
    ("labels", "positive", "message"),
    [
        (["UP", "DOWN"], None, "holds 'UP', 'DOWN'. Say which means fraud with --positive"),
        (["UP", "DOWN"], "top", "holds 'UP', 'DOWN', but --positive is 'top'"),
        ([0, 0], None, "one class only, '0'"),
        (["", ""], None, "holds no values"),
        (["frud", "ok", "fraud", "ok", "fraud"], "fraud", "row 1, column 'y': 'frud' is a third"),
        ([0, 1] * 5000 + [2], None, "data row 10,001, column 'y': '2' is not a label"),
    ],
)
def test_labels_that_are_not_two_known_classes_are_refused(tmp_path, labels, positive, message):
    assert message in refusal(
        tmp_path, csv_of(x=labels, y=labels).replace("\n,", "\n1,"), positive=positive
    )


@pytest.mark.parametrize(
    ("fraud", "positive", "classes"),
    [("1", None, (None, None)), ("yes", "YES", (None, None)), ("CB", "cb", ("CB", "not CB"))],
)
def test_frauds_alone_may_be_labelled_where_that_is_allowed(tmp_path, fraud, positive, classes):
    text = csv_of(x=[1, 2], y=["", fraud])

    got = read(tmp_path, text, positive=positive, allow_frauds_only=True)

    assert (got.labels, (got.layout.positive, got.layout.negative)) == ([-1, 1], classes)
    assert "empty cells are unlabelled" in refusal(tmp_path, text, positive=positive)


@pytest.mark.parametrize(
    ("labels", "message"),
    [([1, 1], "one class"), ([0, ""], "one class"), (["CB", ""], "--positive")],
)
def test_one_class_must_be_frauds_among_empty_cells(tmp_path, labels, message):
    assert message in refusal(tmp_path, csv_of(x=[1, 2], y=labels), allow_frauds_only=True)


def test_a_class_first_seen_late_is_found(tmp_path):
    labels = ["ok"] * PAST_THE_SAMPLE + ["Fraud", "OK"]

    got = read(tmp_path, csv_of(x=[1] * len(labels), y=labels), positive="fraud")

    assert (got.layout.positive, got.layout.negative) == ("Fraud", "ok")
    assert got.labels[-3:] == [0, 1, 0]


@pytest.mark.parametrize("name", ["", "Unnamed: 0"])
def test_an_unnamed_column_of_row_numbers_is_unused(tmp_path, name):
    got = read(tmp_path, f"{name},x,y\n1,5,0\n2,6,1\n")

    assert got.features == {"x": [5, 6]}
    assert got.layout.unused == {name or "(column 1)": "row numbers"}


def test_dates_and_empty_columns_are_unused(tmp_path):
    text = csv_of(
        x=[1, 2], a=["2024-01-02"] * 2, b=["01/02/2024"] * 2, c=["9:30"] * 2, e=["", "NA"]
    )

    assert read(tmp_path, text).layout.unused == {
        **dict.fromkeys("abc", "dates or times, not named by --time"),
        "e": "empty",
    }


def test_a_column_that_starts_empty_takes_the_kind_of_its_first_values(tmp_path):
    blank = [""] * PAST_THE_SAMPLE

    got = read(tmp_path, csv_of(land=[*blank, "DE"], fee=[*blank, 2.5]))

    assert (got.features["fee"][-2:], got.features["land"][-2:]) == ([None, 2.5], [None, "DE"])


def test_json_keys_may_be_nested_late_or_in_another_case(tmp_path):
    records = [{"x": 1, "y": row % 2 == 1} for row in range(PAST_THE_SAMPLE)]
    records.append({"y": True, "x": 1, "card": {"land": "DE"}})
    records.append({"y": True, "X": 2, "card": {"land": "NA"}, "tags": [1]})

    got = read(tmp_path, json_lines(records), "data.jsonl")

    assert got.features["x"][-2:] == [1, 2]
    assert got.features["card.land"][-3:] == [None, "DE", "NA"]
    assert got.layout.unused == {"tags": "lists"}


def test_a_code_is_one_category_however_it_is_typed(tmp_path):
    codes = [5411, 5411.0, "5411", True, "FALSE", None, "e\u0301"]
    records = [{"id": 2**70 + n, "mcc": code, "y": n % 2} for n, code in enumerate(codes)]

    got = read(tmp_path, json_lines(records), "data.jsonl", id="id", categorical=("mcc",))

    assert got.features["mcc"] == ["5411", "5411", "5411", "true", "false", None, "é"]
    assert got.ids[1] == "1180591620717411303425"


def test_parquet_types_are_read(tmp_path):
    frame = pl.DataFrame(
        {
            "id": [17.0, 18.0],
            "mcc": [5411.0, float("nan")],
            "fee": [Decimal("1.50"), None],
            "^risk.*$": [0.25, float("nan")],
            "online": [True, False],
            "card": [{"issuer": {"land": "DE"}}, None],
            "kind": pl.Series(["1", "2"], dtype=pl.Categorical),
            "tags": [[1], []],
            "blob": [b"\xff", b""],
            "y": [False, True],
        }
    )

    got = read(tmp_path, frame, id="id", categorical=("mcc",))

    assert got.features == {
        "fee": [1.5, None],
        "^risk.*$": [0.25, None],
        "online": [1, 0],
        "mcc": ["5411", None],
        "card.issuer.land": ["DE", None],
        "kind": ["1", "2"],
    }
    assert (got.ids, got.labels) == (["17", "18"], [0, 1])
    assert got.layout.unused == {"tags": "lists", "blob": "Binary values"}


@pytest.mark.parametrize("name", ["data.csv", "data.jsonl", "data.parquet"])
def test_batches_cover_the_file_in_order_on_every_pass(tmp_path, name):
    frame = pl.DataFrame({"x": np.arange(70_000), "y": np.arange(70_000) % 2})
    content = {"data.csv": frame.write_csv(), "data.jsonl": frame.write_ndjson()}.get(name, frame)
    table = infer_table(write(tmp_path, content, name), ColumnChoices("y"))

    for batch in table.batches():
        assert batch.features["x"].to_list() == batch.rows.tolist()
        assert batch.features.height == len(batch.labels) <= 8192
    assert table.count_rows() == 70_000
    assert collect(table).features["x"] == list(range(70_000))


SCHEMA = Layout("label", "fraud", "ok", "id", "ts", "amount", ("amount", "fee"), ("mcc", "land"))


def test_a_given_layout_is_matched_loosely_and_keeps_its_own_spelling(tmp_path):
    path = write(tmp_path, "MCC, Amount ,LABEL,note\n5411,2.5,OK,a\n")

    got = collect(open_table(path, SCHEMA))

    assert got.features == {"amount": [2.5], "fee": [None], "mcc": ["5411"], "land": [None]}
    assert (got.labels, got.ids, got.times) == ([0], None, None)
    assert replace(got.layout, warnings=()) == replace(
        SCHEMA, id=None, time=None, unused={"note": "not in the schema"}
    )
    assert "lacks 'fee', 'land'" in got.layout.warnings[-1]


def test_a_file_without_the_layouts_label_is_unlabelled(tmp_path):
    table = open_table(write(tmp_path, "id,amount\na,1\n"), SCHEMA)

    assert table.layout.label is None
    assert "no label column 'label'" in table.layout.warnings[0]
    assert collect(table).labels == [-1]
    assert next(table.batches()).features.dtypes == [pl.Float64] * 2 + [pl.String] * 2


def test_a_file_with_none_of_the_layouts_features_is_refused(tmp_path):
    with pytest.raises(InputError, match="none of the schema's features"):
        open_table(write(tmp_path, "id,label\na,ok\n"), SCHEMA)


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(
    rows=st.lists(
        st.tuples(
            st.none() | st.floats(allow_nan=False, allow_infinity=False),
            st.none() | st.text('ab,;|"\né', max_size=6).map("<{}>".format),
        ),
        max_size=8,
    ),
    form=st.sampled_from([",", ";", "\t", "|", "jsonl", "parquet"]),
    zipped=st.booleans(),
)
def test_what_was_saved_is_what_is_read(tmp_path_factory, rows, form, zipped):
    amounts, shops = map(list, zip((0.5, "a"), (1.0, "b"), *rows, strict=True))
    labels = [row % 2 for row in range(len(amounts))]
    content = frame = pl.DataFrame({"amount": amounts, "shop": shops, "y": labels})
    if form != "parquet":
        text = frame.write_ndjson() if form == "jsonl" else frame.write_csv(separator=form)
        content = gzip.compress(text.encode()) if zipped else text
    name = ("data.jsonl" if form == "jsonl" else "data.txt") + ".gz" * zipped

    got = read(tmp_path_factory.mktemp("saved"), content, name)

    assert got.features == {"amount": amounts, "shop": shops}
    assert got.labels == labels
