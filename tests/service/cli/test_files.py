"""Files as people save them, through every command that reads a table."""

import json
from pathlib import Path

import polars as pl
import pytest

from tests.service.samples import payments


def sample(n_rows):
    """`count` holds whole numbers until the last rows, and `age` has gaps."""
    rows = pl.DataFrame(payments(n_rows)).rename({"label": "Class"}).drop("id")
    return rows.with_columns(
        pl.when(pl.col("age") % 7 > 0).then("age"),
        count=pl.Series([*(n % 9 for n in range(n_rows - 2)), 2.5, 100_000], strict=False),
    )


def as_csv(rows, label=("0", "1"), missing="", **options):
    cells = rows.with_columns(
        pl.col("count").cast(pl.String).str.strip_suffix(".0").replace("100000", "1e+05"),
        pl.col("Class").replace_strict(dict(enumerate(label))),
    )
    return cells.write_csv(null_value=missing, quote_style="never", **options)


def numbered(text):
    return "".join(f"{n or ''},{line}" for n, line in enumerate(text.splitlines(keepends=True)))


def from_a_spreadsheet(text):
    cells = text.replace(",", ";").replace(".", ",").replace("\n", "\n\n", 3)
    return f"\ufeffPayments in May\n\n{cells}".replace("\n", "\r\n")


def with_dollars_and_totals(rows):
    text = as_csv(rows.with_columns(amount=pl.format("${}", "amount")))
    totals = {"amount": f"${rows['amount'].sum():.2f}", "country": "Total"}
    return text + ",".join(totals.get(name, "") for name in rows.columns)


ROWS, LONG = sample(300), sample(10_050)
CLEAN = as_csv(ROWS)
READABLE = {
    "late decimals and exponents": (as_csv(LONG), LONG),
    "quoted labels": (as_csv(ROWS, label=('"0"', '"1"')), ROWS),
    "yes and no": (as_csv(ROWS, label=("no", "yes")), ROWS),
    "TRUE and False": (as_csv(ROWS, label=("False", "TRUE")), ROWS),
    "row numbers": (numbered(CLEAN), ROWS),
    "NA": (as_csv(ROWS, missing="NA"), ROWS),
    "null": (as_csv(ROWS, missing="null"), ROWS),
    "spreadsheet": (from_a_spreadsheet(CLEAN), ROWS),
    "dollars and totals": (with_dollars_and_totals(ROWS), ROWS),
    "another letter case": (CLEAN.replace("Class", "class"), ROWS),
}
CONFIG = """
[schema]
label = "Class"
numeric = ["amount", "age", "count"]
categorical = ["country"]
"""
COMMANDS = {
    "evaluate": ["evaluate", "saved.csv", "--label", "Class", "--warmup", 50, "--json"],
    "init": ["init", "saved.csv", "--label", "Class", "--output", "inferred.toml"],
    "demo": ["demo", "--data", "saved.csv", "--label", "Class", "--rate", 0],
    "replay": ["replay", "saved.csv"],
}


@pytest.fixture
def save(tmp_path):
    (tmp_path / "csarf.toml").write_text(CONFIG)
    return lambda text: (tmp_path / "saved.csv").write_bytes(text.encode())


@pytest.mark.parametrize("form", READABLE)
def test_evaluate_learns_the_values_that_were_saved(csarf, save, form):
    text, rows = READABLE[form]
    save(text)
    rows.write_parquet("typed.parquet")

    csarf(*COMMANDS["evaluate"], "--predictions", "saved.out")
    csarf("evaluate", "typed.parquet", *COMMANDS["evaluate"][2:], "--predictions", "typed.out")

    assert pl.read_csv("saved.out").drop("id").equals(pl.read_csv("typed.out").drop("id"))


@pytest.mark.parametrize("form", READABLE)
def test_init_and_replay_send_the_values_that_were_saved(csarf, save, topics, form):
    text, rows = READABLE[form]
    save(text)

    csarf(*COMMANDS["init"])
    csarf(*COMMANDS["replay"], "--config", "inferred.toml")

    sent = [json.loads(message.value()) for message in topics.read("transactions")]
    fields = [{key.lower(): value for key, value in row.items() if key != "id"} for row in sent]
    assert fields == rows.rename(str.lower).to_dicts()


