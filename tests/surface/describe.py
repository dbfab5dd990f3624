"""The public surface as text, a line for each thing that users may rely on."""

import inspect
import json
from pathlib import Path
from typing import get_args

import msgspec
import typer
from prometheus_client.parser import text_string_to_metric_families
from pydantic import SecretStr

import csarf
from csarf.decisions.policy import DECISIONS
from csarf.forest.catalog import NAMES
from csarf_service.cli import build_app
from csarf_service.config import Config
from csarf_service.config.values import Section
from csarf_service.core.messages import Fault, Reason, Score

# Routes and statuses appear as they are served, and the version changes with each release.
_OPEN_LABELS = ("route", "status", "version")


def library():
    for name in csarf.__all__:
        kind = getattr(csarf, name)
        yield f"{name}{_signature(kind)}"
        # What River's base classes add is River's to change.
        ours = [base for base in kind.__mro__ if base.__module__.startswith("csarf")]
        for member in sorted({key for base in ours for key in vars(base) if key[0] != "_"}):
            yield f"    {member}{_signature(getattr(kind, member))}"
        example = kind(**next(iter(kind._unit_test_params())))
        yield f"    attributes: {', '.join(sorted(k for k in vars(example) if k[0] != '_'))}"
    for method in (csarf.CSARFClassifier.test_then_train, csarf.CSARFClassifier.explain_one):
        fields = inspect.signature(method).return_annotation._fields
        yield f"{method.__name__} returns: {', '.join(fields)}"


def _signature(function):
    parameters = inspect.signature(function).parameters.values()
    return inspect.Signature(
        [p.replace(annotation=p.empty) for p in parameters if p.name != "self"]
    )


def commands():
    yield from _command("csarf", typer.main.get_command(build_app()))
    yield f"model names: {', '.join(NAMES)}"


def _command(name, command):
    yield name
    arguments = [p for p in command.params if p.param_type_name == "argument"]
    options = sorted((p for p in command.params if p not in arguments), key=lambda p: p.opts)
    for parameter in arguments + options:
        words = [*parameter.opts, *parameter.secondary_opts]
        words.append(f"<{parameter.metavar or _kind(parameter.type_descriptor.annotation)}>")
        words += ["repeatable"] * parameter.multiple + ["required"] * parameter.required
        words += [f"= {parameter.default}"] * (parameter.default is not None)
        words += [f"or ${parameter.envvar}"] * bool(parameter.envvar)
        yield f"    {' '.join(words)}"
    for child, subcommand in sorted(getattr(command, "commands", {}).items()):
        yield from _command(f"{name} {child}", subcommand)


def _kind(annotation):
    if choices := get_args(annotation):
        return "|".join(map(_kind, choices))
    return getattr(annotation, "__name__", str(annotation))


def config(section=Config, prefix=""):
    for key, field in section.model_fields.items():
        name, kinds = prefix + (field.alias or key), (field.annotation, *get_args(field.annotation))
        if inner := next((k for k in kinds if Section in getattr(k, "__mro__", ())), None):
            yield f"[{name}]" + " required" * field.is_required()
            yield from config(inner, f"{name}.")
        elif field.is_required():
            yield f"{name} required"
        elif (default := field.get_default(call_default_factory=True)) is None:
            yield f"{name} optional"
        else:
            yield f"{name} = {json.dumps(default, default=_as_text)}"


def _as_text(value: Path | SecretStr):
    return value.get_secret_value() if isinstance(value, SecretStr) else str(value)


def messages():
    for kind in (Score, Reason):
        fields = [field.encode_name for field in msgspec.structs.fields(kind)]
        yield f"{kind.__name__.lower()}: {', '.join(fields)}"
    yield f"decisions: {', '.join(DECISIONS)}"
    yield f"dead letters' reasons: {', '.join(get_args(Fault))}"


def metrics(exposition):
    lines = []
    for family in text_string_to_metric_families(exposition):
        if not family.name.startswith("csarf_") or family.name.endswith("_created"):
            continue  # the client library's own
        labels = {}
        for sample in family.samples:
            for label, value in sample.labels.items():
                labels.setdefault(label, set()).add(value)
        shown = [
            label if label in _OPEN_LABELS else f"{label}={'|'.join(sorted(values))}"
            for label, values in sorted(labels.items())
            if label != "le"  # buckets may be tuned
        ]
        name = family.name + "_total" * (family.type == "counter")
        lines.append(" ".join([name, family.type, *shown]))
    return sorted(lines)


def openapi(document):
    document["info"].pop("version")
    return json.dumps(document, indent=2, sort_keys=True, ensure_ascii=False).splitlines()
