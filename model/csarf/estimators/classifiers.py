"""The estimators that users build."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from csarf.errors import InputError
from csarf.estimators.base import ForestClassifier
from csarf.forest.explanation import Explanation
from csarf.forest.parameters import DEFAULT_MEMORY_MB, DEFAULT_STRATEGY, STRATEGIES
from csarf.inputs.labels import Label


class CSARFClassifier(ForestClassifier):
    """Cost-sensitive Adaptive Random Forest, for streams in which one class is rare.

    In a dict or frame, numbers are numeric features, strings are categories, and None or NaN is
    missing. Features may appear and vanish at any time, but scoring a row that has none of the
    model's features is an error.

    Parameters
    ----------
    n_models
        Number of trees.
    max_features
        Share of the features that each leaf considers.
    lambda_value
        Mean of the Poisson weight with which a tree learns an example.
    window_size
        Number of recent labels that set the costs and say which class is the rarer. Each counts
        once, whatever its weight.
    strategy
        `"calibrated"` gives a probability, and compares it with a threshold of its own, so the
        larger probability isn't always `predict_one`. `"boosted"` mixes that with a LightGBM model
        that it keeps refitting on a sample of the stream. The paper's two give cost-adjusted votes:
        `"global"` applies the costs to the forest's vote, and favours recall, and `"local"`
        applies them to each tree's, and favours F1.
    seed
        One seed gives one model, whatever the batch size and `n_jobs`. None picks a random one.
    n_jobs
        Threads that the trees of a batch run on, or -1 for one a core.
    costs
        For `"global"` and `"local"`, a fixed 2x2 matrix in place of the window's costs. It is
        indexed [predicted][actual], with fraud as 1.
    objective
        What `"calibrated"` and `"boosted"` tune their threshold for: `"f1"` of the fraud class (the
        default), `"macro_f1"` or `"macro_recall"`.
    threshold
        A fixed threshold for those two, in place of an objective.
    max_memory_mb
        Cap on the model's size. At the cap trees stop splitting, but leaves go on learning, and
        drifts still replace trees.
    positive, negative
        The label values that mean fraud and legit, unless they are true/false or 1/0. Given
        `positive` alone, the first other value is the negative.

    Examples
    --------
    One payment in fifty is a fraud, and frauds are large:

    >>> import random
    >>> from csarf import CSARFClassifier
    >>> rng = random.Random(1)
    >>> model = CSARFClassifier(seed=1)
    >>> for row in range(2000):
    ...     is_fraud = row % 50 == 0
    ...     amount = rng.gauss(400, 100) if is_fraud else rng.gauss(60, 30)
    ...     model.learn_one({"amount": amount, "country": rng.choice(["DE", "FR"])}, is_fraud)
    >>> model.predict_one({"amount": 450.0, "country": "DE"})
    True
    >>> model.predict_one({"amount": 45.0, "country": "DE"})
    False

    References
    ----------
    Loezer, Enembreck, Barddal and Britto. Cost-sensitive learning for imbalanced data streams.
    SAC 2020. doi:10.1145/3341105.3373949
    """

    _strategies = STRATEGIES

    def __init__(
        self,
        n_models: int = 10,
        max_features: float = 0.8,
        lambda_value: float = 6,
        window_size: int = 10_000,
        strategy: str = DEFAULT_STRATEGY,
        seed: int | None = 1,
        n_jobs: int = 1,
        *,
        costs: Sequence[Sequence[float]] | None = None,
        objective: str | None = None,
        threshold: float | None = None,
        max_memory_mb: float = DEFAULT_MEMORY_MB,
        positive: Label | None = None,
        negative: Label | None = None,
    ) -> None:
        self._start(
            n_models=n_models,
            max_features=max_features,
            lambda_value=lambda_value,
            window_size=window_size,
            strategy=strategy,
            seed=seed,
            n_jobs=n_jobs,
            costs=costs,
            objective=objective,
            threshold=threshold,
            max_memory_mb=max_memory_mb,
            positive=positive,
            negative=negative,
        )

    def explain_one(self, x: dict[Hashable, Any]) -> Explanation:
        """Each feature's contribution to the log-odds of `x`, and a base that all rows share."""
        if not self._model.parameters.is_calibrated:
            raise InputError('Only strategy="calibrated" and "boosted" explain their scores.')
        rows = self._model.encode_for_scoring(x)
        return self._model.view().score(rows, explain_above=np.array([-1.0])).explanations[0]
