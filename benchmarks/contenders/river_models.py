"""River's classifiers, given the features that csarf was, with each label after the same delay."""

from collections import deque
from collections.abc import Callable, Sequence

import numpy as np
from river import base, compose, linear_model, optim, preprocessing, tree

from benchmarks.contenders import river_arf
from csarf.engine.layout import UNLABELLED, Floats, Labels
from csarf.inputs.features import Feature


def _categories(features: Sequence[Feature]) -> list[str] | None:
    return [str(name) for name, is_category in features if is_category] or None


def _logistic(features: Sequence[Feature]) -> base.Classifier:
    numbers = compose.SelectType(float) | preprocessing.StandardScaler()
    if _categories(features):
        numbers += compose.SelectType(str) | preprocessing.OneHotEncoder(drop_zeros=True)
    return numbers | linear_model.LogisticRegression(optim.AdaGrad())


MODELS: dict[str, Callable[[Sequence[Feature]], base.Classifier]] = {
    "logistic regression": _logistic,
    "Hoeffding tree": lambda features: tree.HoeffdingTreeClassifier(
        nominal_attributes=_categories(features), max_share_to_split=1.0
    ),
    "ARF": lambda features: river_arf.new_forest(len(features), _categories(features)),
}


def scores_of(
    name: str,
    features: Sequence[Feature],
    values: Floats,
    labels: Labels,
    times: Floats,
    delay: float,
    first_graded: int,
) -> Floats:
    model, scores, waiting = MODELS[name](features), np.zeros(len(labels)), deque()
    for row, (time, label) in enumerate(zip(times.tolist(), labels.tolist(), strict=True)):
        while waiting and waiting[0][0] <= time:
            model.learn_one(*waiting.popleft()[1:])
        x = {
            key: str(value) if is_category else value
            for (key, is_category), value in zip(features, values[row].tolist(), strict=True)
            if value == value
        }
        if row >= first_graded:
            scores[row] = model.predict_proba_one(x).get(True, 0.0)
        if label != UNLABELLED:
            waiting.append((time + delay, x, bool(label)))
    return scores
