"""The models by the names that the command line and the config use."""

from typing import Any

from csarf.errors import InputError
from csarf.forest.parameters import (
    BASELINES,
    BOOSTER_ALONE,
    CALIBRATED,
    DEFAULT_STRATEGY,
    STRATEGIES,
    Parameters,
)

_STRATEGIES = {f"csarf-{name}": name for name in STRATEGIES}
_STRATEGIES |= {name: name for name in (*BASELINES, BOOSTER_ALONE)}

NAMES = tuple(_STRATEGIES)
CALIBRATED_NAMES = tuple(name for name in NAMES if _STRATEGIES[name] in CALIBRATED)
DEFAULT_NAME = f"csarf-{DEFAULT_STRATEGY}"


def parameters_of(name: str, **arguments: Any) -> Parameters:
    if name not in NAMES:
        raise InputError(f"There is no model named {name!r}. Choose from {', '.join(NAMES)}.")
    return Parameters(strategy=_STRATEGIES[name], **arguments)


def name_of(parameters: Parameters) -> str:
    return next(name for name in NAMES if _STRATEGIES[name] == parameters.strategy)
