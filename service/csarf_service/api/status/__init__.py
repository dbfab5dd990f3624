"""The status page: static files whose scripts call the public routes."""

from pathlib import Path

from fastapi import APIRouter, HTTPException, Response

from csarf_service.api.backend import Backend
from csarf_service.api.bodies import json_reply
from csarf_service.api.status.service import describe_service

_FOLDER = Path(__file__).parent / "static"

# Not left to `mimetypes`: it varies by machine, and a browser won't run a mistyped module.
_MEDIA_TYPES = {".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}

_POLICY = (
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "img-src 'self'",
    "connect-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    "require-trusted-types-for 'script'",  # the browser refuses to parse any string as HTML
    "trusted-types 'none'",
)
_HEADERS = {
    "Content-Security-Policy": "; ".join(_POLICY),
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",  # an upgrade must not mix old modules with new ones
}


def router(backend: Backend) -> APIRouter:
    routes = APIRouter(include_in_schema=False)
    html = (_FOLDER / "index.html").read_bytes()
    assets = {
        path.name: (path.read_bytes(), _MEDIA_TYPES[path.suffix])
        for path in _FOLDER.iterdir()
        if path.suffix in _MEDIA_TYPES
    }

    @routes.get("/")
    async def page() -> Response:
        return Response(html, media_type="text/html", headers=_HEADERS)

    @routes.get("/status/service")
    async def service() -> Response:
        return json_reply(describe_service(backend))

    @routes.get("/status/{name}")
    async def asset(name: str) -> Response:
        if name not in assets:
            raise HTTPException(404)
        content, media_type = assets[name]
        return Response(content, media_type=media_type, headers=_HEADERS)

    return routes
