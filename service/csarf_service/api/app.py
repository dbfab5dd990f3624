"""Putting the routes together."""

from fastapi import FastAPI, Response
from fastapi.responses import PlainTextResponse
from fastapi_offline import FastAPIOffline
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, CollectorRegistry, generate_latest

from csarf import __version__
from csarf_service.api import (
    drift,
    errors,
    forget,
    history,
    insight,
    labels,
    operations,
    profiles,
    reload,
    rules,
    scoring,
    status,
    transactions,
)
from csarf_service.api.backend import Backend
from csarf_service.api.bodies import BodyReader
from csarf_service.api.metrics import ServiceCollector
from csarf_service.api.origins import RefuseOtherSites
from csarf_service.api.shortcut import ScoreShortcut
from csarf_service.api.timing import TimeRequests


def build_app(backend: Backend) -> FastAPI:
    app = FastAPIOffline(  # it serves the files of /docs itself
        title="csarf",
        summary="Scores transactions for fraud, and keeps learning from their labels.",
        version=__version__,
        redoc_url=None,
        static_url="/swagger-ui",
        exception_handlers=errors.HANDLERS,
    )
    app.state.bodies = BodyReader()
    registry = CollectorRegistry()
    registry.register(ServiceCollector(backend))
    app.add_middleware(ScoreShortcut, backend=backend)  # the first added is the last to run
    if not backend.config.http.has_keys:
        app.add_middleware(RefuseOtherSites, http=backend.config.http)
    app.add_middleware(TimeRequests, registry=registry)
    access = backend.access
    app.include_router(scoring.router(backend), **access.for_users)
    app.include_router(insight.router(backend), **access.for_users)
    app.include_router(history.router(backend), **access.for_users)
    app.include_router(rules.router(backend), **access.for_users)
    app.include_router(drift.router(backend), **access.for_users)
    app.include_router(labels.router(backend), **access.for_analysts)
    app.include_router(transactions.router(backend), **access.for_analysts)
    app.include_router(forget.router(backend), **access.for_admins)
    app.include_router(reload.router(backend), **access.for_admins)
    app.include_router(operations.router(backend), **access.for_admins)
    app.include_router(profiles.router(backend), **access.for_admins)
    app.include_router(insight.probes(backend))
    app.include_router(status.router(backend))

    @app.get("/metrics", tags=["operations"], response_class=PlainTextResponse)
    async def metrics() -> Response:
        """Gauges and counters for Prometheus. An undefined gauge is NaN."""
        return Response(generate_latest(registry), media_type=CONTENT_TYPE_PLAIN_0_0_4)

    return app
