"""The route that says which inputs have moved."""

from fastapi import APIRouter

from csarf_service.api.backend import Backend


def router(backend: Backend) -> APIRouter:
    return APIRouter(prefix="/v1")
