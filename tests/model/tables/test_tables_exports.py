"""Encodings, workbooks and totals, as reporting tools export them."""

import bz2
import gzip
import lzma
import random
from datetime import UTC, datetime

import pytest
import xlsxwriter

from tests.model.tables.test_tables import PAST_THE_SAMPLE, csv_of, read, refusal

CITIES = ["Zürich", "Œuvre \u2013 5€"]
ENCODINGS = ["utf-8", "utf-8-sig", "cp1252", "utf-16", "utf-16-le", "utf-16-be"]


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("rows_above", [0, 40_000])
def test_text_is_decoded_however_far_down_its_first_accent_is(tmp_path, encoding, rows_above):
    text = csv_of(city=["Bonn-Beuel"] * rows_above + CITIES)

    assert read(tmp_path, text.encode(encoding)).features["city"][-2:] == CITIES


@pytest.mark.parametrize("seed", range(10))
def test_utf_8_is_never_taken_for_another_encoding(tmp_path, seed):
    rng = random.Random(seed)
    cities = ["Bonn"] * rng.choice([2, 9_000, 50_000])
    for _ in range(rng.choice([1, 20_000])):
        cities[rng.randrange(len(cities))] = "x" + "".join(rng.choices("éÃ©€Жソ贡👨", k=3))

    assert read(tmp_path, csv_of(city=cities)).features["city"] == cities


@pytest.mark.parametrize("city", ["Malmö", "<meta charset=windows-1252>é", "a\0", "\x1b[1mé"])
def test_one_odd_cell_does_not_change_the_encoding(tmp_path, city):
    cities = ["Bonn"] * 99 + [city]

    assert read(tmp_path, csv_of(city=cities)).features["city"] == cities


def test_a_windows_file_may_end_in_its_only_accent(tmp_path):
    got = read(tmp_path, "y,shop\n0,Bar\n1,Café".encode("cp1252"))

    assert got.features["shop"] == ["Bar", "Café"]


@pytest.mark.parametrize(("suffix", "codec"), [("gz", gzip), ("bz2", bz2), ("xz", lzma)])
def test_compressed_text_may_be_in_any_encoding(tmp_path, suffix, codec):
    content = codec.compress(csv_of(city=CITIES).encode("cp1252"))

    assert read(tmp_path, content, f"a.csv.{suffix}").features["city"] == CITIES


def workbook(folder, hidden=(), **sheets):
    options = {"default_date_format": "dd/mm/yy hh:mm"}
    with xlsxwriter.Workbook(path := folder / "made.xlsx", options) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number + 1, 1, row)
            if name in hidden:
                sheet.hide()
    return path.read_bytes()


SHEET = [
    ["id", "t", "rate", "fee", "land", "y"],
    [17, datetime(2024, 2, 1, 9, 30, 7), 1.234, "12,5", "NA", False],
    [],
    [123456789012345, datetime(2024, 2, 2), 950, None, "DE", True],
]


@pytest.mark.parametrize("above", [[], [["Payments in May"], [], ["By:", "Ann"]]])
@pytest.mark.parametrize(
    "below", [[], [[], ["Total", None, 951.234]], [["Total", None, "=SUM(D1:D9)"]]]
)
def test_a_workbook_reads_as_the_clean_file(tmp_path, above, below):
    content = workbook(tmp_path, May=above + SHEET + below)

    got = read(tmp_path, content, "a.XLSX", id="id", time="t")

    assert got.features == {"rate": [1.234, 950], "fee": [12.5, None], "land": ["NA", "DE"]}
    assert (got.ids, got.labels, got.layout.unused) == (["17", "123456789012345"], [0, 1], {})
    assert [datetime.fromtimestamp(time, UTC) for time in got.times] == [
        datetime(2024, 2, 1, 9, 30, 7, tzinfo=UTC),
        datetime(2024, 2, 2, tzinfo=UTC),
    ]


