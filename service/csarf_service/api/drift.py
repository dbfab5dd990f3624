"""The route that says which inputs have moved."""

from fastapi import APIRouter, Depends

from csarf.quality.drift.report import DriftReport
from csarf_service.api.backend import Backend
from csarf_service.api.insight import ON_A_SCORER, only_on_learner


def router(backend: Backend) -> APIRouter:
    routes = APIRouter(prefix="/v1", tags=["model"])

    @routes.get("/drift", dependencies=[Depends(only_on_learner(backend))], responses=ON_A_SCORER)
    async def drift() -> DriftReport:
        """Whether the features and the score still look as they did. It needs no labels."""
        report = backend.view.drift
        assert report
        return report

    return routes
