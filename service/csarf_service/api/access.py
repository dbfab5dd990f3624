"""Who may call what."""

import hashlib
import hmac
from collections.abc import Sequence
from typing import Any

from fastapi import Depends, HTTPException, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from pydantic import SecretStr

from csarf_service.api import models
from csarf_service.config import Http

_BEARER = HTTPBearer(
    auto_error=False,
    description="One of `http.api_keys`, `http.analyst_keys` or `http.admin_keys`.",
)
_USERS, _ANALYSTS, _ADMINS = "api_keys", "analyst_keys", "admin_keys"
_REFUSALS = {
    401: {"model": models.Problem, "description": "The key is absent or unknown."},
    403: {"model": models.Problem, "description": "The key lacks the right to this."},
}


class Access:
    """`for_users`, `for_analysts` and `for_admins` are the arguments that guard a router."""

    def __init__(self, http: Http) -> None:
        self.set_keys(http)
        self.for_users = self._guard(_USERS, _ADMINS)
        self.for_analysts = self._guard(_ANALYSTS, _ADMINS)
        self.for_admins = self._guard(_ADMINS)

    def set_keys(self, http: Http) -> None:
        self._has_keys = http.has_keys
        self._lists = {name: _digests(getattr(http, name)) for name in (_USERS, _ANALYSTS, _ADMINS)}

    async def require_user(self, request: Request) -> None:
        """What `for_users` does, for a route without dependencies."""
        if self._has_keys:
            self._require(await _BEARER(request), (_USERS, _ADMINS))

    async def require_admin(self, request: Request, what: str) -> None:
        if self._has_keys:
            self._require(await _BEARER(request), [_ADMINS], what)

    def _guard(self, *allowed: str) -> dict[str, Any]:
        """A service without keys is guarded too, since a reload may bring some."""

        async def check(request: Request) -> None:
            if self._has_keys:
                self._require(await _BEARER(request), allowed)

        if not self._has_keys:
            return {"dependencies": [Depends(check)]}
        # With the bearer as a dependency, /docs asks for a key.
        return {"dependencies": [Depends(_BEARER), Depends(check)], "responses": _REFUSALS}

    def _require(
        self,
        bearer: HTTPAuthorizationCredentials | None,
        allowed: Sequence[str],
        what: str = "This",
    ) -> None:
        offered = _digest(bearer.credentials if bearer else "")
        lists = {name for name, digests in self._lists.items() if _is_among(offered, digests)}
        if not lists:
            message = "Send one of the service's keys as `Authorization: Bearer KEY`."
            raise HTTPException(401, message, {"WWW-Authenticate": "Bearer"})
        if lists.isdisjoint(allowed):
            raise HTTPException(403, f"{what} needs one of http.{' or http.'.join(allowed)}.")


def _is_among(offered: bytes, digests: Sequence[bytes]) -> bool:
    """All are compared, and as digests, so that the time tells nothing of a key or its length."""
    return sum(hmac.compare_digest(offered, digest) for digest in digests) > 0


def _digests(keys: Sequence[SecretStr]) -> list[bytes]:
    return [_digest(key.get_secret_value()) for key in keys]


def _digest(key: str) -> bytes:
    return hashlib.sha256(key.encode()).digest()
