"""Finding the first rule that matches each transaction."""

import numpy as np

from csarf.decisions.conditions import Texts
from csarf.decisions.fields import SCORE, Field
from csarf.decisions.policy import DECISIONS
from csarf.engine.layout import Floats, Indices
from csarf.inputs.encoding import category_text
from csarf_service.config import Config
from csarf_service.core.batch import Batch, Objects, rule_code

_FEW_ROWS = 20  # up to here, numpy's calls take longer than plain Python does


class RuleSet:
    """`names`, `codes` and `decisions` are by a rule's number. They count from 1, and 0 is none."""

    def __init__(self, config: Config) -> None:
        rules, schema = config.rules, config.fields
        self.names = np.array([None, *(rule.name for rule in rules)], object)
        self.codes = np.array(list(map(rule_code, self.names)), np.uint32)
        self.decisions = np.array([0, *(DECISIONS.index(r.decision) for r in rules)], np.uint8)
        self._conditions = list(enumerate((rule.predicate.condition for rule in rules), 1))
        used = {field for rule in rules for field in rule.predicate.fields}

        def columns(kind: str, names: tuple[str, ...]) -> list[tuple[Field, int]]:
            return [(field, names.index(field.name)) for field in used if field.kind == kind]

        self._numbers = columns("number", schema.columns)
        self._categories = columns("category", schema.categorical)
        self._entities = columns("entity", schema.entity_fields)
        self._ids = [field for field in used if field.kind == "id"]

    def match(self, batch: Batch, scores: Floats) -> Indices | None:
        """The number of each row's rule, or None if no row has one."""
        if batch.size > _FEW_ROWS:
            matches = self.match_columns(batch, scores)
            return matches if matches.any() else None
        numbers = self.match_rows(batch, scores)
        return np.array(numbers) if any(numbers) else None

    def match_rows(self, batch: Batch, scores: Floats) -> list[int]:
        numbers, values, categories, entities = [], batch.values, batch.categories, batch.entities
        for at, score in enumerate(scores.tolist()):
            row: dict[Field, object] = {SCORE: score}
            for field, column in self._numbers:
                row[field] = values.item(at, column)
            for field, column in self._categories:
                row[field] = category_text(categories.item(at, column))
            for field, column in self._entities:
                row[field] = entities.item(at, column)
            for field in self._ids:
                row[field] = batch.ids.item(at)
            for number, condition in self._conditions:
                if condition.of_row(row):
                    numbers.append(number)
                    break
            else:
                numbers.append(0)
        return numbers

    def match_columns(self, batch: Batch, scores: Floats) -> Indices:
        columns: dict[Field, object] = {SCORE: scores}
        columns |= {field: batch.values[:, at].copy() for field, at in self._numbers}
        columns |= {field: _categories(batch.categories[:, at]) for field, at in self._categories}
        columns |= {field: _texts(batch.entities[:, at].tolist()) for field, at in self._entities}
        columns |= {field: _texts(batch.ids.tolist()) for field in self._ids}
        matches = np.zeros(batch.size, np.int64)
        with np.errstate(all="ignore"):
            for number, condition in reversed(self._conditions):
                np.copyto(matches, number, where=condition.of_columns(columns))
        return matches


def _texts(cells: list[str | None]) -> Texts:
    places = {cell: at for at, cell in enumerate(dict.fromkeys(cells))}
    return Texts(list(places), np.fromiter(map(places.__getitem__, cells), np.int64, len(cells)))


def _categories(column: Objects) -> Texts:
    cells = column.tolist()
    if not set(map(type, cells)) <= {str, type(None)}:  # or true would pass for 1
        return _texts(list(map(category_text, cells)))
    distinct, indices = _texts(cells)
    return Texts(list(map(category_text, distinct)), indices)