@pytest.mark.parametrize("name", ["cp1252.csv", "utf-16.csv", "book.xlsx"])
def test_init_and_replay_read_windows_text_and_workbooks(csarf, topics, name):
    rows = ROWS.with_columns(pl.col("country") + "é")
    if name.endswith(".xlsx"):
        rows.write_excel(name, position="B3", column_totals=["amount"])
    else:
        Path(name).write_text(as_csv(rows), encoding=Path(name).stem)

    csarf("init", name, "--label", "Class", "--output", "inferred.toml")
    csarf("replay", name, "--config", "inferred.toml")

    sent = [json.loads(message.value()) for message in topics.read("transactions")]
    assert [{key: row[key] for key in rows.columns} for row in sent] == rows.to_dicts()


def test_the_demo_grades_a_file_with_every_quirk_as_evaluate_grades_a_clean_one(
    csarf, save, launch
):
    LONG.write_parquet("typed.parquet")
    result = csarf("evaluate", "typed.parquet", "--label", "Class", "--warmup", 0, "--json")
    text = as_csv(LONG, label=('"no"', '"YES"'), missing="NA").replace("Class", "class")
    save(from_a_spreadsheet(numbered(text)))

    demo = launch(*COMMANDS["demo"])

    demo.until_graded(len(LONG))
    (expected,), served = json.loads(result.out), demo.quality()
    for figure in "confusion", "precision", "recall", "f1", "mcc":
        assert served[figure] == expected[figure]
    assert "(column 1) (row numbers)" in demo.log


@pytest.mark.parametrize("command", ["evaluate", "init", "replay"])
@pytest.mark.usefixtures("topics")
def test_row_numbers_are_said_to_be_unused(csarf, save, command):
    save(numbered(CLEAN))

    assert "Not used:    (column 1)" in csarf(*COMMANDS[command]).err


@pytest.mark.parametrize("command", COMMANDS)
def test_classes_that_need_naming_are_listed_with_the_way_to_name_them(csarf, save, command):
    save(as_csv(ROWS, label=("DOWN", "UP")))

    error = csarf(*COMMANDS[command], status=2).err

    assert "holds 'DOWN', 'UP'" in error
    assert ("schema.positive" if command == "replay" else "--positive") in error


@pytest.mark.parametrize("command", COMMANDS)
def test_a_header_alone_is_refused(csarf, save, command):
    save(CLEAN.splitlines()[0])

    assert "saved.csv: it has only a header" in csarf(*COMMANDS[command], status=2).err


@pytest.mark.parametrize("command", ["evaluate", "init", "demo"])
def test_one_class_alone_is_refused_where_the_classes_are_inferred(csarf, save, command):
    save(as_csv(ROWS, label=("0", "0")))

    result = csarf(*COMMANDS[command], status=2)

    assert "one class only" in result.err
    assert not result.out
    assert not Path("inferred.toml").exists()


@pytest.mark.parametrize("name", ["ID", "id"])
def test_an_ignored_column_does_not_become_the_id(csarf, save, topics, name):
    save(as_csv(ROWS.with_columns(pl.lit("same").alias(name))))

    csarf(*COMMANDS["init"], "--ignore", name)
    csarf(*COMMANDS["replay"], "--config", "inferred.toml")

    assert len({message.key() for message in topics.read("transactions")}) == len(ROWS)


def test_init_takes_a_file_that_labels_only_frauds_and_replay_asks_what_the_rest_are(csarf, save):
    save(as_csv(ROWS, label=(None, "1")))

    assert 'missing = "legit"' in csarf(*COMMANDS["init"]).err
    refused = csarf(*COMMANDS["replay"], "--config", "inferred.toml", status=2)

    assert 'set missing = "legit"' in refused.err


def test_the_demo_reads_a_workbook_without_its_totals(tmp_path, launch):
    ROWS.write_excel(path := tmp_path / "book.xlsx", column_totals=["amount"])

    demo = launch("demo", "--data", path, "--label", "Class", "--rate", 0)

    demo.until_graded(len(ROWS))
    assert sum(demo.quality()["confusion"].values()) == len(ROWS)
