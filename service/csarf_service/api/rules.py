"""The route that shows how each rule has done."""

from fastapi import APIRouter

from csarf_service.api.backend import Backend


def router(backend: Backend) -> APIRouter:
    return APIRouter(prefix="/v1")
