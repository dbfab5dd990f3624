"""The `csarf` command."""

import gc
import importlib
import signal
import sys
from collections.abc import Sequence
from typing import Annotated

import typer

from csarf import __version__
from csarf.errors import InputError
from csarf_service import OBJECTS_BETWEEN_COLLECTIONS
from csarf_service.logs import start_logging
from csarf_service.waiting import WaitReason, WorkerFailed

# Each has a module here, and in it a function or a group of commands of the same name.
COMMANDS = (
    "demo",
    "evaluate",
    "init",
    "bootstrap",
    "check",
    "serve",
    "replay",
    "labels",
    "simulate",
    "broker",
    "model",
    "forget",
)


def _print_version(is_asked: bool) -> None:
    if is_asked:
        print(f"csarf {__version__}")
        raise typer.Exit


Version = Annotated[
    bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
]


def build_app(names: Sequence[str] = COMMANDS) -> typer.Typer:
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)

    @app.callback()
    def csarf(version: Version = False) -> None:
        """Score transactions for fraud, and keep learning from their labels."""

    for name in names:
        command = getattr(importlib.import_module(f"{__name__}.{name}"), name)
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command()(command)
    return app


def main() -> None:
    """Exits with 2 for bad input or config, and with 1 when something else failed."""
    if sys.argv[1:2] == ["serve"]:  # a SIGHUP would end it while it loads, and so waits for it
        signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGHUP})
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    start_logging()
    try:
        build_app(_commands_needed(sys.argv[1:2]))()
    except InputError as error:
        _fail(str(error), 2)
    except (ConnectionError, WorkerFailed) as failure:
        _fail(str(failure), 1)
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}." if error.filename else str(error), 2)
    except WaitReason as wait_reason:
        _fail(wait_reason.detail, 1)


def _commands_needed(first_argument: list[str]) -> Sequence[str]:
    """Only the chosen command is loaded, since the others' libraries take seconds."""
    if first_argument == ["--version"]:
        return ()
    return [name for name in first_argument if name in COMMANDS] or COMMANDS


def _fail(message: str, status: int) -> None:
    print(f"Error: {message}", file=sys.stderr)
    sys.exit(status)
