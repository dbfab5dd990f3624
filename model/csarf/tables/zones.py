"""Time zones that are written as names: EST, CEST or Europe/Berlin."""

from functools import cache
from zoneinfo import available_timezones

import polars as pl

from csarf.tables.column import Column

_HOURS_EAST = {
    -10: "HST",
    -9: "AKST",
    -8: "AKDT PST",
    -7: "MST PDT",
    -6: "MDT",
    -5: "CDT COT EST PET",
    -4: "EDT",
    -3.5: "NST",
    -3: "ADT ART BRT",
    -2.5: "NDT",
    0: "GMT UT UTC WET Z",
    1: "BST CET MEZ WAT WEST",
    2: "CAT CEST EET MESZ SAST",
    3: "EAT EEST IDT MSK TRT",
    5: "PKT",
    7: "ICT WIB",
    8: "AWST HKT MYT PHT SGT WITA",
    9: "JST KST WIT",
    9.5: "ACST",
    10: "AEST",
    10.5: "ACDT",
    11: "AEDT",
    12: "NZST",
    13: "NZDT",
}
_OFFSETS = {name: 3600.0 * hours for hours, names in _HOURS_EAST.items() for name in names.split()}
_AMBIGUOUS = {
    "AMT": "the Amazon or Armenia",
    "AST": "the Atlantic or Arabia",
    "CST": "Chicago, China or Cuba",
    "GST": "the Gulf or South Georgia",
    "IST": "India, Ireland or Israel",
    "SST": "Samoa or Singapore",
}
# A column that also holds the summer or winter name shows which place is meant.
_SETTLED_BY = {
    "AST": {"ADT": -4},
    "CST": {"CDT": -6},
    "IST": {"IDT": 2},
}
_US_REGIONS = {
    "ET": "America/New_York",
    "CT": "America/Chicago",
    "MT": "America/Denver",
    "PT": "America/Los_Angeles",
}
_NAME = r"[A-Z]+(?:/[A-Z0-9_+-]+)+|[A-Z]{2,5}"
_ZONED = (
    r"^(?<time>.*?[0-9](?::[0-9][0-9])+(?:[.,][0-9]+)?(?:\s?[AP]M\b)?"
    r"(?<offset>Z\b|\s?(?:UTC|GMT)?[+-][0-9][0-9]:?(?:[0-9][0-9])?)?)"
    rf"(?:\s?[\[(]?(?<zone>{_NAME})[\])]?)?$"
)
# As `date` and Java write it: TUE FEB 13 14:30:00 CET 2024.
_YEAR_LAST = rf"^([A-Z]{{3}} [A-Z]{{3}} +\d\d?) (\d\d:\d\d:\d\d(?: (?:{_NAME}))?) (\d{{4}})$"


def split_zones(text: pl.Series) -> tuple[pl.Series, pl.Series]:
    """Return upper-case times without their zone names, and the names. An offset beats a name."""
    if not text.str.contains(r"[0-9]:[0-9].*[A-Z]{2}").any():
        return text, pl.Series(dtype=pl.String).extend_constant(None, len(text))
    text = text.str.replace(_YEAR_LAST, "${1} ${3} ${2}")
    text = text.str.replace(r"([\d\s](?:GMT|UTC)[+-])(\d(?::\d\d)?)$", "${1}0${2}")
    parts = text.str.extract_groups(_ZONED).struct.unnest()
    zones = parts["zone"].set(parts["offset"].is_not_null(), None)
    return parts["time"].fill_null(text).alias(""), zones.alias("")


def settle_zones(names: set[str]) -> dict[str, float]:
    """The offsets, in seconds, of the ambiguous names that a column's other names explain."""
    return {
        name: 3600.0 * hours
        for name, companions in _SETTLED_BY.items()
        for companion, hours in companions.items()
        if companion in names
    }


def has_open_zone(names: set[str]) -> bool:
    """Whether a name further down the column could still explain one of these."""
    return bool(names & _SETTLED_BY.keys() - settle_zones(names).keys())


def to_utc(
    column: Column, clock: pl.Series, zones: pl.Series, settled: dict[str, float]
) -> pl.Series:
    """Turn the seconds that a clock in each cell's zone shows into epoch seconds."""
    offsets = _OFFSETS | settled
    advice = "Replace it by an offset such as -06:00, or a region such as America/Chicago."
    seconds = clock
    for name in zones.drop_nulls().unique(maintain_order=True):
        here = (zones == name).fill_null(False) & clock.is_not_null()
        if name in offsets:
            seconds = (clock - offsets[name]).zip_with(here, seconds)
        elif name in _AMBIGUOUS:
            column.refuse(here, f"is ambiguous: {name} could mean {_AMBIGUOUS[name]}. {advice}")
        elif region := _regions().get(name):
            shifted = _from_region(clock, region)
            column.refuse(
                here & shifted.is_null(),
                f"is ambiguous: the clocks in {region} changed then, so that time came twice or "
                "never. Write its offset, such as +01:00.",
            )
            seconds = shifted.zip_with(here, seconds)
        else:
            column.refuse(here, f"ends in {name}, which is not a known time zone. {advice}")
    return seconds


def _from_region(clock: pl.Series, region: str) -> pl.Series:
    whole = clock.floor()
    local = (whole * 1000).cast(pl.Int64).cast(pl.Datetime("ms"))
    zoned = local.dt.replace_time_zone(region, ambiguous="null", non_existent="null")
    return zoned.dt.epoch("s") + (clock - whole)


@cache
def _regions() -> dict[str, str]:
    return {name.upper(): name for name in available_timezones() if "/" in name} | _US_REGIONS
