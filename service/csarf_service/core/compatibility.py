"""Fitting a model that already exists to today's config, or saying why it doesn't fit."""

import dataclasses

from csarf.boosting.fitting import require_lightgbm
from csarf.errors import InputError
from csarf.forest.catalog import name_of
from csarf.forest.model import Model
from csarf.forest.parameters import Parameters
from csarf.inputs.labels import same
from csarf.profiles.names import OF_AN_ENTITY, feature_names
from csarf_service.config import Config, Schema, sections

# These shaped the trees. The other arguments can change under a model that has learned.
_FIXED = ("name", "n_models", "max_features", "lambda_value", "window_size", "seed")
_ADJUSTABLE = ("n_jobs", "costs", "objective", "threshold", "max_memory_mb")


def adopt(
    model: Model, config: Config, origin: str, section: sections.Model | None = None
) -> Model:
    """As the champion, unless `section` is the challenger's."""
    section = section or config.model
    ignored = config.ignored_by(section)
    try:
        _check_schema(model, config.fields)
        _check_ignored(model, ignored, section, config)
        model.retune(_parameters(model.parameters, section, config))
        absent = [f for f in config.fields.kinds if f.name not in model.features.index]
        model.check_room([feature for feature in absent if feature.name not in ignored])
    except InputError as error:
        raise InputError(f"{origin} doesn't fit the config. {error}") from None
    if model.booster:
        require_lightgbm()  # now, and not at the first label, which may be weeks away
    model.classes = config.fields.classes
    return model


def check_served(model: Model, config: Config) -> None:
    """A scorer takes the learner's model as it is, so that all scorers agree."""
    _check_schema(model, config.fields)
    if config.savings and not model.parameters.is_calibrated:
        raise InputError("It gives no probabilities, which the savings objective needs.")


def _check_schema(model: Model, schema: Schema) -> None:
    profile_features = set(feature_names(schema.entities))
    for name, is_category in model.features.all:
        kind = "categorical" if is_category else "numeric"
        if name in getattr(schema, kind) or (name in profile_features and not is_category):
            continue
        if str(name).endswith(OF_AN_ENTITY):
            raise InputError(
                f"It has learned from {name!r}, so that must stay: its entity under "
                f"schema.entities, or itself under schema.{kind} if it is a field."
            )
        raise InputError(
            f"It has learned from {name!r}, so that must stay under schema.{kind}, even if "
            "messages no longer have it."
        )
    (old_legit, old_fraud), (legit, fraud) = model.classes.values, schema.classes.values
    if same(old_legit, fraud) or same(old_fraud, legit):
        raise InputError(
            f"It learned {old_fraud!r} as fraud and {old_legit!r} as legit, and schema.positive "
            "and schema.negative say the opposite."
        )


def _check_ignored(
    model: Model, ignored: set[str], section: sections.Model, config: Config
) -> None:
    if learned := [name for name in model.features.index if name in ignored]:
        raise InputError(
            f"It has learned from {learned[0]!r}, which {section.title}.ignore leaves out. "
            f"{_ways_out(section, config)}"
        )


def _ways_out(section: sections.Model, config: Config) -> str:
    if section is config.challenger:
        other = "give [challenger] a new id to start another"
    else:
        other = "try it as a [challenger], or start a new model in another state folder"
    swap = " To promote a challenger, move each id along with its section."
    return f"Change the setting back, or {other}.{swap if config.challenger else ''}"


def _parameters(current: Parameters, section: sections.Model, config: Config) -> Parameters:
    """Keys that the config leaves out can't conflict with the model."""
    wanted = section.arguments
    actual = dataclasses.asdict(current) | {"name": name_of(current)}
    for key in _FIXED:
        if wanted.get(key, actual[key]) != actual[key]:
            raise InputError(
                f"It has {key} = {actual[key]!r}, and {section.title}.{key} is {wanted[key]!r}. "
                f"{_ways_out(section, config)}"
            )
    # A key that was deleted goes back to its default, unless the model came with its own.
    changes = {} if section.initial else {key: getattr(Parameters, key) for key in _ADJUSTABLE}
    if wanted.keys() & {"objective", "threshold"}:
        changes |= {"objective": None, "threshold": None}
    changes |= {key: wanted[key] for key in _ADJUSTABLE if key in wanted}
    return dataclasses.replace(current, **changes)
