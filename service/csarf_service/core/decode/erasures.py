"""The record that `forget` puts among the labels, so that a replay forgets again."""

import msgspec
from msgspec import Struct

from csarf_service.core.decode.fields import MAX_MESSAGE_BYTES, parse
from csarf_service.core.messages import Erasure, InvalidMessage


class _Message(Struct):
    csarf_forget: Erasure


_START, _DECODER = b'{"csarf_forget":', msgspec.json.Decoder(_Message)


def is_erasure(payload: bytes | None) -> bool:
    return payload is not None and payload.startswith(_START)


def encode_erasure(erasure: Erasure) -> bytes:
    return msgspec.json.encode(_Message(erasure))


def decode_erasure(payload: bytes | None) -> Erasure:
    erasure: Erasure = parse(payload, _DECODER, MAX_MESSAGE_BYTES).csarf_forget
    if max([erasure.digest, *erasure.keys]) >= 2**64:
        raise InvalidMessage("malformed", "The request to forget is damaged.")
    return erasure
