"""Reading a rule's list, as an editor or a spreadsheet saved it. An error never shows a value."""

import codecs
import functools
import math
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from csarf.decisions.conditions import NumberListed, Predicate, TextIn
from csarf.decisions.fields import LARGEST_EXACT, Field, number_text, spelling_of
from csarf.decisions.value_list import ValueList
from csarf.errors import InputError
from csarf.profiles.names import MAX_LENGTH

MAX_LINES = 10_000_000

_MAX_LINE_LENGTH = 4096
_SPREADSHEET_DIGITS = 15  # it turns the rest into zeros
_ZEROS_BY_CHANCE = 5  # more long numbers than this don't all end in 0 by chance
_QUOTED = re.compile(r"""=?"((?:[^"]|"")*)"|'(.*)'|'(\d+)""")
_ROUNDED = re.compile(r"-?\d([.,]\d+[eE]\+?|[eE]\+)\d+")
_FROM_A_FLOAT = re.compile(r"(-?\d+)\.0")
# "Rippin, Kub and Mann" is one value, and "4532, stolen" isn't.
_COLUMNS = re.compile(r'[\t;]|,\S|\s#\s|^"|^\d+\s*([,|]|\s#)|^\d{8,}\s|^[^\s\d]*\d\S*,')
_IN_GROUPS = re.compile(r"\d{4}(\s\d{3,6}){2,}")
_INVISIBLE = "\ufeff\u200b\u200c\u200d\u200e\u200f\u2060"  # from joined files, and copied text
_APPENDED = re.compile(rb"[ -~]{4}\r?\n\Z")  # UTF-16 has a zero byte beside its line break
_HEADER_ENDINGS = "", "s", "id", "ids", "no", "number", "numbers"
_AS_TEXT = "Format the column as text, and fill it again from the source"


def read_list(path: Path, field: Field) -> Predicate:
    try:
        if path.exists() and not path.is_file():
            raise InputError("it is not a file")
        with path.open("rb") as file:
            is_utf16 = file.read(2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
            file.seek(max(path.stat().st_size - 6, 0))
            if is_utf16 and _APPENDED.search(file.read()):
                raise InputError(
                    "it is UTF-16, with a line added in another encoding. Save it as UTF-8"
                )
        with path.open(encoding="utf-16" if is_utf16 else "utf-8-sig") as file:
            lines = iter(functools.partial(file.readline, _MAX_LINE_LENGTH), "")
            values = ValueList.of(_values(lines, field))
        if not values:
            raise InputError("it has no values. Add one, or take the rule out")
    except OSError as error:
        raise InputError(f"{path} can't be read: {error.strerror}") from None
    except UnicodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    condition = TextIn(field, values) if field.is_text else NumberListed(field, values)
    return Predicate(condition, frozenset([field]))


def _values(lines: Iterable[str], field: Field) -> Iterator[str]:
    spell, is_text, is_first = spelling_of(field), field.is_text, True
    n_long = n_ending_in_zero = 0
    for number, line in enumerate(lines, 1):
        try:
            if number > MAX_LINES:
                raise InputError(f"a list may have {MAX_LINES:,} lines")
            if len(line) >= _MAX_LINE_LENGTH:
                raise InputError("it is too long. Put one value on each line")
            text: str | None = line.strip()
            if text and text.isdigit():
                n_long += (is_long := len(text) > _SPREADSHEET_DIGITS)
                n_ending_in_zero += is_long and text[-1] == "0"
            elif text:
                text = spell(_cell(text, field))
            if not text:
                continue
            is_header, is_first = is_first and _is_header(text, field), False
            if len(text) > MAX_LENGTH:
                raise InputError(f"it is over {MAX_LENGTH} characters. Put one value on each line")
            if not is_header:
                yield text if is_text else _number(text, field)
        except InputError as error:
            raise InputError(f"line {number}: {error}") from None
    if n_ending_in_zero == n_long > _ZEROS_BY_CHANCE:
        raise InputError(f"its long numbers all end in 0, as a spreadsheet rounds them. {_AS_TEXT}")


def _cell(line: str, field: Field) -> str:
    """Empty for a comment."""
    if line == "#" or line.startswith("# "):
        return ""
    if "\0" in line:
        raise InputError("it is not UTF-8 text. Save the file as UTF-8")
    line = line.lstrip(_INVISIBLE).rstrip(f",;\t {_INVISIBLE}")
    quoted = _QUOTED.fullmatch(line)
    text = quoted[quoted.lastindex or 0].replace('""', '"').strip() if quoted else line
    if field.is_text and _ROUNDED.fullmatch(text):
        raise InputError(f"a spreadsheet has rounded this number, and lost its digits. {_AS_TEXT}")
    if quoted:
        return text
    if _IN_GROUPS.fullmatch(text):
        raise InputError("its digits are in groups. Join them, or quote it if messages have it so")
    if _COLUMNS.search(text):
        raise InputError(
            "it has more than one column. Put one value on each line, in double quotes if it "
            "has a comma or a semicolon"
        )
    if whole := _FROM_A_FLOAT.fullmatch(text):
        if abs(int(whole[1])) >= LARGEST_EXACT:
            raise InputError(f"this number was saved as a float, and lost its digits. {_AS_TEXT}")
        return whole[1]
    return text


def _is_header(text: str, field: Field) -> bool:
    """A header in other words stays in a list of text, where it matches nothing."""
    if not field.is_text and not any(map(str.isdigit, text)):
        return True
    heading, name = (re.sub(r"[\W_]", "", words.casefold()) for words in (text, field.name))
    return bool(name) and heading in [name + ending for ending in _HEADER_ENDINGS]


def _number(text: str, field: Field) -> str:
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise InputError(f"it is not a number, and {field.name} is numeric")
    if abs(value) >= LARGEST_EXACT or (abs(value) >= 1e11 and _ROUNDED.fullmatch(text)):
        raise InputError(
            f"a number this long isn't exact. Give all its digits, and list {field.name} under "
            "schema.entities"
        )
    return number_text(value)
