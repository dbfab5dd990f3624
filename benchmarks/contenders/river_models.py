"""River's classifiers, given the features that csarf was, with each label after the same delay."""

from collections import deque
from collections.abc import Callable, Sequence

import numpy as np
from river import base, compose, linear_model, optim, preprocessing, tree

from benchmarks.contenders import river_arf
from csarf.engine.layout import UNLABELLED, Floats, Labels
from csarf.inputs.features import Feature

MOST_INDICATORS = 20  # for each categorical feature
# This one gets rows as they are. The others get numbers alone, with 0 for a missing one.
ON_RAW_ROWS = "logistic regression, on raw rows"


def _regression(_: int) -> base.Classifier:
    scaled = preprocessing.StandardScaler() | compose.FuncTransformer(_clipped)
    return scaled | linear_model.LogisticRegression(optim.AdaGrad())


def _regression_on_raw_rows(_: int) -> base.Classifier:
    numbers = compose.SelectType(float) | preprocessing.StandardScaler()
    categories = compose.SelectType(str) | preprocessing.OneHotEncoder(drop_zeros=True)
    return (numbers + categories) | linear_model.LogisticRegression(optim.AdaGrad())


MODELS: dict[str, Callable[[int], base.Classifier]] = {
    "logistic regression": _regression,
    ON_RAW_ROWS: _regression_on_raw_rows,
    "Hoeffding tree": lambda _: tree.HoeffdingTreeClassifier(max_share_to_split=1.0),
    "ARF": river_arf.new_forest,
}


def _clipped(x: dict[int, float]) -> dict[int, float]:
    """Without this, one wild value ruins the regression for good."""
    return {key: -5.0 if z < -5 else 5.0 if z > 5 else z for key, z in x.items()}


def _with_indicators(features: Sequence[Feature], values: Floats) -> Floats:
    """River's trees are far slower on text, and its forest fails on a row with many gaps."""
    columns = []
    for (_, is_category), column in zip(features, values.T, strict=True):
        if is_category:
            codes, counts = np.unique(column, return_counts=True)
            columns += [column == code for code in codes[np.argsort(-counts)[:MOST_INDICATORS]]]
        else:
            columns.append(np.nan_to_num(column))
    return np.column_stack(columns)


def scores_of(
    name: str,
    features: Sequence[Feature],
    values: Floats,
    labels: Labels,
    times: Floats,
    delay: float,
    first_graded: int,
) -> Floats:
    texts = {at for at, feature in enumerate(features) if feature.is_category}
    if name != ON_RAW_ROWS:
        values, texts = _with_indicators(features, values), set()
    model, scores, waiting = MODELS[name](values.shape[1]), np.zeros(len(labels)), deque()
    for row, (time, label) in enumerate(zip(times.tolist(), labels.tolist(), strict=True)):
        while waiting and waiting[0][0] <= time:
            model.learn_one(*waiting.popleft()[1:])
        x = {at: value for at, value in enumerate(values[row].tolist()) if value == value}
        x |= {at: str(x[at]) for at in texts if at in x}
        if row >= first_graded:
            scores[row] = model.predict_proba_one(x).get(True, 0.0)
        if label != UNLABELLED:
            waiting.append((time + delay, x, bool(label)))
    return scores
