"""Finding the columns that name a card, a merchant or the like."""

import re
from typing import NamedTuple

import polars as pl

from csarf.tables.id_columns import FEWEST_VALUES, NEARLY_ALL, is_named_id
from csarf.tables.table import Table

_PAYERS = (
    "card|cc|pan|customer|cust|client|user|member|account|acct|iban|wallet|payer|sender|buyer"
    "|shopper|source|src|orig"
)
_PAYEES = (
    "merchant|terminal|shop|store|seller|vendor|payee|receiver|recipient|beneficiary|counterparty"
    "|target|destination|dest|dst"
)
_OTHERS = "device|ip|email|phone"
# Whole names, without separators: `cc_num` fits, and `num_cards` and `card_age` don't.
_NAME = re.compile(
    r"(?:tx|txn|transaction|payment|credit|debit|bank|from|to|id|name|hashed|masked)*"
    rf"(?:{_PAYERS}|{_PAYEES}|{_OTHERS})*(?:(?P<payer>{_PAYERS})|(?P<payee>{_PAYEES})|{_OTHERS})"
    r"(?:holder|id|uuid|guid|number|num|no|nr|name|key|ref|hash|token|fingerprint|address)*"
)
_CODE = r"^\S*[0-9]\S*$"  # such as T1042, where a town or a job has no digit
_CARD_NUMBER = 1e13  # more digits than a time in milliseconds has
_FEWEST_CODES = 100  # fewer do well as a category
_ROWS_READ = 250_000
_MOST_CLUSTERINGS = 4


class Candidate(NamedTuple):
    """A column whose name or values suggest an entity."""

    name: str
    side: str | None  # "payer", "payee" or "other" if its name says so
    n_values: int
    n_distinct: int

    @property
    def is_likely(self) -> bool:
        """Whether it has many values that come back."""
        if self.side:
            return 10 <= self.n_distinct < self.n_values
        fewest = FEWEST_VALUES if is_named_id(self.name) else _FEWEST_CODES
        return fewest <= self.n_distinct < NEARLY_ALL * self.n_values


def find_candidates(table: Table) -> list[Candidate]:
    """Among the features that no flag names. Payers come first, and then payees."""
    layout = table.layout
    hashes: dict[str, list[pl.Series]] = {
        name: []
        for name in layout.features
        if name in table.guessed and name not in layout.kept and _could_be_entity(table, name)
    }
    for columns in table.raw_batches(hashes) if hashes else ():
        for name, column in columns.items():
            hashes[name].append(column.text().drop_nulls().hash())
        if column.first_row >= _ROWS_READ:
            break
    values = {name: pl.concat(parts) for name, parts in hashes.items()}
    found = [Candidate(name, _side(name), len(v), v.n_unique()) for name, v in values.items()]
    return sorted(found, key=lambda one: ["payer", "payee", "other", None].index(one.side))


def entity_columns(table: Table) -> list[str]:
    """The file's columns on whose values frauds may cluster, even if the model doesn't use them."""
    layout, columns = table.layout, table.readable_columns
    named = [table.spelling(name) for name in layout.entity_fields if table.has(name)]
    roles = [table.spelling(name) for name in (layout.id, layout.label) if name]
    by_name = [name for name in columns if _side(name) in ("payer", "payee") and name not in roles]
    found = list(dict.fromkeys([*named, *by_name, *layout.likely_entities]))[:_MOST_CLUSTERINGS]
    return sorted(found, key=columns.index)


def _side(name: str) -> str | None:
    match = _NAME.fullmatch(re.sub(r"[\W_]", "", name.lower())[:100])
    return (match.lastgroup or "other") if match else None


def _could_be_entity(table: Table, name: str) -> bool:
    is_named = bool(_side(name)) or is_named_id(name)
    if name in table.layout.categorical:
        text = table.sample[name].text().drop_nulls()
        return is_named or 2 * int(text.str.contains(_CODE).sum()) > len(text)
    numbers = table.numbers(table.sample[name]).drop_nulls()
    return (numbers == numbers.round()).all() and (is_named or (numbers >= _CARD_NUMBER).all())
