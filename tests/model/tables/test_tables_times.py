"""Zone names, times that could mean two things, and --time-format."""

import random
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from tests.model.tables.test_tables import PAST_THE_SAMPLE, csv_of, read, refusal
from tests.model.tables.test_tables_values import DAY, HALF_PAST_TWO, MIDNIGHT

FIRST_OF_FEBRUARY = MIDNIGHT - 12 * DAY


def file_of(cells):
    cells = cells * 2 if len(cells) == 1 else cells
    return csv_of("|", t=cells, x=[1] * len(cells))


def times(folder, cells, **choices):
    return read(folder, file_of(cells), time="t", **choices).times


@pytest.mark.parametrize(
    "cell",
    [
        "2024-02-13 09:30:00 EST",
        "2024-02-13 15:30 CET",
        "2024-02-13T16:30:00CEST",
        "2/13/2024 6:30 AM PST",
        "2/13/2024 9:30 AM (ET)",
        "2024-02-13 15:30:00 Europe/Berlin",
        "2024-02-13 11:30 America/Argentina/Buenos_Aires",
        "2024-02-13T15:30:00+01:00[Europe/Berlin]",
        "2024-02-13 20:00:00 +0530 IST",
        "2024-02-13 20:00 GMT+5:30",
        "Tue Feb 13 15:30:00 CET 2024",
        "1707834600000000",
        "1707834600000000000",
    ],
)
def test_a_time_in_any_zone_or_unit_is_the_right_instant(tmp_path, cell):
    assert times(tmp_path, [cell])[0] == HALF_PAST_TWO


@pytest.mark.parametrize(
    "region", ["America/Chicago", "America/New_York", "Europe/London", "Australia/Adelaide"]
)
@pytest.mark.parametrize("by_region", [False, True])
def test_a_year_of_local_times_comes_back_as_its_instants(tmp_path, region, by_region):
    rng = random.Random(region)
    instants = sorted(MIDNIGHT + rng.randrange(365 * DAY) for _ in range(100))
    pattern = f"%Y-%m-%d %H:%M:%S {region if by_region else '%Z'}"
    cells = [datetime.fromtimestamp(at, ZoneInfo(region)).strftime(pattern) for at in instants]

    assert times(tmp_path, cells) == instants


def test_times_with_zone_names_are_not_a_feature(tmp_path):
    got = read(tmp_path, file_of(["13 Feb 2024 09:30 EST"]))

    assert list(got.layout.unused) == ["t"]


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        ("2024-02-13 10:00 IST", "IST could mean India, Ireland or Israel"),
        ("2024-02-13 10:00 CST", "CST could mean Chicago, China or Cuba"),
        ("2024-02-13 10:00 XYZ", "XYZ, which is not a known time zone"),
        ("2024-10-27 02:30 Europe/Berlin", "that time came twice or never"),
    ],
)
def test_a_zone_that_gives_no_single_instant_is_refused(tmp_path, cell, message):
    assert message in refusal(tmp_path, file_of([cell]), time="t")


AMBIGUOUS = [
    ("45335.5", "excel", MIDNIGHT + DAY / 2),
    ("45335,6041666667", "Excel", HALF_PAST_TWO),
    ("45335.5", "epoch", 45335.5),
    ("240201", "%y%m%d", FIRST_OF_FEBRUARY),
    ("240201", "epoch", 240201),
    ("240213143000", "%y%m%d%H%M%S", HALF_PAST_TWO),
    ("13022024", "%d%m%Y", MIDNIGHT),
    ("1022024.0", "%d%m%Y", FIRST_OF_FEBRUARY),
    ("24.02.01", "%y.%m.%d", FIRST_OF_FEBRUARY),
    ("13.02.24 15:30 CET", "%d.%m.%y %H:%M %Z", HALF_PAST_TWO),
    ("24-Feb-13 15:30 +0100", "%y-%b-%d %H:%M %z", HALF_PAST_TWO),
    ("13/02/24", "%d/%m/%y", MIDNIGHT),
    ("01/02/2024", "%d/%m/%Y", FIRST_OF_FEBRUARY),
]


@pytest.mark.parametrize(("cell", "time_format", "seconds"), AMBIGUOUS)
def test_an_ambiguous_time_is_refused_until_its_format_is_given(
    tmp_path, cell, time_format, seconds
):
    message = refusal(tmp_path, file_of([cell]), time="t")

    assert f"{cell!r} is ambiguous" in message
    assert "--time-format" in message
    assert times(tmp_path, [cell], time_format=time_format)[0] == seconds


@pytest.mark.parametrize("start", [0, 40_000, 101_101])
def test_elapsed_seconds_need_no_format(tmp_path, start):
    cells = list(range(start, start + 2 * PAST_THE_SAMPLE))

    assert times(tmp_path, cells) == cells


@pytest.mark.parametrize("form", ["{:02}.02.24", "{}-Feb-24", "{}/02/24"])
def test_many_days_of_one_year_show_that_the_year_is_last(tmp_path, form):
    assert times(tmp_path, [form.format(day) for day in range(1, 20)])[12] == MIDNIGHT


@pytest.mark.parametrize("form", ["24.02.{:02}", "24-Feb-{:02}", "24/02/{:02}"])
def test_a_short_year_that_comes_first_is_never_read_as_the_day(tmp_path, form):
    cells = [form.format(day) for day in range(1, 29)]

    assert "--time-format" in refusal(tmp_path, file_of(cells), time="t")


@pytest.mark.parametrize(
    ("time_format", "message"),
    [
        ("%Q", "is not a valid pattern"),
        ("%d%d", "is not a valid pattern"),
        ("yyMMdd", "lacks the year"),
        ("%y%M%d", "lacks the year (%Y or %y) or the month"),
        ("%y%m%d %I", "has %I without %p"),
        ("%y%m%d", "data row 2, column 't': '2421' does not fit --time-format '%y%m%d'"),
        ("%d.%m.%y", "data row 1, column 't': '240201' does not fit"),
    ],
)
def test_a_format_that_does_not_work_is_explained(tmp_path, time_format, message):
    text = file_of(["240201", "2421"])

    assert message in refusal(tmp_path, text, time="t", time_format=time_format)
