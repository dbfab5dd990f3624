"""docs/config.md, from the fields of the config's sections."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from pydantic import BeforeValidator, SecretStr
from pydantic.fields import FieldInfo

from csarf_service.config.sections import Config, Model
from csarf_service.config.values import DAY, Section, parse_duration

_INTRODUCTION = """\
# Config

`csarf init` writes `csarf.toml`. An unknown key is an error, and paths start at the file's folder.
A duration is a number and a unit (`ms`, `s`, `m`, `h`, `d` or `w`), such as `"30d"`. Each key's
default follows it, in parentheses.

**Variables** override the file, and flags override both. `CSARF_HTTP__PORT=9000` sets `port` under
`[http]`. In a variable, a list is `a,b` or JSON.

**Secrets** in a `client` table can come from a file. Write
`"sasl.password" = { file = "/run/secrets/kafka" }`, or set
`CSARF_KAFKA__CLIENT__SASL_PASSWORD_FILE=/run/secrets/kafka`.

**[A reload](rules.md#reloading)** applies changes to rules, `[costs]`, the three lists of keys
under `[http]`, and a model's `threshold`, `objective`, `costs` and `max_alert_rate`. Any other
change needs a restart.
"""
_LARGEST_LIMIT = 1e10  # larger ones only keep sums finite


def page() -> Iterator[str]:
    yield _INTRODUCTION
    for key, field in Config.model_fields.items():
        if section := _section_in(field):
            yield from _section(field.alias or key, field, section)
        else:
            yield f"{_key(Config, key)}\n"


def _section_in(field: FieldInfo) -> type[Section] | None:
    kinds = field.annotation, *get_args(field.annotation)
    return next((kind for kind in kinds if Section in getattr(kind, "__mro__", ())), None)


def _section(name: str, field: FieldInfo, section: type[Section]) -> Iterator[str]:
    is_repeated = get_origin(field.annotation) is tuple
    yield f"## `[[{name}]]`\n" if is_repeated else f"## `[{name}]`\n"
    if field.description:
        yield f"{field.description}\n"
    # Not the keys that it inherits, which are listed with their own section.
    yield from (
        _key(section, key) for key in section.model_fields if key in section.__annotations__
    )
    yield ""


def _key(section: type[Section], key: str) -> str:
    field = section.model_fields[key]
    assert field.description, f"{section.__name__}.{key} needs a description"
    default = "required" if field.is_required() else _default(section, key)
    sentences = [field.description]
    if choices := [f'`"{c}"`' for c in _choices(field.annotation) if isinstance(c, str)]:
        last = f" or {choices.pop()}" if len(choices) > 1 else ""
        sentences.append(f"It takes {', '.join(choices)}{last}.")
    limits = [rule.le for rule in field.metadata if hasattr(rule, "le")]
    sentences += [f"Up to {limit:,.0f}." for limit in limits if limit < _LARGEST_LIMIT]
    return f"- `{key}`{f' ({default})' if default else ''}: {' '.join(sentences)}"


def _default(section: type[Section], key: str) -> str | None:
    field = section.model_fields[key]
    value = field.get_default(call_default_factory=True)
    if value is None and section is Model:
        value = getattr(Model().parameters, key, None)
    if value in (None, (), {}, SecretStr("")):
        return None
    if BeforeValidator(parse_duration) in field.metadata:
        value = f"{value / DAY:g}d"
    if type(value) is int and value >= 10_000:
        return f"{value:,}"
    if type(value) in (int, float):
        return f"{value:g}"
    return f"`{json.dumps(str(value) if isinstance(value, Path) else value)}`"


def _choices(kind: Any) -> Iterator[Any]:
    if get_origin(kind) is Literal:
        yield from get_args(kind)
    else:
        for inner in get_args(kind):
            yield from _choices(inner)
