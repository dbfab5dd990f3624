"""From a rule's SQL to its condition. An error gives the place, and never a value."""

import fnmatch
import math
import re
from collections.abc import Sequence
from typing import Any

from sqlglot import ParseError, Parser, TokenError, Tokenizer, TokenType, exp

from csarf.decisions import conditions as c
from csarf.decisions.fields import LARGEST_EXACT, SCORE, Field, find_field, spelling_of
from csarf.errors import InputError

MAX_LENGTH, MAX_DEPTH = 20_000, 30

Node = Any  # one of sqlglot's

_COMPARISONS = {exp.EQ: "=", exp.NEQ: "<>", exp.LT: "<", exp.LTE: "<=", exp.GT: ">", exp.GTE: ">="}
_OPPOSITES = {"=": "<>", "<>": "=", "<": ">=", "<=": ">", ">": "<=", ">=": "<"}
_ARITHMETIC = {exp.Add: "+", exp.Sub: "-", exp.Mul: "*", exp.Div: "/", exp.Mod: "%"}
_BRACKETS = {TokenType.L_PAREN: 1, TokenType.R_PAREN: -1}
_BEFORE_A_BRACKET = "ABS", "AND", "BETWEEN", "IN", "NOT", "OR"
_ALLOWED = "comparisons, + - * / %, ABS, AND, OR, NOT, IN, BETWEEN, LIKE, ILIKE and IS NULL"
_TOO_DEEP = f"it is nested over {MAX_DEPTH} levels deep"
_SINGLE_QUOTES = "Text goes in single quotes, as in country = 'DE'"


def parse_condition(sql: str, fields: Sequence[Field]) -> c.Predicate:
    if len(sql) > MAX_LENGTH:
        raise InputError(f"when is over {MAX_LENGTH:,} characters long. Put long lists in a file")
    reader = _Reader(sql, fields)
    condition = reader.condition(reader.parse(), is_negated=False, depth=0)
    return c.Predicate(condition, frozenset(reader.used))


