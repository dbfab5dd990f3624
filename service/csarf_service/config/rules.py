"""The [[rules]] sections."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import pydantic

from csarf.decisions.conditions import Predicate
from csarf.decisions.fields import Field, find_field
from csarf.decisions.list_file import read_list
from csarf.decisions.policy import Decision
from csarf.errors import InputError
from csarf_service.config.values import Name, Section

MAX_RULES, MAX_NAME_LENGTH = 1000, 100


class Rule(Section):
    name: Name = pydantic.Field(description="Unique, and at most 100 characters.")
    # Kept out of repr, since it may name a card.
    when: str | None = pydantic.Field(
        default=None, repr=False, description="A condition in SQL, such as `amount > 5000`."
    )
    field: Name | None = pydantic.Field(
        default=None, description="In place of `when`, a field to look up in `in_file`."
    )
    in_file: Path | None = pydantic.Field(default=None, description="A file with one value a line.")
    decision: Decision = pydantic.Field(description="What a match gets.")
    _predicate: Predicate | None = None

    @property
    def predicate(self) -> Predicate:
        assert self._predicate, "a Config compiles its rules"
        return self._predicate

    def compiled(self, fields: Sequence[Field]) -> "Rule":
        """A copy with its SQL parsed or its list read, so that it needs no file again."""
        rule = self.model_copy()
        if self.when is not None:
            from csarf.decisions.sql import parse_condition  # sqlglot is slow to import

            rule._predicate = parse_condition(self.when, fields)
        else:
            assert self.in_file
            field = find_field(self.field or "", fields)
            if not self._predicate or self._predicate.fields != {field}:
                rule._predicate = read_list(self.in_file, field)
        return rule

    @pydantic.field_validator("name")
    @classmethod
    def _fits_a_label(cls, name: str) -> str:
        if len(name) > MAX_NAME_LENGTH or not name.isprintable() or name != name.strip():
            raise ValueError(
                f"give up to {MAX_NAME_LENGTH} printable characters, with no space at either end"
            )
        return name

    @pydantic.field_validator("decision", mode="before")
    @classmethod
    def _in_any_case(cls, decision: Any) -> Any:
        return decision.lower() if isinstance(decision, str) else decision

    @pydantic.model_validator(mode="after")
    def _has_one_test(self) -> Self:
        given = [value is not None for value in (self.when, self.field, self.in_file)]
        if given not in ([True, False, False], [False, True, True]):
            raise ValueError("give either when, or both field and in_file")
        return self


def compile_rules(rules: Sequence[Rule], fields: Sequence[Field]) -> tuple[Rule, ...]:
    if len(rules) > MAX_RULES:
        raise ValueError(f"there are {len(rules):,} rules, and the limit is {MAX_RULES:,}")
    for name, count in Counter(rule.name for rule in rules).items():
        if count > 1:
            first, second, *_ = (n for n, rule in enumerate(rules, 1) if rule.name == name)
            raise ValueError(f"rule {name!r}: rules {first} and {second} both have this name")
    compiled = []
    for rule in rules:
        try:
            compiled.append(rule.compiled(fields))
        except InputError as error:
            raise ValueError(f"rule {rule.name!r}: {error}") from None
    return tuple(compiled)
