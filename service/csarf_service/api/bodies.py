"""Reading request bodies within their limits."""

import asyncio
from collections.abc import Callable, Sequence
from typing import Any

import msgspec
from fastapi import HTTPException, Request, Response

from csarf_service.core.batch import Batch
from csarf_service.core.decode.columns import Decoded
from csarf_service.core.decode.fields import parse
from csarf_service.core.messages import InvalidMessage

MAX_BATCH = 10_000
MAX_BATCH_BYTES = 16_000_000
MAX_BYTES_AT_ONCE = 256_000_000
_ALWAYS_READ_BYTES = 64_000  # large bodies don't crowd out single transactions
_ITEMS_BETWEEN_PAUSES = 200  # a long list lets other requests in between

# A struct read from an array skips the items that it has no field for. One field more than the
# limit therefore finds a list too long without building it.
_List = msgspec.defstruct(
    "List", [(f"item_{n}", msgspec.Raw, None) for n in range(MAX_BATCH + 1)], array_like=True
)
_LIST = msgspec.json.Decoder(_List)


def described_body(schema: dict[str, Any]) -> dict[str, Any]:
    return {"requestBody": {"required": True, "content": {"application/json": {"schema": schema}}}}


class BodyReader:
    """The bodies that one app is reading."""

    def __init__(self) -> None:
        self._n_bytes = 0

    async def read(self, request: Request, max_bytes: int) -> bytes:
        """Stops at the limit, whether or not the length was declared."""
        _check_size(int(request.headers.get("content-length", 0)), max_bytes)
        chunk, has_more = await _receive(request)
        _check_size(len(chunk), max_bytes)
        return await self._read_rest(request, chunk, max_bytes) if has_more else chunk

    async def _read_rest(self, request: Request, first: bytes, max_bytes: int) -> bytes:
        body, has_more = bytearray(first), True
        self._n_bytes += len(first)
        try:
            while has_more:
                if self._n_bytes > MAX_BYTES_AT_ONCE and len(body) > _ALWAYS_READ_BYTES:
                    raise HTTPException(503, "Too many large bodies are arriving. Try again.")
                chunk, has_more = await _receive(request)
                body += chunk
                self._n_bytes += len(chunk)
                _check_size(len(body), max_bytes)
        finally:
            self._n_bytes -= len(body)
        return bytes(body)


async def _receive(request: Request) -> tuple[bytes, bool]:
    message = await request.receive()
    if message["type"] == "http.disconnect":
        raise InvalidMessage("malformed", "The body was cut off.")
    return bytes(message.get("body", b"")), message.get("more_body", False)


def _check_size(n_bytes: int, max_bytes: int) -> None:
    if n_bytes > max_bytes:
        raise InvalidMessage("too_large", f"The body is over the limit of {max_bytes:,} bytes.")


async def read_list(request: Request, decode: Callable[[Sequence[bytes]], Decoded]) -> Batch:
    """Decode the items of a JSON array. A refusal says which item it is about."""
    body = await request.app.state.bodies.read(request, MAX_BATCH_BYTES)
    listed = msgspec.structs.astuple(parse(body, _LIST, MAX_BATCH_BYTES))
    items = [bytes(item) for item in listed if item is not None]
    if len(items) > MAX_BATCH:
        raise InvalidMessage("too_large", f"The list is over the limit of {MAX_BATCH:,} items.")
    batches = []
    for start in range(0, max(len(items), 1), _ITEMS_BETWEEN_PAUSES):
        if start:
            await asyncio.sleep(0)
        batch, errors = decode(items[start : start + _ITEMS_BETWEEN_PAUSES])
        if errors:
            error = errors[first := min(errors)]
            raise InvalidMessage(error.fault, error.detail, start + first, *error.path)
        batches.append(batch)
    return Batch.concatenate(batches)


def described_list(schema: dict[str, Any]) -> dict[str, Any]:
    return described_body({"type": "array", "items": schema, "maxItems": MAX_BATCH})


def json_reply(content: object, status_code: int = 200) -> Response:
    return Response(msgspec.json.encode(content), status_code, media_type="application/json")
