"""Answering `POST /v1/score` before FastAPI's dispatch, which costs more than a score."""

from types import SimpleNamespace

from fastapi import Request
from starlette.types import ASGIApp, Receive, Scope, Send

from csarf_service.api import errors
from csarf_service.api.backend import Backend
from csarf_service.api.scoring import score_request

_PATH = "/v1/score"
_ROUTE = SimpleNamespace(path_format=_PATH)
_JSON = (b"content-type", b"application/json")


class ScoreShortcut:
    """Does what the route in `scoring` does, which is still there to document it."""

    def __init__(self, app: ASGIApp, backend: Backend) -> None:
        self._app, self._backend = app, backend

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["path"] != _PATH or scope["method"] != "POST":
            return await self._app(scope, receive, send)
        scope["route"] = _ROUTE  # as FastAPI's routes do, for the metrics
        request = Request(scope, receive)
        try:
            await self._backend.access.require_user(request)
            score = await score_request(self._backend, request)
        except Exception as error:
            refusal = await errors.reply_to(request, error)
            return await refusal(scope, receive, send)
        headers = [(b"content-length", b"%d" % len(score)), _JSON]
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        return await send({"type": "http.response.body", "body": score})
