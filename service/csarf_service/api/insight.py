"""The routes that say how the model and the service are doing."""

import dataclasses
from collections.abc import Awaitable, Callable

from fastapi import APIRouter, Depends, HTTPException, Response

from csarf import __version__
from csarf.errors import InputError
from csarf.forest.catalog import name_of
from csarf_service.api import models
from csarf_service.api.backend import Backend
from csarf_service.api.errors import problem
from csarf_service.core.decide import is_warming_up
from csarf_service.worker.report import LearnerStatus

STALE_AFTER_SECONDS = 5  # a worker reports at least once a second, with or without traffic
ON_A_SCORER = problem(404, "This is a scorer.")


def router(backend: Backend) -> APIRouter:
    routes = APIRouter(prefix="/v1", tags=["model"])

    @routes.get(
        "/quality",
        dependencies=[Depends(only_on_learner(backend))],
        responses=ON_A_SCORER,
        response_model_exclude_unset=True,
    )
    async def quality() -> models.QualityByWindow:
        """How good the decisions were, each graded as it was served before its label was known."""
        view = backend.view
        quality = models.QualityByWindow.model_validate(view.quality)
        if view.challenger:
            parts = view.challenger._asdict()
            quality.challenger = models.ChallengerQuality(**parts.pop("windows"), **parts)
        return quality

    @routes.get("/model", responses=problem(503, "This scorer has no model yet."))
    async def model() -> models.ModelSummary:
        """The model that is scoring now."""
        return summary(backend)

    @routes.get("/version")
    async def version() -> models.Release:
        """The release of csarf that this instance runs."""
        return models.Release(version=__version__)

    return routes


def probes(backend: Backend) -> APIRouter:
    routes = APIRouter(tags=["operations"], responses={503: {"model": models.Health}})

    @routes.get("/healthz", summary="Liveness")
    async def liveness(response: Response) -> models.Health:
        """Fails when the work on Kafka has died or hangs. A broker outage doesn't fail it."""
        if backend.worker.is_healthy:
            return models.Health(status="ok")
        response.status_code = 503
        return models.Health(status="the worker has stopped")

    @routes.get("/readyz", summary="Readiness")
    async def readiness(response: Response) -> models.Health:
        """As `/healthz`, and fails too on a scorer that has no model or profiles yet."""
        if backend.worker.report.view:
            return await liveness(response)
        response.status_code = 503
        return models.Health(status="no model yet")

    return routes


def only_on_learner(backend: Backend) -> Callable[[], Awaitable[None]]:
    async def check() -> None:
        if backend.role == "scorer":
            raise HTTPException(404, "This is a scorer. Ask the learner.")

    return check


def only_with_ledger(backend: Backend) -> Callable[[], Awaitable[None]]:
    async def check() -> None:
        if not backend.config.labels:
            raise InputError("Late labels are off, so no transaction is kept. Add [labels].")

    return check


def summary(backend: Backend) -> models.ModelSummary:
    view, job = backend.view, backend.worker.report.status.job
    snapshot, generation = view.model
    return models.ModelSummary(
        name=name_of(snapshot.parameters),
        model_version=sum(snapshot.n_learned),
        model_generation=generation,
        warming_up=is_warming_up(*snapshot.n_learned),
        paused=job.is_paused if isinstance(job, LearnerStatus) else None,
        parameters=dataclasses.asdict(snapshot.parameters),
        features=[str(feature.name) for feature in snapshot.features.all],
        **vars(view.summary),
    )
