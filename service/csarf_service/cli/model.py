"""`csarf model`"""

import json
import re
import urllib.error
import urllib.parse
from http.client import HTTPException
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, Typer

from csarf.errors import InputError
from csarf.modelfile.envelope import write_atomically
from csarf_service import http_client

_LOCAL = "http://127.0.0.1:8000"
_ADDRESS = r"https?://(\w[\w.-]*|\[[0-9a-fA-F:]+\])(:\d{1,5})?(/[\w./~%-]*)?"
_TIMEOUT_SECONDS = 90

Url = Annotated[str, Option(help="The service, or with scorers its learner.")]
Key = Annotated[
    str | None,
    Option(envvar="CSARF_API_KEY", help="An admin key. The variable keeps it out of `ps`."),
]

model = Typer(help="Operate a running service's model.", no_args_is_help=True)


@model.command("list")
def list_versions(url: Url = _LOCAL, api_key: Key = None) -> None:
    """List the versions that a rollback can go back to, the newest first."""
    line = "{version:<20}{saved_at:<24}{model_generation:>10}{model_version:>18}".format
    versions = _json("GET", url, "versions", api_key)
    print(
        line(
            version="Version",
            saved_at="Saved at",
            model_generation="Generation",
            model_version="Examples learned",
        )
    )
    for version in versions:
        print(line(**version))


@model.command()
def export(
    output: Annotated[Path, Option(help="Where to write it.")] = Path("model.csarf"),
    url: Url = _LOCAL,
    api_key: Key = None,
) -> None:
    """Write the current model to a file."""
    if output.exists():
        raise InputError(f"{output} already exists. Delete it, or name another file with --output.")
    write_atomically(output, _call("GET", url, "export", api_key, "application/octet-stream"))
    print(f"Wrote {output}.")


@model.command()
def rollback(
    version: Annotated[
        str | None, Argument(help="As listed. Without it, the last before now.")
    ] = None,
    url: Url = _LOCAL,
    api_key: Key = None,
) -> None:
    """Replace the model by an earlier version."""
    query = "" if version is None else f"?{urllib.parse.urlencode({'version': version})}"
    summary = _json("POST", url, f"rollback{query}", api_key)
    print(
        f"Rolled back to a model of {summary['model_version']:,} examples, as generation "
        f"{summary['model_generation']}.{' Learning is still paused.' if summary['paused'] else ''}"
    )


@model.command()
def pause(url: Url = _LOCAL, api_key: Key = None) -> None:
    """Stop learning. Labels are still graded, and won't be learned later."""
    summary = _json("POST", url, "pause", api_key)
    print(f"Learning is paused at {summary['model_version']:,} examples.")


@model.command()
def resume(url: Url = _LOCAL, api_key: Key = None) -> None:
    """Learn again."""
    summary = _json("POST", url, "resume", api_key)
    print(f"Learning resumes from {summary['model_version']:,} examples.")


def _json(method: str, url: str, route: str, key: str | None) -> Any:
    return json.loads(_call(method, url, route, key, "application/json"))


def _call(method: str, url: str, route: str, key: str | None, media_type: str) -> bytes:
    if not re.fullmatch(_ADDRESS, url, re.ASCII):
        raise InputError(f"--url must be an address such as {_LOCAL}.")
    if key and not re.fullmatch(r"[!-~]+", key):
        raise InputError("The key must be printable ASCII, without spaces.")
    address = f"{url.rstrip('/')}/v1/model/{route}"
    try:
        with http_client.call(address, key, _TIMEOUT_SECONDS, method) as reply:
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
    return (InputError if error.code < 500 else ConnectionError)(f"HTTP {error.code}: {detail}")
