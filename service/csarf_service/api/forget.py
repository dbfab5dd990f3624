"""The route that erases transactions and entities."""

import asyncio
import contextlib
import time
import uuid
from collections.abc import AsyncIterator
from typing import Any

import msgspec
from fastapi import APIRouter, Depends, Request, Response
from msgspec import Struct
from pydantic import BaseModel, Field

from csarf.profiles.digests import Digester
from csarf.profiles.names import JOIN
from csarf_service.api import insight
from csarf_service.api.backend import Backend
from csarf_service.api.bodies import MAX_BATCH, MAX_BATCH_BYTES, described_body, json_reply
from csarf_service.api.errors import REFUSALS, problem
from csarf_service.core.batch import keys_of
from csarf_service.core.decode.erasures import encode_erasure
from csarf_service.core.decode.fields import parse
from csarf_service.core.decode.values import invalid, read_entity, read_id
from csarf_service.core.messages import Erasure
from csarf_service.waiting import WorkerFailed
from csarf_service.worker.commands import EmptySpool, FindErasure

PATIENCE_SECONDS = 60
_SPOOL_FILE_SECONDS = 10
_PENDING = "It is logged, and will be done when the learner gets to it. Ask again to be sure."
_BODY = {
    "type": "object",
    "description": "Either `ids`, or `entity` and `value`.",
    "properties": {
        "ids": {"type": "array", "items": {"type": ["string", "integer"]}, "maxItems": MAX_BATCH},
        "entity": {"type": "string", "description": "One of `schema.entities`."},
        "value": {"description": "For a joined entity, a list with a value for each field."},
    },
    "additionalProperties": False,
    "examples": [{"ids": ["t1"]}],
}


class _Request(Struct, forbid_unknown_fields=True):
    ids: list[Any] | None = None
    entity: str | None = None
    value: Any = None


_DECODER = msgspec.json.Decoder(_Request)


class Forgotten(BaseModel):
    transactions: int = Field(description="Those that the ledger had.")
    profiles: int


def router(backend: Backend) -> APIRouter:
    @contextlib.asynccontextmanager
    async def lifespan(_: object) -> AsyncIterator[None]:
        turning = asyncio.create_task(_turn_the_spool(backend))
        yield
        turning.cancel()

    routes = APIRouter(
        prefix="/v1",
        tags=["labels"],
        dependencies=[
            Depends(insight.only_on_learner(backend)),
            Depends(insight.only_with_ledger(backend)),
        ],
        responses=REFUSALS
        | insight.ON_A_SCORER
        | problem(202, "It is logged, and not done yet.")
        | problem(409, "Late labels are off.")
        | problem(503, "Kafka didn't take it. Try again."),
        lifespan=lifespan,
    )

    @routes.post("/forget", response_model=Forgotten, openapi_extra=described_body(_BODY))
    async def forget(request: Request) -> Response:
        """Erase these ids, or an entity's transactions and profiles, from the state folder."""
        assert backend.label_publisher
        body = await request.app.state.bodies.read(request, MAX_BATCH_BYTES)
        erasure = _erasure(backend, parse(body, _DECODER, MAX_BATCH_BYTES))
        # First, so that the erasure comes after all that this process has scored.
        backend.spool.end_file()
        await backend.worker.ask(EmptySpool())
        await backend.label_publisher.deliver([(erasure.request, encode_erasure(erasure))])
        deadline = time.monotonic() + PATIENCE_SECONDS
        with contextlib.suppress(WorkerFailed):
            while time.monotonic() < deadline:
                if forgotten := await backend.worker.ask(FindErasure(erasure.request)):
                    return json_reply(forgotten._asdict())
                await asyncio.sleep(0.05)
        return json_reply({"detail": _PENDING}, 202)

    return routes


async def _turn_the_spool(backend: Backend) -> None:
    """Only a file that has ended is deleted. A quiet scorer would keep what was forgotten."""
    while True:
        await asyncio.sleep(_SPOOL_FILE_SECONDS)
        if not backend.spool.has_backlog:  # or an outage would make thousands of files
            backend.spool.end_file()


def _erasure(backend: Backend, asked: _Request) -> Erasure:
    request, group = uuid.uuid4().hex, backend.config.kafka.group_id
    if asked.entity is None and asked.value is None:
        ids = [read_id("ids", id_) for id_ in (asked.ids or [])[: MAX_BATCH + 1]]
        if not (0 < len(ids) <= MAX_BATCH and all(ids)):
            raise invalid("ids", f"a list of 1 to {MAX_BATCH:,} ids, unless `entity` is given")
        return Erasure(request, group, keys=keys_of(ids).tolist())
    entities, replica = backend.config.fields.entities, backend.worker.replica
    if asked.ids is not None:
        raise invalid("ids", "left out where `entity` is given")
    entity = next((e for e in entities if e.casefold() == str(asked.entity).casefold()), None)
    if not (entity and replica):
        raise invalid("entity", f"one of schema.entities ({', '.join(entities) or 'it has none'})")
    values = asked.value if type(asked.value) is list else [asked.value]
    n_fields = len(entity.split(JOIN))
    texts = [read_entity("value", value) for value in values[: n_fields + 1]]
    if len(texts) != n_fields or not all(texts):
        raise invalid("value", f"a list of {n_fields} values" if n_fields > 1 else "one value")
    digests = Digester([entity], replica.profiles.secret).digests([[text] for text in texts])
    return Erasure(request, group, entity=entity, digest=digests.item())
