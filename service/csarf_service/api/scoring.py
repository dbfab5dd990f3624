"""The routes that score."""

from fastapi import APIRouter, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import TypeAdapter, ValidationError

from csarf_service.api import models
from csarf_service.api.backend import Backend
from csarf_service.api.bodies import described_body, described_list, read_list
from csarf_service.api.errors import REFUSALS, problem
from csarf_service.core.decode.fields import MAX_MESSAGE_BYTES

# Described and read by hand, since FastAPI's handling of a parameter takes longer than a score.
_RECORD = {
    "name": "record",
    "in": "query",
    "required": False,
    "description": "`false` scores without leaving a trace.",
    "schema": {"type": "boolean", "default": True},
}
_BOOLEAN = TypeAdapter(bool)


def router(backend: Backend) -> APIRouter:
    responses = REFUSALS | problem(
        503, "This scorer has no model yet, too much is arriving, or the spool is full."
    )
    routes = APIRouter(prefix="/v1", tags=["scoring"], responses=responses)
    body, flags = models.transaction_schema(backend.config.fields), {"parameters": [_RECORD]}

    @routes.post("/score", response_model=models.Score, openapi_extra=described_body(body) | flags)
    async def score(request: Request) -> Response:
        """Score one transaction with the latest model. It is not learned, so a label is refused."""
        return Response(await score_request(backend, request), media_type="application/json")

    @routes.post(
        "/score/batch",
        response_model=list[models.Score],
        openapi_extra=described_list(body) | flags,
    )
    async def score_batch(request: Request) -> Response:
        """Score a list of transactions with one model. If any is refused, none is scored."""
        scores = backend.score(await read_list(request, backend.decode), _records(request))
        return Response(b"[%b]" % b",".join(scores), media_type="application/json")

    return routes


async def score_request(backend: Backend, request: Request) -> bytes:
    body = await request.app.state.bodies.read(request, MAX_MESSAGE_BYTES)
    return await backend.score_one(body, _records(request))


def _records(request: Request) -> bool:
    if not request.scope["query_string"]:
        return True
    try:
        return _BOOLEAN.validate_python(request.query_params.get("record", True))
    except ValidationError as error:
        faults = [{**fault, "loc": ("query", "record")} for fault in error.errors()]
        raise RequestValidationError(faults) from None
