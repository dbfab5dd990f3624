"""Tables of settings for a client library, where `{ file = ... }` names a secret's file."""

from pathlib import Path
from typing import Any

from csarf_service.config.values import dotted

_OWN_FILE_KEYS = "sasl.oauthbearer.assertion."  # librdkafka's only keys that end in .file


def client_settings(table: dict[str, Any]) -> dict[str, str]:
    """As text under dotted keys, with the secrets read from their files."""
    settings = {}
    for key, value in dotted(table):
        if _names_a_secret_file(key):
            key = key.removesuffix(".file")
            value = _read_secret(key, str(value))
        settings[key] = str(value).lower() if isinstance(value, bool) else str(value)
    return settings


def with_secrets_in(folder: Path, client: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """The table as it was written, but that relative paths of secrets start at `folder`."""
    table = dict(client)
    for key, value in client.items():
        if isinstance(value, dict):
            table[key] = with_secrets_in(folder, value, f"{prefix}{key}.")
        elif isinstance(value, str) and _names_a_secret_file(prefix + key):
            table[key] = folder / Path(value).expanduser()
    return table


def _names_a_secret_file(key: str) -> bool:
    return key.endswith(".file") and not key.startswith(_OWN_FILE_KEYS)


def _read_secret(key: str, path: str) -> str:
    try:
        return Path(path).expanduser().read_text(encoding="utf-8-sig").rstrip("\r\n")
    except (OSError, ValueError) as error:
        cause = error.strerror if isinstance(error, OSError) else "it is not UTF-8 text"
        raise ValueError(f"the file for {key} can't be read: {cause}") from None
