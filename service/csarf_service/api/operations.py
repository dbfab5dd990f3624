"""The routes that operate the learner's model."""

from typing import Annotated

from fastapi import APIRouter, Depends, Header, Query, Response

from csarf_service.api import insight, models
from csarf_service.api.backend import Backend
from csarf_service.api.errors import INVALID, Responses, problem
from csarf_service.state.cache import GENERATION_HEADER, Export
from csarf_service.state.versions import Version
from csarf_service.worker.commands import (
    ExportChallenger,
    ExportModel,
    ListVersions,
    RollBack,
    SetPaused,
)

_SAMPLE = "False leaves out a boosted model's sample, which scoring doesn't need."
_FILE = "application/octet-stream"
_EXPORTED: Responses = {
    200: {"content": {_FILE: {}}},
    304: {"description": "It has this ETag still."},
}

VersionName = Annotated[
    str | None,
    Query(max_length=100, description="As listed. Without it, the last before the current model."),
]


def router(backend: Backend) -> APIRouter:
    routes = APIRouter(
        prefix="/v1/model",
        tags=["model"],
        dependencies=[Depends(insight.only_on_learner(backend))],
        responses=insight.ON_A_SCORER
        | problem(503, "It couldn't be saved, so nothing has changed."),
    )

    @routes.get("/export", response_class=Response, responses=_EXPORTED | INVALID)
    async def export(
        if_none_match: Annotated[str | None, Header(max_length=200)] = None,
        sample: Annotated[bool, Query(description=_SAMPLE)] = True,
    ) -> Response:
        """The model file, which `CSARFClassifier.load` and `model.initial` open."""
        known = if_none_match and if_none_match.removeprefix("W/")
        found: Export = await backend.worker.ask(ExportModel(known, sample))
        headers = {"ETag": found.etag, GENERATION_HEADER: str(found.generation)}
        if not found.model:
            return Response(status_code=304, headers=headers)
        return Response(found.model, headers=headers, media_type=_FILE)

    @routes.get(
        "/export/challenger",
        response_class=Response,
        responses={200: _EXPORTED[200]} | problem(409, "There is no challenger."),
    )
    async def export_challenger() -> Response:
        """The challenger's model file."""
        return Response(await backend.worker.ask(ExportChallenger()), media_type=_FILE)

    @routes.get("/versions")
    async def versions() -> list[models.ModelVersion]:
        """The models that a rollback can go back to, the newest first."""
        kept: list[Version] = await backend.worker.ask(ListVersions())
        return [
            models.ModelVersion(
                version=v.name,
                saved_at=v.saved_at,
                model_version=v.n_learned,
                model_generation=v.generation,
                model_id=v.model_id,
            )
            for v in reversed(kept)
        ]

    @routes.post(
        "/rollback", responses=problem(409, "That version isn't kept, or can't be used.") | INVALID
    )
    async def rollback(version: VersionName = None) -> models.ModelSummary:
        """Replace the model by an earlier one. Quality, offsets and pending transactions stay."""
        await backend.worker.ask(RollBack(version))
        return insight.summary(backend)

    @routes.post("/pause")
    async def pause() -> models.ModelSummary:
        """Stop learning. Labels are still graded, and won't be learned later."""
        await backend.worker.ask(SetPaused(True))
        return insight.summary(backend)

    @routes.post("/resume")
    async def resume() -> models.ModelSummary:
        """Learn again."""
        await backend.worker.ask(SetPaused(False))
        return insight.summary(backend)

    return routes
