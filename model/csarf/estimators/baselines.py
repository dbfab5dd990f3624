"""The two forests that the paper compares itself with, on the same engine."""

from csarf.estimators.base import ForestClassifier
from csarf.forest.parameters import DEFAULT_MEMORY_MB
from csarf.inputs.labels import Label


class _Baseline(ForestClassifier):
    def __init__(
        self,
        n_models: int = 10,
        max_features: float = 0.8,
        lambda_value: float = 6,
        *,
        seed: int | None = 1,
        n_jobs: int = 1,
        max_memory_mb: float = DEFAULT_MEMORY_MB,
        positive: Label | None = None,
        negative: Label | None = None,
    ) -> None:
        self._start(
            n_models=n_models,
            max_features=max_features,
            lambda_value=lambda_value,
            seed=seed,
            n_jobs=n_jobs,
            max_memory_mb=max_memory_mb,
            positive=positive,
            negative=negative,
        )


class ARFClassifier(_Baseline):
    """Adaptive Random Forest (Gomes et al. 2017).

    Trees are weighted by accuracy, there are no costs, and a Poisson draw of 0 skips an example of
    either class. The arguments are `CSARFClassifier`'s.
    """

    _strategies = ("arf",)


class ARFResamplingClassifier(_Baseline):
    """`ARFClassifier`, with each example's weight times one minus its class's share so far."""

    _strategies = ("arf-re",)