class _Reader:
    def __init__(self, sql: str, fields: Sequence[Field]) -> None:
        self._sql, self._fields = sql, fields
        self.used: set[Field] = set()

    def parse(self) -> Node:
        tokenizer = Tokenizer()
        try:
            tokens = tokenizer.tokenize(self._sql)
        except TokenError:
            read = tokenizer.tokens[-1].end + 1 if tokenizer.tokens else 0
            start = len(self._sql) - len(self._sql[read:].lstrip())
            raise self._error(start, "a quote or a comment isn't closed") from None
        if not tokens:
            raise self._error(0, "it is empty")
        self._check_brackets(tokens)
        try:
            trees = Parser().parse_into(exp.Condition, tokens, self._sql)
        except ParseError as error:
            place = [error.errors[0].get(key) for key in ("line", "col")] if error.errors else []
            start = next((t.start for t in tokens if [t.line, t.col] == place), 0)
            raise self._error(
                start, f"this isn't valid SQL here. A rule may have {_ALLOWED}"
            ) from None
        except RecursionError:
            raise self._error(0, _TOO_DEEP) from None
        if len(trees) != 1 or trees[0] is None:
            raise self._error(
                max(self._sql.find(";"), 0), "give one condition, without a semicolon"
            )
        return trees[0]

    def condition(self, node: Node, is_negated: bool, depth: int) -> c.Condition:
        depth = self._deeper(node, depth)
        is_negated ^= bool(node.args.get("negate"))
        match node:
            case exp.Paren() | exp.Not():
                return self.condition(node.this, is_negated ^ isinstance(node, exp.Not), depth)
            case exp.And() | exp.Or():
                parts = tuple(self.condition(p, is_negated, depth) for p in node.flatten(False))
                return (c.AllOf if isinstance(node, exp.And) != is_negated else c.AnyOf)(parts)
            case exp.Boolean():
                return c.AllOf(()) if node.this != is_negated else c.AnyOf(())
            case exp.Is() if isinstance(node.expression, exp.Null):
                operand = self._text_field(node.this) or self._number(node.this, depth)
                return c.IsMissing(operand, is_negated)
            case exp.In():
                return self._among(node, is_negated, depth)
            case exp.Between() if not node.args.get("symmetric"):
                return self._between(node, is_negated, depth)
            case exp.Like() | exp.ILike():
                return self._like(node, "", is_negated)
            case exp.Escape() if isinstance(node.this, exp.Like | exp.ILike):
                if not node.expression.is_string or len(node.expression.this) != 1:
                    raise self._error(
                        node.expression, "ESCAPE takes one character in single quotes"
                    )
                is_negated ^= bool(node.this.args.get("negate"))
                return self._like(node.this, node.expression.this, is_negated)
            case _ if symbol := _COMPARISONS.get(type(node)):
                return self._compare(node, _OPPOSITES[symbol] if is_negated else symbol, depth)
            case exp.Column() | exp.Literal():
                raise self._error(node, "this is a value, so compare it with something")
            case _ if type(node) in _ARITHMETIC:
                raise self._error(node, "this is a number, so compare it with something")
        raise self._error(node, f"this isn't supported. A rule may have {_ALLOWED}")

    def _check_brackets(self, tokens: list[Any]) -> None:
        """Before parsing, whose time doubles with each level of some functions and of arrays."""
        depth = 0
        for before, token in zip([tokens[0], *tokens], tokens, strict=False):
            depth += _BRACKETS.get(token.token_type, 0)
            if depth > MAX_DEPTH:
                raise self._error(token.start, _TOO_DEEP)
            if token.token_type in (TokenType.L_BRACKET, TokenType.L_BRACE):
                raise self._error(token.start, "only round brackets are allowed")
            word = before.text.upper() if token.token_type == TokenType.L_PAREN else ""
            if word.isidentifier() and word not in _BEFORE_A_BRACKET:
                raise self._error(before.start, f"this isn't supported. A rule may have {_ALLOWED}")

    def _compare(self, node: Node, symbol: str, depth: int) -> c.Condition:
        left, right = node.this.unnest(), node.expression.unnest()
        one, other = self._text_field(left), self._text_field(right)
        if symbol in ("=", "<>"):
            if one and other:
                return c.SameText(one, other, symbol == "<>")
            if field := one or other:
                text = self._text(right if one else left, field)
                return c.TextIn(field, frozenset([text]), symbol == "<>")
        return c.compare(symbol, self._number(left, depth), self._number(right, depth))

    def _among(self, node: Node, is_negated: bool, depth: int) -> c.Condition:
        if not node.expressions:
            raise self._error(node, "IN takes values in brackets, as in country IN ('DE', 'FR')")
        if field := self._text_field(node.this):
            texts = frozenset(self._text(item, field) for item in node.expressions)
            return c.TextIn(field, texts, is_negated)
        number, values = self._number(node.this, depth), set()
        for item in node.expressions:
            if not isinstance(constant := self._number(item, depth), c.Constant):
                raise self._error(item, "IN takes plain values. Use OR to compare with fields")
            values.add(constant.value)
        return c.NumberIn(number, frozenset(values), is_negated)

    def _between(self, node: Node, is_negated: bool, depth: int) -> c.Condition:
        value, low, high = (self._number(node.args[key], depth) for key in ("this", "low", "high"))
        if isinstance(low, c.Constant) and isinstance(high, c.Constant) and low.value > high.value:
            raise self._error(node.args["low"], "BETWEEN takes the smaller number first")
        if is_negated:
            return c.AnyOf((c.compare("<", value, low), c.compare(">", value, high)))
        return c.AllOf((c.compare(">=", value, low), c.compare("<=", value, high)))

    def _like(self, node: Node, escape: str, is_negated: bool) -> c.Condition:
        if not (field := self._text_field(node.this)):
            raise self._error(node.this, "LIKE is for a category, an entity or the id")
        if not node.expression.is_string:
            raise self._error(
                node.expression, "LIKE takes a pattern in single quotes, such as '4%'"
            )
        glob, characters = [], iter(node.expression.this)
        for character in characters:
            if character != escape and character in "%_":
                glob.append("*" if character == "%" else "?")
                continue
            plain = next(characters, "") if character == escape else character
            if not plain:
                raise self._error(node.expression, "the pattern ends in its escape character")
            glob.append(f"[{plain}]" if plain in "*?[" else plain)
        # fnmatch's expressions don't backtrack without end, whatever a transaction holds.
        flags = re.IGNORECASE if isinstance(node, exp.ILike) else re.NOFLAG
        pattern = c.Pattern(re.compile(fnmatch.translate("".join(glob)), flags))
        return c.TextIn(field, pattern, is_negated)

    def _number(self, node: Node, depth: int) -> c.Number:
        depth = self._deeper(node, depth)
        match node:
            case exp.Paren():
                return self._number(node.this, depth)
            case exp.Column():
                if (field := self._field(node)).is_text:
                    advice = "It takes =, <>, IN and LIKE"
                    raise self._error(node, f"{field.name} is text, and not a number. {advice}")
                return c.Variable(field)
            case exp.Literal() if node.is_string:
                raise self._error(node, "this is text, where a number is needed")
            case exp.Literal() | exp.Boolean():
                return self._constant(node)
            case exp.Neg():
                if isinstance(number := self._number(node.this, depth), c.Constant):
                    return c.Constant(-number.value)
                return c.Arithmetic("-", c.Constant(0.0), number)
            case exp.Abs():
                return c.Arithmetic("distance", self._number(node.this, depth), c.Constant(0.0))
            case exp.Null():
                raise self._error(node, "nothing equals NULL. Use IS NULL or IS NOT NULL")
            case _ if symbol := _ARITHMETIC.get(type(node)):
                left, right = self._number(node.this, depth), self._number(node.expression, depth)
                if symbol in "/%" and right == c.Constant(0.0):
                    raise self._error(node.expression, "this divides by zero")
                return c.Arithmetic(symbol, left, right)
            case _ if type(node) in _COMPARISONS:
                raise self._error(node, "comparisons can't be chained. Use AND, or BETWEEN")
        raise self._error(node, f"this isn't supported as a number. A rule may have {_ALLOWED}")

    def _constant(self, node: Node) -> c.Constant:
        try:
            value = float(node.this)
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            raise self._error(node, "this isn't a finite number")
        if value >= LARGEST_EXACT and node.this.isdigit():
            advice = "For exact digits, list the field under schema.entities"
            raise self._error(node, f"a numeric field can't hold this many digits. {advice}")
        return c.Constant(value)

    def _text(self, node: Node, field: Field) -> str:
        """A code may go without quotes, since a message's 5411 and "5411" are one value."""
        node = node.unnest()
        if isinstance(node, exp.Null):
            raise self._error(node, "nothing equals NULL. Use IS NULL or IS NOT NULL")
        if isinstance(node, exp.Boolean):
            return str(node.this).lower()
        sign, digits = ("-", node.this) if isinstance(node, exp.Neg) else ("", node)
        if isinstance(digits, exp.Literal) and not digits.is_string and digits.this.isdigit():
            return f"{sign}{digits.this}"
        if not node.is_string:
            if isinstance(node, exp.Column):
                self._field(node)
            raise self._error(node, f"{field.name} is text, and this isn't. {_SINGLE_QUOTES}")
        if (text := spelling_of(field)(node.this)) is None:
            raise self._error(node, "blank text is missing, and never matches. Use IS NULL")
        return text

    def _text_field(self, node: Node) -> Field | None:
        if isinstance(node := node.unnest(), exp.Column) and (field := self._field(node)).is_text:
            return field
        return None

    def _field(self, node: Node) -> Field:
        name = ".".join(part.name for part in node.parts)
        is_quoted = any(part.args.get("quoted") for part in node.parts)
        n_scores = sum(field.name.casefold() == "score" for field in self._fields)
        if name.casefold() == "score" and n_scores > 1 and not is_quoted:
            advice = """Write "score" for the field, or model.score for the model's"""
            raise self._error(node, f"the schema has a field named score too. {advice}")
        try:
            field = find_field(name, self._fields)
        except InputError as error:
            if name.casefold() != "model.score":
                is_value = node.arg_key != "this" and isinstance(node.parent, exp.EQ | exp.In)
                cause = f"{error}. {_SINGLE_QUOTES}" if is_value else str(error)
                if is_quoted:  # it may be a card's number, so it isn't shown
                    cause = f"double quotes name a field, and this is none. {_SINGLE_QUOTES}"
                raise self._error(node, cause) from None
            field = SCORE
        self.used.add(field)
        return field

    def _deeper(self, node: Node, depth: int) -> int:
        if depth > MAX_DEPTH:
            raise self._error(node, _TOO_DEEP)
        return depth + 1

    def _error(self, place: Node | int, cause: str) -> InputError:
        start = place if isinstance(place, int) else _start_of(place)
        line, column = self._sql.count("\n", 0, start) + 1, start - self._sql.rfind("\n", 0, start)
        return InputError(f"when, line {line}, column {column}: {cause}")


def _start_of(node: Node) -> int:
    """Only names and values know their places, so a keyword takes that of what is around it."""
    while node is not None:
        if starts := [part.meta["start"] for part in node.walk() if "start" in part.meta]:
            return int(min(starts))
        node = node.parent
    return 0
