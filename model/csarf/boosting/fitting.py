"""Fitting with LightGBM, which nothing else needs."""

import importlib
import threading
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from csarf.boosting.sample import TrainingSet
from csarf.engine.boosted_trees import DEPTH
from csarf.errors import InputError

MOST_CATEGORIES = 255  # of a feature; rarer ones count as missing
_SETTINGS = {
    "objective": "binary",
    "max_depth": DEPTH,
    "min_data_in_leaf": 20,
    "lambda_l2": 20,
    "max_delta_step": 2,
    "feature_fraction": 0.6,
    "feature_fraction_bynode": 0.5,
    "feature_pre_filter": False,  # or it refuses a sample whose features are all constant
    "metric": "none",
    "verbosity": -1,
    # One thread gives the same trees everywhere, and leaves the other cores to the requests.
    "num_threads": 1,
    "deterministic": True,
    "force_col_wise": True,
}
# More frauds bear a finer model. These are the settings at each count, and between them in step.
_FRAUDS = 500, 1500, 8000
_RATES = 0.25, 0.11, 0.08
_SIZES = {
    "num_iterations": (30, 105, 160),
    "num_leaves": (10, 15, 15),
    "max_bin": (63, 140, 255),
    "bin_construct_sample_cnt": (1500, 20_000, 60_000),
}


class Fitted(NamedTuple):
    booster: Any  # LightGBM's
    vocabularies: dict[int, NDArray[np.float32]]  # by feature; LightGBM knows places in these
    prior: float


def require_lightgbm() -> Any:
    try:
        return importlib.import_module("lightgbm")
    except ImportError:
        fault = "is not installed. Install it with `pip install lightgbm`"
    except OSError as error:
        fault = (
            f"can't be loaded ({error}). It needs OpenMP: `apt install libgomp1` on Debian, or "
            "`brew install libomp` on macOS"
        )
    raise InputError(f"A boosted model learns with LightGBM, which {fault}. Scoring needs neither.")


def fit(rows: TrainingSet, seed: int, is_cancelled: threading.Event) -> Fitted:
    lightgbm = require_lightgbm()
    vocabularies = {at: _vocabulary(rows.values[:, at]) for at in rows.categorical}
    size = np.log(rows.labels.sum()), np.log(_FRAUDS)
    sizes = {name: round(np.interp(*size, steps)) for name, steps in _SIZES.items()}
    settings = _SETTINGS | sizes | {"learning_rate": np.interp(*size, _RATES), "seed": seed}
    data = lightgbm.Dataset(
        numbered(rows.values, vocabularies),
        rows.labels,
        weight=rows.weights,
        init_score=rows.prior + rows.biases,
        categorical_feature=rows.categorical,
        params=settings,
    )
    booster = lightgbm.Booster(settings, data)
    for _ in range(sizes["num_iterations"]):
        if is_cancelled.is_set():
            break
        booster.update()
    return Fitted(booster, vocabularies, rows.prior)


def numbered(
    values: NDArray[np.float32], vocabularies: dict[int, NDArray[np.float32]]
) -> NDArray[np.float32]:
    """With each category as its place in its feature's vocabulary, as LightGBM wants it."""
    values = values.copy() if vocabularies else values
    for at, known in vocabularies.items():
        column = values[:, at]
        values[:, at] = np.where(np.isin(column, known), known.searchsorted(column), np.nan)
    return values


def _vocabulary(column: NDArray[np.float32]) -> NDArray[np.float32]:
    codes, counts = np.unique(column[~np.isnan(column)], return_counts=True)
    return np.sort(codes[np.argsort(-counts, kind="stable")[:MOST_CATEGORIES]])
