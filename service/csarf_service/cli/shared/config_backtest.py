"""`csarf evaluate --config`: a backtest of what the service would run."""

from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from csarf.errors import InputError
from csarf.tables import open_table
from csarf.tables.names import fold
from csarf_service.cli.shared import late_labels, tables
from csarf_service.cli.shared.runs import Setup
from csarf_service.config import Config, load_config
from csarf_service.config.sections import MOST_RECENT_IDS
from csarf_service.offline import sources


def set_up(file: Path, path: Path, given: Mapping[str, Any]) -> Setup:
    """`given` are the flags that were typed, by their parameters' names."""
    config, delay, column = load_config(path), given.get("label_delay"), given.get("label_time")
    _refuse_contradictions(config, path, given)
    if config.fields.entities:
        late_labels.require_for_entities(delay, column)
    if flag := late_labels.given_flag(delay, column):
        late_labels.check_config(flag, delay, config, path)
    table = open_table(file, sources.layout_of(config.fields, column, given.get("time_format")))
    flag, delay = late_labels.fit_to_file(table, config, flag, delay)
    tables.print_layout(table.layout)
    warnings = list(_warnings(config, flag))
    tables.print_warnings(warnings)

    # The file's labels exist whatever the backtest decides, since it stops no payment.
    labels = config.labels.model_copy(update={"unverified": ()}) if flag and config.labels else None
    changes = {
        "labels": labels,
        "state": config.state.model_copy(
            update={"dedupe_ids": MOST_RECENT_IDS if table.layout.id else 0}
        ),
    }
    check = partial(late_labels.check_coverage, file, flag=flag, labels=labels)
    configs = [config.without_initial_models().model_copy(update=changes)]
    return Setup(table, configs, delay, check, is_from_config=True, warnings=warnings)


def _warnings(config: Config, flag: str | None) -> Iterator[str]:
    if config.labels and not flag:
        yield (
            "The config expects late labels, and this run has each at once, which can flatter the "
            "model. Add --label-delay or --label-time."
        )
    for model in config.models:
        if model.initial:
            yield f"{model.title}.initial isn't used, since it may have learned these rows."


def _refuse_contradictions(config: Config, path: Path, given: Mapping[str, Any]) -> None:
    for name, (key, setting) in _settings(config).items():
        if name in given and _comparable(given[name]) != _comparable(setting):
            flag = "--" + name.replace("_", "-")
            raise InputError(
                f"{flag} contradicts {path}, whose {key} decides under --config. "
                f"Leave out {flag}, or change the config."
            )


def _settings(config: Config) -> dict[str, tuple[str, Any]]:
    """For each flag that stands for a setting, the setting's key and value."""
    model, costs, labels, parameters = (
        config.model,
        config.costs,
        config.labels,
        config.model.parameters,
    )
    roles = "label", "positive", "unlabelled", "id", "time", "amount", "entities", "categorical"
    is_tuned = parameters.is_calibrated and not model.threshold
    return {name: (f"schema.{name}", getattr(config.fields, name)) for name in roles} | {
        "ignore": ("[schema]", None),
        "keep": ("[schema]", None),
        "model": ("model.name", (model.name,)),
        "seed": ("model.seed", parameters.seed),
        "objective": ("model.objective", (model.objective or "f1") if is_tuned else None),
        "max_alert_rate": ("model.max_alert_rate", model.max_alert_rate),
        "review_cost": ("costs.review", costs and costs.review),
        "false_block": ("costs.false_block", costs and costs.false_block),
        "maturity": ("labels.maturity", labels and labels.maturity),
        "missing": ("labels.missing", labels and labels.missing),
    }


def _comparable(value: Any) -> Any:
    """Names match in any letter case and order, and a label of 1 matches the text 1."""
    if isinstance(value, list | tuple):
        return set(map(fold, tables.split_names(list(value))))
    return value if value is None or isinstance(value, float) else fold(str(value))
