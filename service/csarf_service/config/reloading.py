"""What a running service takes from its config file when it reads it again."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from csarf.errors import InputError
from csarf_service.config.loading import Settings, load_config, validate
from csarf_service.config.sections import Config
from csarf_service.config.values import Section

_RELOADED_SECTIONS = "rules", "costs"
_OF_A_MODEL = "threshold", "objective", "costs", "max_alert_rate"
_RELOADED_KEYS = {
    "model": _OF_A_MODEL,
    "challenger": _OF_A_MODEL,
    "http": ("api_keys", "analyst_keys", "admin_keys"),
}


class ConfigSource(NamedTuple):
    path: Path
    flags: Settings


class Reloaded(NamedTuple):
    config: Config
    changed: list[str]
    needs_restart: list[str]  # keys that differ in the file, and keep their running values


def reload_config(source: ConfigSource, running: Config) -> Reloaded:
    written = load_config(*source)
    if running.http.has_keys and not written.http.has_keys:
        raise InputError(
            f"{source.path} has no keys under [http], so anyone could use the service. A reload "
            "never takes away the last key: that needs a restart."
        )
    settings = dict(running) | {name: getattr(written, name) for name in _RELOADED_SECTIONS}
    for name, keys in _RELOADED_KEYS.items():
        sections = [getattr(config, name) for config in (running, written)]
        # After a swap, one model's threshold must not be given to the other.
        if not all(sections) or len({getattr(section, "id", None) for section in sections}) > 1:
            continue
        old, new = (section.model_dump(exclude_unset=True) for section in sections)
        settings[name] = {key: value for key, value in old.items() if key not in keys}
        settings[name] |= {key: value for key, value in new.items() if key in keys}
    settings["schema"] = settings.pop("fields")
    try:
        config = validate(settings, str(source.path))
    except InputError as error:  # such as a rule on a field that was added with it
        keys_left = [key for key in _differences(running, written) if not _is_reloaded(key)]
        raise InputError(
            f"{error} It depends on a change that needs a restart: {', '.join(keys_left)}."
        ) from None
    return Reloaded(config, [*_differences(running, config)], [*_differences(config, written)])


def _is_reloaded(key: str) -> bool:
    section, _, name = key.partition(".")
    return section in _RELOADED_SECTIONS or name in _RELOADED_KEYS.get(section, ())


def _differences(old: Any, new: Any, prefix: str = "") -> Iterator[str]:
    for key, field in type(old).model_fields.items():
        before, after, name = getattr(old, key), getattr(new, key), prefix + (field.alias or key)
        if isinstance(before, Section) and isinstance(after, Section):
            yield from _differences(before, after, f"{name}.")
        elif before != after:
            yield name
