"""From a message's bytes to its fields, within the limits that Kafka and REST share."""

import re
from collections.abc import Iterable
from typing import Any

import msgspec

from csarf_service.core.decode import forms
from csarf_service.core.decode.signatures import binary_refusal
from csarf_service.core.messages import InvalidMessage

MAX_MESSAGE_BYTES = 1_000_000
MAX_DEPTH = 32
MAX_FIELDS = 20_000  # list items count too
MAX_STRING = 65_536

_BYTE_ORDER_MARK = b"\xef\xbb\xbf"
_QUOTED_VALUE = re.compile(r"^Invalid (enum )?value .*(?= - at `)", re.DOTALL)
_LIST_START = re.compile(rb"(\xef\xbb\xbf)?\s*\[\s*[{\]]")
_OBJECT, _VALUE = msgspec.json.Decoder(dict[str, Any]), msgspec.json.Decoder()


def parse(payload: bytes | None, decoder: msgspec.json.Decoder[Any], max_bytes: int) -> Any:
    if not payload:
        raise InvalidMessage("empty", "The message is empty.")
    if len(payload) > max_bytes:
        raise too_large(max_bytes)
    try:
        return decoder.decode(payload.removeprefix(_BYTE_ORDER_MARK))
    except RecursionError:
        raise too_deep() from None
    except UnicodeDecodeError:
        detail = "The message is not UTF-8 text."
    except msgspec.DecodeError as error:
        detail = f"{_QUOTED_VALUE.sub('Invalid value', str(error))}."
    raise binary_refusal(payload) or InvalidMessage("malformed", detail)


def parse_value(payload: bytes) -> Any:
    return parse(payload, _VALUE, MAX_MESSAGE_BYTES)


def parse_object(payload: forms.Payload) -> dict[str, Any]:
    if isinstance(payload, dict):
        return payload
    try:
        message: dict[str, Any] = parse(payload, _OBJECT, MAX_MESSAGE_BYTES)
    except InvalidMessage as error:
        if error.fault == "malformed" and payload and _LIST_START.match(payload):
            detail = (
                "The message is a JSON list. Send each transaction as a message of its own, or "
                "the list to /v1/score/batch."
            )
            raise InvalidMessage("malformed", detail) from None
        raise
    return message


class Wanted:
    """Field names, which may be dotted paths into nested objects."""

    def __init__(self, names: Iterable[str]) -> None:
        self.names = frozenset(names)
        self.by_folded: dict[str, list[str]] = {}
        for name in sorted(self.names):
            self.by_folded.setdefault(name.casefold(), []).append(name)
        self.parents = {n[:at] for n in self.by_folded for at, c in enumerate(n) if c == "."}
        self.top_level = {name.partition(".")[0] for name in self.by_folded}


def read_fields(message: dict[str, Any], wanted: Wanted) -> tuple[dict[str, Any], int]:
    """The wanted fields, in any letter case, and the number of others."""
    if not message.keys().isdisjoint(forms.MARKER_KEYS):
        forms.require_plain(message, wanted.top_level)
    if message.keys() <= wanted.names:
        return message, 0

    found: dict[str, Any] = {}
    respelt: list[tuple[str, Any]] = []
    n_unknown = n_fields = 0
    # Paths that can lead to no wanted field are None, so that long keys are never joined.
    waiting: list[tuple[str | None, Any, int]] = [("", message, 1)]
    while waiting:
        path, container, depth = waiting.pop()
        if depth > MAX_DEPTH:
            raise too_deep()
        if (n_fields := n_fields + len(container)) > MAX_FIELDS:
            raise too_many_fields()
        for key, value in container.items() if type(container) is dict else enumerate(container):
            name = None if path is None else f"{path}{key}"
            if name in wanted.names:
                _put(found, name, value)
                continue
            folded = name and name.casefold()
            if folded in wanted.by_folded:
                respelt.append((folded, value))
                continue
            n_unknown += name is not None and folded not in wanted.parents
            if type(value) in (dict, list):
                leads_on = type(value) is dict and folded in wanted.parents
                waiting.append((f"{name}." if leads_on else None, value, depth + 1))
            elif type(value) is str and len(value) > MAX_STRING:
                raise InvalidMessage("too_large", f"A string is over {MAX_STRING:,} characters.")

    exact = set(found)  # the schema's own spelling wins
    for folded, value in respelt:
        names = [name for name in wanted.by_folded[folded] if name not in exact]
        if len(names) > 1:
            detail = f"A field could be {names[0]!r} or {names[1]!r}. Spell it as the schema does."
            raise InvalidMessage("invalid_field", detail, names[0])
        if names:
            _put(found, names[0], value)
        n_unknown += not names
    return found, n_unknown


def _put(found: dict[str, Any], name: str, value: Any) -> None:
    if name in found:
        raise InvalidMessage("invalid_field", f"The field {name!r} is given twice.", name)
    found[name] = value


def too_large(max_bytes: int) -> InvalidMessage:
    return InvalidMessage("too_large", f"The message is over the limit of {max_bytes:,} bytes.")


def too_many_fields() -> InvalidMessage:
    return InvalidMessage("too_large", f"The message has over {MAX_FIELDS:,} fields.")


def too_deep() -> InvalidMessage:
    return InvalidMessage("too_large", f"The message is nested over {MAX_DEPTH} levels deep.")