def test_the_visible_sheet_with_the_expected_columns_is_read(tmp_path):
    sheets = {"Notes": [["a", "b"], [1, 2]], "Empty": [], "May": SHEET, "Old": SHEET[:2]}

    assert read(tmp_path, workbook(tmp_path, ["Old"], **sheets), "a.xlsx").labels == [0, 1]


@pytest.mark.parametrize(
    ("sheets", "message"),
    [
        ({"May": SHEET, "June": SHEET}, "the sheets 'May', 'June' all hold data, and each has"),
        ({"A": [["a", "b"]], "B": [["c", "d"]]}, "none has the expected columns ('y')"),
        ({"May": []}, "it is empty"),
        ({"May": SHEET[:1]}, "only a header"),
        ({"May": [["x", "y"] + [None] * 2000 + ["z"]] + [[1, 0]] * 5000}, "10,000,000 cells"),
    ],
)
def test_a_workbook_without_one_clear_table_is_refused(tmp_path, sheets, message):
    assert message in refusal(tmp_path, workbook(tmp_path, **sheets), "a.xlsx")


PAYMENTS = "shop,amount,age,y\nA,1000.5,30,0\nB,20,40,1\nC,4.25,50,1\n"


@pytest.mark.parametrize(
    "footer",
    [
        "Total,1024.75,,",
        "TOTAL:,1024.75,120,2",
        'Grand total,"$1,024.75",-,',
        "\nSumme,1024.75,,\n,,,\n",
        "Total,1024.75",
        "Total (3 rows),,,2",
        "Total,1024.75,,\nAverage,341.58,40,",
        "Total,3,,",
        ",1024.75,,",
    ],
)
def test_totals_at_the_foot_are_left_out(tmp_path, footer):
    got = read(tmp_path, PAYMENTS + footer)

    assert got.features == {"shop": list("ABC"), "amount": [1000.5, 20, 4.25], "age": [30, 40, 50]}


@pytest.mark.parametrize("caption", ["Total", ""])
@pytest.mark.parametrize("rows", [20, 8191, 8192, PAST_THE_SAMPLE])
def test_totals_are_found_wherever_a_batch_ends(tmp_path, caption, rows):
    text = csv_of(";", shop=["A"] * rows, amount=["2,5"] * rows) + f"{caption};{rows * 2.5:.0f};\n"

    assert len(read(tmp_path, text.replace("20478;", "20477,5;")).labels) == rows


@pytest.mark.parametrize(
    "rows",
    ["Total,55,30,0", "Max,2,120,", "Total,2,120,0", "Total,9,30,0\nD,1,1,0\nTotal,55,,", ",99,,"],
)
def test_a_real_last_row_is_kept(tmp_path, rows):
    assert len(read(tmp_path, PAYMENTS + rows).labels) == 3 + len(rows.splitlines())


def test_a_shop_called_total_may_stand_above_the_totals(tmp_path):
    got = read(tmp_path, PAYMENTS + "Total,55,30,0\nTotal,1079.75,,")

    assert got.features["amount"] == [1000.5, 20, 4.25, 55]


def test_totals_that_do_not_add_up_are_refused(tmp_path):
    assert "'Total', looks like totals but is not" in refusal(tmp_path, PAYMENTS + "Total,99,,")


def test_ids_that_a_spreadsheet_has_rounded_are_refused(tmp_path):
    text = csv_of(id=["4.53201E+15", "4.53202E+15"], x=[1, 2])

    assert "an id that a spreadsheet has rounded" in refusal(tmp_path, text, id="id")


@pytest.mark.parametrize("caption", ["Subtotal", "March Total"])
def test_subtotals_between_the_rows_are_refused(tmp_path, caption):
    message = refusal(tmp_path, f"{PAYMENTS}{caption},1024.75,,\nD,5,30,0\n")

    assert f"the row {caption!r} holds subtotals" in message
