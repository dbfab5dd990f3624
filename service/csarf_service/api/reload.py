"""The route that rereads the config."""

from fastapi import APIRouter
from pydantic import BaseModel, Field

from csarf_service.api.backend import Backend
from csarf_service.api.errors import problem


class ReloadResult(BaseModel):
    rules: int = Field(description="How many are now in force.")
    changed: list[str] = Field(description="The settings that took new values.")
    needs_restart: list[str] = Field(
        description="The settings that differ in the file, and keep their values until a restart."
    )


def router(backend: Backend) -> APIRouter:
    routes = APIRouter(prefix="/v1", tags=["operations"])

    @routes.post(
        "/reload",
        responses=problem(409, "The config or a list has a mistake, so nothing has changed.")
        | problem(503, "It couldn't be done in time, so nothing has changed."),
    )
    async def reload() -> ReloadResult:
        """Reread this instance's rules, lists, keys, threshold, cap and costs, as SIGHUP does."""
        config, changed, needs_restart = await backend.reload()
        return ReloadResult(rules=len(config.rules), changed=changed, needs_restart=needs_restart)

    return routes
