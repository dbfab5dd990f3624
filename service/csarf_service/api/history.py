"""The route that shows quality, the alert rate and events over time."""

from fastapi import APIRouter

from csarf_service.api.backend import Backend


def router(backend: Backend) -> APIRouter:
    return APIRouter(prefix="/v1")
