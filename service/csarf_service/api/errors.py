"""The replies to requests that fail. They name fields, and never their values."""

from typing import Any

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError

from csarf.errors import InputError
from csarf_service.api import models
from csarf_service.api.bodies import json_reply
from csarf_service.core.messages import InvalidMessage
from csarf_service.waiting import WaitReason, WorkerFailed

Responses = dict[int | str, dict[str, Any]]

INVALID: Responses = {422: {"model": models.Refused, "description": "The request can't be used."}}
REFUSALS = {
    413: {"model": models.Refused, "description": "The body is past a size limit."}
} | INVALID


def problem(status: int, description: str) -> Responses:
    return {status: {"model": models.Problem, "description": description}}


async def reply_to(request: Request, error: Exception) -> Response:
    """What the app's handler makes of an error. One without a handler is raised again."""
    for kind in type(error).__mro__:
        if handler := request.app.exception_handlers.get(kind):
            reply: Response = await handler(request, error)
            error.__traceback__ = None  # or a cycle keeps the body until the next collection
            return reply
    raise error


async def _refused(request: Request, refusal: InvalidMessage) -> Response:
    fault = {"type": refusal.fault, "loc": ["body", *refusal.path], "msg": refusal.detail}
    return json_reply({"detail": [fault]}, 413 if refusal.fault == "too_large" else 422)


async def _invalid(request: Request, error: RequestValidationError) -> Response:
    faults = [{key: fault[key] for key in ("type", "loc", "msg")} for fault in error.errors()]
    return json_reply({"detail": faults}, 422)


async def _not_done(request: Request, error: InputError | WaitReason | WorkerFailed) -> Response:
    return json_reply({"detail": error.args[-1]}, 409 if isinstance(error, InputError) else 503)


HANDLERS: dict[Any, Any] = {
    InvalidMessage: _refused,
    RequestValidationError: _invalid,
    InputError: _not_done,
    WaitReason: _not_done,
    WorkerFailed: _not_done,
}
