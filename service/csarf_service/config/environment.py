"""The settings that come from variables, such as CSARF_KAFKA__GROUP_ID."""

import os
from typing import Any

from pydantic import Field, create_model

_PREFIX, _DELIMITER = "CSARF_", "__"


def keys_by_variable() -> dict[str, tuple[str, ...]]:
    """Only names with `__` are settings: Kubernetes sets CSARF_PORT and the like."""
    return {
        name: tuple(name.removeprefix(_PREFIX).lower().split(_DELIMITER))
        for name in os.environ
        if name.startswith(_PREFIX) and _DELIMITER in name.removeprefix(_PREFIX)
    }


def read_variables() -> dict[str, Any]:
    """As tables of text. They are validated once they have been merged with the file."""
    if not (names := keys_by_variable()):
        return {}
    from pydantic_settings import BaseSettings, EnvSettingsSource  # only some starts need it

    class AsText(EnvSettingsSource):
        def decode_complex_value(self, field_name: str, field: object, value: Any) -> Any:
            return value  # a password may look like JSON

    # A table for each section that is named, so that a misspelt one is refused and not ignored.
    tables: dict[str, Any] = {
        f"section_{number}": (dict[str, Any], Field(validation_alias=section))
        for number, section in enumerate({keys[0] for keys in names.values()})
    }
    source = AsText(
        create_model("Variables", __base__=BaseSettings, **tables),
        env_prefix=_PREFIX,
        env_prefix_target="alias",
        env_nested_delimiter=_DELIMITER,
        env_nested_max_split=2,
    )
    source.env_vars = {name.lower(): os.environ[name] for name in names}
    return {
        section: {key: _with_dots(value) for key, value in table.items()}
        for section, table in source().items()
    }


def _with_dots(value: str | dict[str, str]) -> str | dict[str, str]:
    """A shell allows no dot in a name, so CLIENT__SASL_PASSWORD stands for `sasl.password`."""
    if isinstance(value, str):
        return value
    return {key.replace("_", "."): text for key, text in value.items()}
