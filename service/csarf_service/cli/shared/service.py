"""Calls to a running service, from the commands that operate it."""

import json
import re
from collections.abc import Mapping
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
        reply = http_client.call(address, key, _TIMEOUT_SECONDS, method, body=body)
    except http_client.StatusError as error:
        raise _refusal(error) from None
    except OSError as error:
        raise ConnectionError(f"Can't reach the service at {url}: {error}.") from None
    if _media_type(reply.headers) != media_type:  # such as a proxy's login page
        raise InputError(f"{url} doesn't answer as csarf does. Check --url.")
    return reply.content


def _media_type(headers: Mapping[str, str]) -> str:
    return headers.get("Content-Type", "").partition(";")[0].strip().lower()


def _refusal(error: http_client.StatusError) -> Exception:
    if error.code in (401, 403):
        return InputError("This needs an admin key. Set CSARF_API_KEY, or pass --api-key.")
    is_json = _media_type(error.reply.headers) == "application/json"
    detail = error.reply.json().get("detail") if is_json else error.reply.reason_phrase
    if isinstance(detail, list):  # the faults of a request
        detail = " ".join(fault["msg"] for fault in detail)
    return (InputError if error.code < 500 else ConnectionError)(f"HTTP {error.code}: {detail}")
