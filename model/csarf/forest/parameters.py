"""A model's settings, and the rules they must meet."""

import dataclasses
import functools
import math
import numbers
from typing import Any

import numpy as np

from csarf.errors import InputError
from csarf.inputs.labels import Label, can_name_a_class, same

STRATEGIES = ("global", "local", "calibrated", "boosted")
DEFAULT_STRATEGY = "calibrated"
BASELINES = ("arf", "arf-re")  # the paper's other forests, which have classes of their own
BOOSTER_ALONE = "lightgbm"  # the retraining job that a boosted model is measured against
WITH_BOOSTER = ("boosted", BOOSTER_ALONE)
CALIBRATED = ("calibrated", *WITH_BOOSTER)  # these give probabilities, and have a threshold
OBJECTIVES = ("f1", "macro_f1", "macro_recall")
MAX_MODELS = 1000
MAX_LAMBDA = 100
MAX_WINDOW = 100_000_000
MAX_COST_RATIO = 1e15
DEFAULT_MEMORY_MB = 256


@dataclasses.dataclass(frozen=True)
class Parameters:
    """See `CSARFClassifier` for what each means."""

    n_models: int = 10
    max_features: float = 0.8
    lambda_value: float = 6
    window_size: int = 10_000
    strategy: str = DEFAULT_STRATEGY
    seed: int | None = 1
    n_jobs: int = 1
    costs: Any = None
    objective: str | None = None
    threshold: float | None = None
    max_memory_mb: float = DEFAULT_MEMORY_MB
    positive: Label | None = None
    negative: Label | None = None

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if isinstance(value, np.generic):
                object.__setattr__(self, name, value.item())
        self._require_whole("n_models", 1, MAX_MODELS)
        self._require_whole("window_size", 1, MAX_WINDOW)
        if self.seed is not None:
            self._require_whole("seed", 0, 2**63 - 1)
        if self.n_jobs != -1:
            self._require_whole("n_jobs", 1, MAX_MODELS, " Use -1 for one thread a core.")
        self._require_positive("max_features", 1, " It is a share: 0.8 means 80% of the features.")
        self._require_positive("lambda_value", MAX_LAMBDA)
        self._require_positive("max_memory_mb", 1_000_000)
        self._check_strategy()
        if self.costs is not None:
            object.__setattr__(self, "costs", _cost_matrix(self.costs))
            if not 1 / MAX_COST_RATIO <= (self.fixed_cost_ratio or 0) <= MAX_COST_RATIO:
                raise InputError(
                    f"costs may make one mistake at most {MAX_COST_RATIO:g} times as dear as the "
                    f"other, got {[list(row) for row in self.costs]!r}."
                )
        self._check_classes()

    @functools.cached_property
    def is_baseline(self) -> bool:
        return self.strategy in BASELINES

    @functools.cached_property
    def is_calibrated(self) -> bool:
        return self.strategy in CALIBRATED

    @functools.cached_property
    def has_booster(self) -> bool:
        return self.strategy in WITH_BOOSTER

    @functools.cached_property
    def has_forest(self) -> bool:
        return self.strategy != BOOSTER_ALONE

    @functools.cached_property
    def fixed_cost_ratio(self) -> float | None:
        """What a missed fraud costs in false alarms, unless the class window says."""
        if self.strategy not in ("global", "local"):
            return 1.0
        if self.costs is None:
            return None
        (approved_legit, missed_fraud), (false_alarm, caught_fraud) = self.costs
        return float((missed_fraud - caught_fraud) / (false_alarm - approved_legit))

    def _require_whole(self, name: str, low: int, high: int, advice: str = "") -> None:
        value = getattr(self, name)
        if type(value) is not int or not low <= value <= high:
            raise InputError(
                f"{name} must be a whole number from {low} to {high:,}, got {value!r}.{advice}"
            )

    def _require_positive(self, name: str, high: float, advice: str = "") -> None:
        value = getattr(self, name)
        if type(value) not in (int, float) or not 0 < value <= high:
            raise InputError(f"{name} must be over 0 and at most {high:,}, got {value!r}.{advice}")

    def _check_strategy(self) -> None:
        if self.strategy not in (*STRATEGIES, *BASELINES, BOOSTER_ALONE):
            raise unknown_strategy(self.strategy)
        takers = {
            "costs": ("global", "local"),
            "objective": CALIBRATED,
            "threshold": CALIBRATED,
            "window_size": STRATEGIES,
        }
        for name, strategies in takers.items():
            value, default = getattr(self, name), getattr(Parameters, name)
            is_set = value is not None if default is None else value != default
            if is_set and self.strategy not in strategies:
                raise InputError(
                    f"{name} would be ignored by {self.strategy!r}. It needs the "
                    f"{' or '.join(s for s in strategies if s in STRATEGIES)} strategy."
                )
        if self.objective is not None and self.objective not in OBJECTIVES:
            raise InputError(f"objective must be one of {OBJECTIVES}, got {self.objective!r}.")
        if self.threshold is not None:
            self._require_positive("threshold", 1)
            if self.objective is not None:
                raise InputError("threshold pins what objective would tune. Give one of the two.")

    def _check_classes(self) -> None:
        for name in ("positive", "negative"):
            value = getattr(self, name)
            if value is not None and not can_name_a_class(value):
                raise InputError(f"{name} must be a word, a number or a boolean, got {value!r}.")
        if self.negative is None:
            return
        if self.positive is None:
            raise InputError("negative= needs positive=, the label value that means fraud.")
        if same(self.positive, self.negative):
            raise InputError(f"positive and negative must differ, but both are {self.positive!r}.")


def unknown_strategy(strategy: Any) -> InputError:
    return InputError(f"strategy must be one of {STRATEGIES}, got {strategy!r}.")


def _cost_matrix(costs: Any) -> tuple[tuple[float, ...], ...]:
    cells = np.array(costs, dtype=object)
    is_matrix = cells.shape == (2, 2) and all(map(_is_finite, cells.flat))
    if not (is_matrix and cells[0, 1] > cells[1, 1] and cells[1, 0] > cells[0, 0]):
        raise InputError(
            "costs must be a 2x2 matrix of finite numbers, indexed [predicted][actual], in which "
            f"each mistake costs more than the right answer, got {costs!r}. "
            "[[0, 20], [1, 0]] makes a missed fraud cost 20 false alarms."
        )
    return tuple(tuple(map(float, row)) for row in cells)


def _is_finite(value: Any) -> bool:
    try:
        return isinstance(value, numbers.Real) and math.isfinite(value)
    except OverflowError:  # an integer too large for a float
        return False
