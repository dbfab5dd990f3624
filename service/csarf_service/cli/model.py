"""`csarf model`"""

import urllib.parse
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from csarf.errors import InputError
from csarf.modelfile.envelope import write_atomically
from csarf_service.cli.shared.service import LOCAL, Key, Url, call, call_json

model = Typer(help="Operate a running service's model.", no_args_is_help=True)


@model.command("list")
def list_versions(url: Url = LOCAL, api_key: Key = None) -> None:
    """List the versions that a rollback can go back to, the newest first."""
    line = "{version:<20}{saved_at:<24}{model_generation:>10}{model_version:>18}  {model_id}".format
    versions = call_json("GET", url, "model/versions", api_key)
    print(
        line(
            version="Version",
            saved_at="Saved at",
            model_generation="Generation",
            model_version="Examples learned",
            model_id="Model",
        )
    )
    for version in versions:
        print(line(**version | {"model_id": version.get("model_id") or ""}))


@model.command()
def export(
    output: Annotated[Path, Option(help="Where to write it.")] = Path("model.csarf"),
    challenger: Annotated[bool, Option("--challenger", help="Not the champion.")] = False,
    url: Url = LOCAL,
    api_key: Key = None,
) -> None:
    """Write the current model to a file."""
    if output.exists():
        raise InputError(f"{output} already exists. Delete it, or name another file with --output.")
    route = "model/export/challenger" if challenger else "model/export"
    write_atomically(output, call("GET", url, route, api_key, "application/octet-stream"))
    print(f"Wrote {output}.")


@model.command()
def rollback(
    version: Annotated[
        str | None, Argument(help="As listed. Without it, the last before now.")
    ] = None,
    url: Url = LOCAL,
    api_key: Key = None,
) -> None:
    """Replace the model by an earlier version."""
    query = "" if version is None else f"?{urllib.parse.urlencode({'version': version})}"
    summary = call_json("POST", url, f"model/rollback{query}", api_key)
    print(
        f"Rolled back to a model of {summary['model_version']:,} examples, as generation "
        f"{summary['model_generation']}.{' Learning is still paused.' if summary['paused'] else ''}"
    )


@model.command()
def pause(url: Url = LOCAL, api_key: Key = None) -> None:
    """Stop learning. Labels are still graded, and won't be learned later."""
    summary = call_json("POST", url, "model/pause", api_key)
    print(f"Learning is paused at {summary['model_version']:,} examples.")


@model.command()
def resume(url: Url = LOCAL, api_key: Key = None) -> None:
    """Learn again."""
    summary = call_json("POST", url, "model/resume", api_key)
    print(f"Learning resumes from {summary['model_version']:,} examples.")
