"""Reading the settings, and saying what is wrong with them without showing their values."""

import difflib
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, get_args

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from csarf.errors import InputError
from csarf_service.config.client_settings import with_secrets_in
from csarf_service.config.environment import keys_by_variable, read_variables
from csarf_service.config.rules import MAX_NAME_LENGTH
from csarf_service.config.sections import Config
from csarf_service.config.values import Section

Settings = Mapping[str, Any]


def load_config(path: Path, flags: Settings | None = None) -> Config:
    """Paths in the file start at the file's folder, so the state is found from anywhere."""
    try:
        written = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except FileNotFoundError:
        raise InputError(
            f"{path} doesn't exist. Write one with `csarf init`, or name one with --config."
        ) from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from None
    written = _merge({"state": {"directory": "state"}}, written)
    for section, key in [("state", "directory"), ("model", "initial"), ("challenger", "initial")]:
        if isinstance(table := written.get(section), dict) and isinstance(table.get(key), str):
            table[key] = path.parent.absolute() / Path(table[key]).expanduser()
    for rule in rules if isinstance(rules := written.get("rules"), list) else ():
        if isinstance(rule, dict) and isinstance(rule.get("in_file"), str):
            rule["in_file"] = path.parent.absolute() / Path(rule["in_file"]).expanduser()
    for table in (written.get("kafka"), written.get("schema_registry")):
        if isinstance(table, dict) and isinstance(table.get("client"), dict):
            table["client"] = with_secrets_in(path.parent.absolute(), table["client"])
    return build_config(written, flags, origin=str(path))


def build_config(
    written: Settings, flags: Settings | None = None, origin: str = "Config"
) -> Config:
    settings = _merge(written, read_variables())
    try:
        return Config.model_validate(_merge(settings, flags or {}))
    except ValidationError as error:
        fault = _first_fault(error)
        where, variables = fault["loc"], keys_by_variable()
        origin = next((name for name, keys in variables.items() if keys[:2] == where[:2]), origin)
        if len(where) == 1 and where[0] not in written:
            origin = next((name for name, keys in variables.items() if keys[:1] == where), origin)
        raise InputError(f"{origin}: {_describe(fault, settings)}.") from None


def validate(settings: Settings, origin: str) -> Config:
    """As they are, without the environment."""
    try:
        return Config.model_validate(settings)
    except ValidationError as error:
        raise InputError(f"{origin}: {_describe(_first_fault(error), settings)}.") from None


def _first_fault(error: ValidationError) -> ErrorDetails:
    """A misspelt key explains the one that is missing."""
    return min(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")


def _merge(base: Settings, overrides: Settings) -> dict[str, Any]:
    merged = dict(base)
    for key, value in overrides.items():
        if isinstance(value, Mapping) and isinstance(merged.get(key), Mapping):
            value = _merge(merged[key], value)
        if value is not None:
            merged[key] = value
    return merged


def _describe(fault: ErrorDetails, settings: Settings) -> str:
    match fault["loc"]:
        case ("rules",):
            return "rules: start each rule with [[rules]], in double brackets"
        case ("rules", int(at), *keys):
            rule = settings["rules"][at]
            name = rule.get("name") if isinstance(rule, Mapping) else None
            title = repr(name[:MAX_NAME_LENGTH]) if name and isinstance(name, str) else at + 1
            return f"rule {title}: {_cause(fault, list(map(str, keys)), 'rules')}"
    where = [str(key) for key in fault["loc"][:2]]
    return _cause(fault, where, where[0] if len(where) > 1 else None)


def _cause(fault: ErrorDetails, keys: list[str], section: str | None) -> str:
    name = ".".join(keys)
    if fault["type"] == "extra_forbidden":
        known = _keys_of(section)
        close = difflib.get_close_matches(keys[-1].lower(), known, n=1)
        advice = f"did you mean {close[0]}" if close else f"the keys here are {', '.join(known)}"
        return f"{name} is not a setting ({advice})"
    if fault["type"] == "missing":
        return f"{name} is required"
    cause = fault["msg"].removeprefix("Value error, ").rstrip(".")
    return f"{name}: {cause}" if name else cause


def _keys_of(section: str | None) -> list[str]:
    sections = {field.alias or key: field.annotation for key, field in Config.model_fields.items()}
    if section is None:
        return list(sections)
    kinds: Any = get_args(sections[section]) or [sections[section]]
    tables = [kind for kind in kinds if isinstance(kind, type) and issubclass(kind, Section)]
    return [key for table in tables for key in table.model_fields]
