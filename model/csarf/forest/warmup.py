"""Compiling the kernels, or loading them from the cache, before anyone waits for them."""

import numpy as np

from csarf.boosting.sample import Sample
from csarf.forest.model import Model
from csarf.forest.parameters import Parameters
from csarf.forest.storage import new_batch
from csarf.inputs.features import Feature, Features, Rows

_ROW = Rows([Feature("amount", False)], np.zeros((1, 1)))
_SMALL = Parameters(n_models=1, strategy="calibrated")  # the strategy that runs most kernels


def compile_scoring() -> None:
    Model(_SMALL).snapshot().score(_ROW)


def compile_sampling() -> None:
    """Without a model, whose learning would import LightGBM."""
    features = Features(_ROW.features)
    sample, values = Sample(features.columns, 0, 0), features.align(*_ROW)
    batch = new_batch(values, np.zeros(1, np.int8), np.ones(1), np.ones(1))
    sample.take(batch, np.zeros(1, np.uint64), np.ones(1))
