"""The route that shows quality, the alert rate and events over time."""

from datetime import UTC, datetime, timedelta
from typing import Annotated

from fastapi import APIRouter, Depends, Query, Response
from pydantic import BaseModel, Field

from csarf_service.api import insight
from csarf_service.api.backend import Backend
from csarf_service.api.bodies import json_reply
from csarf_service.api.errors import INVALID
from csarf_service.api.sampler import Sampler
from csarf_service.state.history import Event, Point

_Seconds = Annotated[
    int | None, Query(ge=1, le=10**9, description="How far to go back. Without it, all the way.")
]


class QualityHistory(BaseModel):
    points: list[Point] = Field(description="Oldest first. Older ones cover more time.")
    events: list[Event] = Field(description="Oldest first.")


def router(backend: Backend) -> APIRouter:
    sampler = Sampler(backend)
    routes = APIRouter(
        prefix="/v1",
        tags=["model"],
        dependencies=[Depends(insight.only_on_learner(backend))],
        responses=insight.ON_A_SCORER | INVALID,
        lifespan=None if backend.role == "scorer" else lambda _: sampler.running(),
    )

    @routes.get("/quality/history", response_model=QualityHistory)
    async def history(seconds: _Seconds = None) -> Response:
        """Quality, the alert rate and events over time, by this machine's clock."""
        points, events = sampler.history.points(), sampler.history.events()
        if seconds:
            since = datetime.now(UTC) - timedelta(seconds=seconds)
            points = [point for point in points if point.time >= since]
            events = [event for event in events if event.time >= since]
        return json_reply({"points": points, "events": events})

    return routes
