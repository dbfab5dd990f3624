"""River's classifiers, given the features that csarf was, with each label after the same delay."""

from collections import deque
from collections.abc import Callable, Sequence

import numpy as np
from river import base, compose, linear_model, optim, preprocessing, tree

from benchmarks.contenders import river_arf
from csarf.engine.layout import UNLABELLED, Floats, Labels
from csarf.inputs.features import Feature

MOST_INDICATORS = 20  # for each categorical feature
# The others get 0 for a missing number: River's forest fails on a row that lacks many features.
WITH_GAPS = "logistic regression, with gaps"


def _regression(_: int) -> base.Classifier:
    scaled = preprocessing.StandardScaler() | compose.FuncTransformer(_clipped)
    return scaled | linear_model.LogisticRegression(optim.AdaGrad())


MODELS: dict[str, Callable[[int], base.Classifier]] = {
    "logistic regression": _regression,
    WITH_GAPS: _regression,
    "Hoeffding tree": lambda _: tree.HoeffdingTreeClassifier(max_share_to_split=1.0),
    "ARF": river_arf.new_forest,
}


def _clipped(x: dict[int, float]) -> dict[int, float]:
    """Without this, one wild value ruins the regression for good."""
    return {key: -5.0 if z < -5 else 5.0 if z > 5 else z for key, z in x.items()}


def with_indicators(features: Sequence[Feature], values: Floats) -> Floats:
    """For the commonest values of each category, since River's trees are far slower on text."""
    columns = []
    for (_, is_category), column in zip(features, values.T, strict=True):
        if is_category:
            codes, counts = np.unique(column, return_counts=True)
            columns += [column == code for code in codes[np.argsort(-counts)[:MOST_INDICATORS]]]
        else:
            columns.append(column)
    return np.column_stack(columns)


def scores_of(
    name: str, values: Floats, labels: Labels, times: Floats, delay: float, first_graded: int
) -> Floats:
    model, scores, waiting = MODELS[name](values.shape[1]), np.zeros(len(labels)), deque()
    values = values if name == WITH_GAPS else np.nan_to_num(values)
    for row, (time, label) in enumerate(zip(times.tolist(), labels.tolist(), strict=True)):
        while waiting and waiting[0][0] <= time:
            model.learn_one(*waiting.popleft()[1:])
        x = {at: value for at, value in enumerate(values[row].tolist()) if value == value}
        if row >= first_graded:
            scores[row] = model.predict_proba_one(x).get(True, 0.0)
        if label != UNLABELLED:
            waiting.append((time + delay, x, bool(label)))
    return scores
