"""The route that takes late labels."""

import time
from collections.abc import Sequence

from fastapi import APIRouter, Request

from csarf.errors import InputError
from csarf_service.api import models
from csarf_service.api.backend import Backend
from csarf_service.api.bodies import described_list, read_list
from csarf_service.api.errors import REFUSALS, problem
from csarf_service.config.sections import ANALYST
from csarf_service.core.decode.columns import Decoded


def router(backend: Backend) -> APIRouter:
    responses = (
        REFUSALS
        | problem(409, "Late labels are off.")
        | problem(503, "Kafka didn't take them all, or too much is arriving.")
    )
    routes = APIRouter(prefix="/v1", tags=["labels"], responses=responses)
    body, decoder = models.label_schema(backend.config), backend.pipeline.decoder

    def decode(items: Sequence[bytes]) -> Decoded:
        return decoder.labels(items, [time.time()] * len(items))

    @routes.post("/labels", status_code=202, openapi_extra=described_list(body))
    async def labels(request: Request) -> models.Accepted:
        """Label earlier transactions by id. If any is refused, none is sent. Retries are safe."""
        if not backend.label_publisher:
            raise InputError("Late labels are off. Add a [labels] section to the config.")
        batch, sources = await read_list(request, decode), backend.config.label_sources
        n_higher = sources.index(ANALYST) if ANALYST in sources else 0
        if any(0 < source <= n_higher for source in batch.sources.tolist()):
            await backend.access.require_admin(request, f"A source that outranks {ANALYST!r}")
        messages = decoder.label_messages(batch)
        await backend.label_publisher.deliver(messages)
        return models.Accepted(accepted=len(messages))

    return routes
