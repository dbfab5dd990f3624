"""docs/commands.md, from the commands' help."""

from collections import Counter
from collections.abc import Iterator
from typing import Any, get_args

import typer

from csarf_service.cli import build_app

_INTRODUCTION = """\
# Commands

Results go to standard output, and progress and logs to standard error. Bad input or config exits
with status 2, and any other failure with 1. `FILE` is [a data file](files.md), and defaults are in
parentheses. [Shared flags](#shared-flags) are explained at the end.
"""


def page() -> Iterator[str]:
    root = typer.main.get_command(build_app())
    commands = dict(_commands("csarf", root))
    uses = Counter(_flag(option) for command in commands.values() for option in _options(command))
    # Those that `demo`, `evaluate` and `init` all take.
    columns = _panel(commands["csarf demo"], "Columns of the file")
    shared = [flag for flag, n_uses in uses.items() if n_uses > 1 and flag not in columns]

    yield _INTRODUCTION
    yield from [*map(_flag, _options(root)), ""]
    for name, command in commands.items():
        yield from _command(name, command, shared, columns)
    yield from ["## Shared flags\n", *shared, "\n## Column flags\n", *columns]


def _commands(name: str, command: Any) -> Iterator[tuple[str, Any]]:
    if children := getattr(command, "commands", None):
        for child, subcommand in children.items():
            yield from _commands(f"{name} {child}", subcommand)
    else:
        yield name, command


def _command(name: str, command: Any, shared: list[str], columns: list[str]) -> Iterator[str]:
    flags = {_flag(option): option for option in _options(command)}
    arguments = [p for p in command.params if p.param_type_name == "argument"]
    usage = [p.name.upper() if p.required else f"[{p.name.upper()}]" for p in arguments]
    takes = []
    if flags.keys() >= set(columns):
        takes.append("[the column flags](#column-flags)")
        flags = {flag: option for flag, option in flags.items() if flag not in columns}
    takes += [f"`{option.opts[0]}`" for flag, option in flags.items() if flag in shared + columns]
    own = [f"- `{p.name.upper()}`: {p.help}" for p in arguments if p.name != "file"]
    own += [flag for flag in flags if flag not in shared + columns]

    yield f"## {name}\n"
    if usage:
        yield f"`{' '.join([name, *usage])}`\n"
    yield " ".join(command.help.split()) + (f" It takes {_listed(takes)}.\n" if takes else "\n")
    if own:
        yield from [*own, ""]


def _listed(names: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def _options(command: Any) -> list[Any]:
    return [p for p in command.params if p.param_type_name == "option"]


def _panel(command: Any, title: str) -> list[str]:
    return [_flag(option) for option in _options(command) if option.rich_help_panel == title]


def _flag(option: Any) -> str:
    choices = "|".join(_choices(option.type_descriptor.annotation))
    value = "" if option.is_flag else option.metavar or choices or "VALUE"
    notes = [f"`{option.default}`"] if option.default is not None and not option.is_flag else []
    notes += [f"`${option.envvar}`"] if option.envvar else []
    aside = f" ({', '.join(notes)})" if notes else ""
    return f"- `{option.opts[0]}{f'={value}' if value else ''}`{aside}: {option.help}"


def _choices(kind: Any) -> Iterator[str]:
    for inner in get_args(kind):
        yield from [inner] if isinstance(inner, str) else _choices(inner)
