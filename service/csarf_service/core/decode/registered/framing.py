"""Confluent's framing: a zero byte, a schema's id in four bytes, and then the message."""

from collections.abc import Iterable

HEADER_BYTES = 5


def schema_id(payload: bytes | None) -> int | None:
    """None if it isn't framed. An id is a positive 32-bit number, so its top bit is clear."""
    if payload and payload[0] == 0 and len(payload) >= HEADER_BYTES and payload[1] < 0x80:
        return int.from_bytes(payload[1:HEADER_BYTES])
    return None


def schema_ids(payloads: Iterable[bytes | None]) -> set[int]:
    headers = {payload[:HEADER_BYTES] for payload in payloads if payload and not payload[0]}
    return {id_ for header in headers if (id_ := schema_id(header)) is not None}
