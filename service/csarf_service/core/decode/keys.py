"""A transaction's id, from its record's key."""

import re
from typing import Any

import msgspec

from csarf_service.core.decode import connect, forms
from csarf_service.core.decode.values import read_id
from csarf_service.core.messages import InvalidMessage

_NAME = "key"
# Binary keys, and what Connect's StringConverter makes of a struct.
_NOT_AN_ID = re.compile(r"[\x00-\x1f]|^Struct\{")


def read_key(key: bytes | None) -> str:
    """Empty if there is none."""
    if not key or key == b"null":
        return ""
    try:
        return read_id(_NAME, _value_in(key))
    except (InvalidMessage, UnicodeDecodeError, RecursionError):
        detail = (
            "Under schema.id_from_key, the key must be an id as text or JSON, or a JSON object "
            "with the id as its one field. In Kafka Connect, set key.converter to JsonConverter. "
            "A key in a registry's framing needs schema_registry.url."
        )
        raise InvalidMessage("invalid_field", detail, _NAME) from None


def _value_in(key: bytes) -> Any:
    try:
        value = msgspec.json.decode(key) if key[0] in b'"{' else None
    except msgspec.DecodeError:  # such as a GUID in braces
        value = None
    if value is None:
        if _NOT_AN_ID.search(text := key.decode()):
            raise InvalidMessage("malformed", "The key is not plain text.")
        return text
    schema = None
    if type(value) is dict and forms.is_connect_wrapper(value):
        value, schema = value["payload"], value.get("schema")
    if type(value) is dict and len(value) == 1:
        ((field, value),) = value.items()
        schema = connect.field_schemas(schema).get(field)
    return connect.plain_value(_NAME, value, schema if type(schema) is dict else {})
