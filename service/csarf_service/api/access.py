"""Who may call what."""

import hashlib
import hmac
from collections.abc import Sequence
from typing import Annotated, Any

from fastapi import Depends, HTTPException, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from pydantic import SecretStr

from csarf_service.api import models
from csarf_service.config import Http

_BEARER = HTTPBearer(auto_error=False, description="One of `http.api_keys` or `http.admin_keys`.")
_Bearer = Annotated[HTTPAuthorizationCredentials | None, Depends(_BEARER)]
_REFUSALS = {
    401: {"model": models.Problem, "description": "The key is absent or unknown."},
    403: {"model": models.Problem, "description": "This needs an admin key."},
}


class Access:
    """`for_users` and `for_admins` are the arguments that guard a router."""

    def __init__(self, http: Http) -> None:
        self._api_keys, self._admin_keys = _digests(http.api_keys), _digests(http.admin_keys)
        self.for_users: dict[str, Any] = {}
        self.for_admins: dict[str, Any] = {}
        if http.has_keys:
            self.for_users = {"dependencies": [Depends(self._user)], "responses": _REFUSALS}
            self.for_admins = {"dependencies": [Depends(self._admin)], "responses": _REFUSALS}
        self.for_analysts = self.for_admins

    async def require_user(self, request: Request) -> None:
        """What `for_users` does, for a route without dependencies."""
        if self.for_users:
            await self._user(await _BEARER(request))

    async def _user(self, bearer: _Bearer) -> bool:
        """Returns whether it is an admin."""
        offered = _digest(bearer.credentials if bearer else "")
        is_user, is_admin = _is_among(offered, self._api_keys), _is_among(offered, self._admin_keys)
        if not (is_user or is_admin):
            message = "Send one of the service's keys as `Authorization: Bearer KEY`."
            raise HTTPException(401, message, {"WWW-Authenticate": "Bearer"})
        return is_admin

    async def _admin(self, bearer: _Bearer) -> None:
        if not await self._user(bearer):
            raise HTTPException(403, "This needs one of http.admin_keys.")


def _is_among(offered: bytes, digests: Sequence[bytes]) -> bool:
    """All are compared, and as digests, so that the time tells nothing of a key or its length."""
    return sum(hmac.compare_digest(offered, digest) for digest in digests) > 0


def _digests(keys: Sequence[SecretStr]) -> list[bytes]:
    return [_digest(key.get_secret_value()) for key in keys]


def _digest(key: str) -> bytes:
    return hashlib.sha256(key.encode()).digest()
