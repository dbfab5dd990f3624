"""Calls to a running service, from the commands that operate it."""

import json
import re
import urllib.error
from http.client import HTTPException
from typing import Annotated, Any

from typer import Option

from csarf.errors import InputError
from csarf_service import http_client

LOCAL = "http://127.0.0.1:8000"
_ADDRESS = r"https?://(\w[\w.-]*|\[[0-9a-fA-F:]+\])(:\d{1,5})?(/[\w./~%-]*)?"
_TIMEOUT_SECONDS = 180

Url = Annotated[str, Option(help="The service, or with scorers its learner.")]
Key = Annotated[
    str | None,
    Option(envvar="CSARF_API_KEY", help="An admin key. The variable keeps it out of `ps`."),
]


def call_json(method: str, url: str, route: str, key: str | None, body: object = None) -> Any:
    return json.loads(call(method, url, route, key, "application/json", body))


def call(
    method: str, url: str, route: str, key: str | None, media_type: str, body: object = None
) -> bytes:
    if not re.fullmatch(_ADDRESS, url, re.ASCII):
        raise InputError(f"--url must be an address such as {LOCAL}.")
    if key and not re.fullmatch(r"[!-~]+", key):
        raise InputError("The key must be printable ASCII, without spaces.")
    address = f"{url.rstrip('/')}/v1/{route}"
    try:
        with http_client.call(address, key, _TIMEOUT_SECONDS, method, body=body) as reply:
            if reply.headers.get_content_type() != media_type:  # such as a proxy's login page
                raise InputError(f"{url} doesn't answer as csarf does. Check --url.")
            return bytes(reply.read())
    except urllib.error.HTTPError as error:
        raise _refusal(error) from None
    except (OSError, HTTPException) as error:
        cause = getattr(error, "reason", error)
        raise ConnectionError(f"Can't reach the service at {url}: {cause}.") from None


def _refusal(error: urllib.error.HTTPError) -> Exception:
    if error.code in (401, 403):
        return InputError("This needs an admin key. Set CSARF_API_KEY, or pass --api-key.")
    is_json = error.headers.get_content_type() == "application/json"
    detail = json.load(error).get("detail") if is_json else error.reason
    if isinstance(detail, list):  # the faults of a request
        detail = " ".join(fault["msg"] for fault in detail)
    return (InputError if error.code < 500 else ConnectionError)(f"HTTP {error.code}: {detail}")
