"""Naming the binary form of a message that isn't JSON, so that its dead letter says what to do."""

import re

from csarf_service.core.messages import InvalidMessage

_USE_CONFLUENT = "Send it in Confluent's framing, and set schema_registry.url."
_FORMS = {
    rb"\x00[\x00-\x7f]...": (
        "starts with a zero byte, as Schema Registry's framing does. To read these from Kafka, "
        "set schema_registry.url."
    ),
    rb"Obj\x01": f"is an Avro container file. {_USE_CONFLUENT}",
    rb"\xc3\x01.{8}": f"is in Avro's single-object encoding. {_USE_CONFLUENT}",
    rb"\x03[\x00\x05].{16}": f"seems to be in AWS Glue's framing. {_USE_CONFLUENT}",
    rb"\x1f\x8b\x08|\x28\xb5\x2f\xfd": "is compressed. Leave that to Kafka's compression.type.",
}
_JSON_START = re.compile(rb'(\xef\xbb\xbf)?\s*(\{\s*"|\[)')
_CONTROL = re.compile(rb"[\x00-\x08\x0e-\x1f]")
_BARE = (
    "The message is not JSON in UTF-8. If it is Avro or Protobuf, it needs its schema's id as a "
    "prefix, and schema_registry.url. An id in a header (__value_schema_id) is not read."
)


def binary_refusal(payload: bytes) -> InvalidMessage | None:
    """None for text, or for what set out to be JSON."""
    for signature, cause in _FORMS.items():
        if re.match(signature, payload, re.DOTALL):
            return InvalidMessage("wrong_format", f"The message {cause}")
    is_binary = _CONTROL.search(payload) or "\ufffd" in payload.decode(errors="replace")
    is_bare = is_binary and not _JSON_START.match(payload)
    return InvalidMessage("malformed", _BARE) if is_bare else None
