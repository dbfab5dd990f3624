"""Without keys, keeping other sites' pages from using the service through a visitor's browser."""

import functools
import ipaddress
import socket
from urllib.parse import urlsplit

from fastapi.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from csarf_service.config import Http

# Probes and Prometheus call these by any name. They are open with keys too.
_OPEN_PATHS = ("/healthz", "/readyz", "/metrics")
_OTHER_SITE = "Another site's page may not use this service. Its Origin must be the service's own."
_OTHER_HOST = "The Host isn't one of this service's names. Add it to http.allowed_hosts."


class RefuseOtherSites:
    """The Host is checked too, since a site can point its own name at this machine."""

    def __init__(self, app: ASGIApp, http: Http) -> None:
        self._app, self._is_loopback = app, http.is_loopback
        self._allowed = {_name_in(f"//{host}") for host in http.allowed_hosts} - {""}
        self._own = {"localhost", http.host.lower(), *self._allowed}
        if not http.is_loopback:
            self._own.add(socket.gethostname().lower())
        self._is_own = functools.lru_cache(maxsize=64)(self._is_own_host)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        fault = scope["type"] == "http" and self._fault(scope)
        await (JSONResponse({"detail": fault}, 403) if fault else self._app)(scope, receive, send)

    def _fault(self, scope: Scope) -> str | None:
        headers = dict(scope["headers"])
        host = headers.get(b"host", b"localhost")  # every browser sends one
        if (origin := headers.get(b"origin")) is not None:
            is_same = origin.lower().partition(b"://")[2] == host.lower()
            if not (is_same or _name_in(origin.decode("latin-1")) in self._allowed):
                return _OTHER_SITE
        elif headers.get(b"sec-fetch-site", b"none") not in (b"none", b"same-origin"):
            is_link = scope["method"] == "GET" and headers.get(b"sec-fetch-dest") == b"document"
            if not is_link:
                return _OTHER_SITE
        return None if self._is_own(host) or scope["path"] in _OPEN_PATHS else _OTHER_HOST

    def _is_own_host(self, host: bytes) -> bool:
        if (name := _name_in(f"//{host.decode('latin-1')}")) in self._own:
            return True
        # No site can own an address, or a name without a dot, such as a container's.
        try:
            return ipaddress.ip_address(name).is_loopback or not self._is_loopback
        except ValueError:
            return bool(name) and "." not in name and not self._is_loopback


def _name_in(url: str) -> str:
    try:
        return urlsplit(url).hostname or ""
    except ValueError:
        return ""
