"""Compiling the kernels, or loading them from the cache, before anyone waits for them."""

import numpy as np

from csarf.forest.model import Model
from csarf.forest.parameters import Parameters
from csarf.inputs.features import Feature, Rows

_ROW = Rows([Feature("amount", False)], np.zeros((1, 1)))
_SMALL = Parameters(n_models=1, strategy="calibrated")  # the strategy that runs every kernel


def compile_scoring() -> None:
    Model(_SMALL).snapshot().score(_ROW)
