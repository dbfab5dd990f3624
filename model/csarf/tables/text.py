"""The lines of a text file, compressed or not."""

import bz2
import gzip
import lzma
from collections.abc import Callable, Iterator
from functools import partial
from itertools import filterfalse, islice
from pathlib import Path
from typing import IO, Any

import chardet

from csarf.errors import InputError
from csarf.tables.limits import BATCH_CHARACTERS, MAX_LINE_CHARACTERS

DECOMPRESSORS: dict[str, Callable[..., Any]] = {
    ".gz": gzip.open,
    ".gzip": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
}
NOT_TEXT = (
    "it is not text in UTF-8, UTF-16 or Windows-1252 throughout. Save it as UTF-8 "
    "(in a spreadsheet, 'CSV UTF-8'), or end its name in its format, such as .xlsx or .csv.gz."
)
# Few, because one accented name can't tell Windows-1252 from the other code pages.
_ENCODINGS = "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"
_BLOCK_BYTES = 1 << 16
_SAMPLED_BLOCKS = 4


class TextFile:
    """A text file that can be read many times."""

    def __init__(self, path: Path) -> None:
        self._open: Callable[..., IO[Any]] = partial(
            DECOMPRESSORS.get(path.suffix.lower(), open), path
        )
        self._encoding = chardet.detect(self._sample(), include_encodings=_ENCODINGS)["encoding"]
        if self._encoding is None:
            raise InputError(NOT_TEXT)

    def lines(self) -> Iterator[str]:
        """Yield each line, ending in a line feed whichever ending the file has."""
        with self._open("rt", encoding=self._encoding) as text:
            number = 0
            while line := text.readline(MAX_LINE_CHARACTERS + 1):
                number += 1
                if len(line) > MAX_LINE_CHARACTERS:
                    raise InputError(
                        f"line {number:,} is longer than {MAX_LINE_CHARACTERS:,} characters. "
                        "Each row must be on a line of its own."
                    )
                yield line

    def _sample(self) -> bytes:
        """The top of the file and its first blocks that aren't ASCII, which may be far down."""
        with self._open("rb") as file:
            blocks = iter(partial(file.read, _BLOCK_BYTES), b"")
            top = next(blocks, b"")
            return b"".join([top, *islice(filterfalse(bytes.isascii, blocks), _SAMPLED_BLOCKS)])


def take(lines: Iterator[str], count: int) -> list[str]:
    """Take `count` lines, or fewer if they are long or run out."""
    taken, characters = [], 0
    for line in lines:
        taken.append(line)
        characters += len(line)
        if len(taken) == count or characters >= BATCH_CHARACTERS:
            break
    return taken
