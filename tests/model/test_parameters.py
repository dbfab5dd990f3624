import math

import numpy as np
import pytest

from csarf import ARFClassifier, ARFResamplingClassifier, CSARFClassifier
from csarf.errors import InputError
from csarf.forest.parameters import Parameters

BAD = {
    "n_models": [0, 1001, 2.5, "10", True, None],
    "max_features": [0, 1.1, 5, "sqrt", math.nan],
    "lambda_value": [0, -1, math.inf],
    "window_size": [0, 10.0, 10**9],
    "strategy": ["Global", "arf", None],
    "seed": [-1, 1.5, 2**64],
    "n_jobs": [0, -2, None],
    "max_memory_mb": [0, -1, math.nan, math.inf, None, 0.001],
    "positive": [["fraud"], math.nan, "", " "],
    "costs": [
        5,
        [0, 1],
        [[0, 1], [1]],
        [[0, "5"], [1, 0]],
        [[1, 0], [0, 1]],
        [[0, 0], [1, 0]],
        [[0, math.inf], [1, 0]],
        [[0, 10**400], [1, 0]],
        [[0.0, 1e300], [1e-300, 0.0]],
        [[0.0, 1e-300], [1e300, 0.0]],
    ],
}


@pytest.mark.parametrize("name", BAD)
def test_a_bad_argument_is_named_with_its_value(name):
    for value in BAD[name]:
        with pytest.raises(InputError, match=name) as error:
            CSARFClassifier(**{"strategy": "global", name: value})
        assert repr(value) in str(error.value)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"negative": "ok"}, "needs positive="),
        ({"positive": "Fraud", "negative": "fraud"}, "must differ"),
        ({"positive": 1, "negative": "true"}, "must differ"),
    ],
)
def test_the_two_classes_must_be_told_apart(settings, message):
    with pytest.raises(InputError, match=message):
        CSARFClassifier(**settings)


def test_numpy_scalars_are_arguments_like_any_other(tmp_path):
    model = CSARFClassifier(n_models=np.int64(3), max_features=np.float32(0.5), seed=np.uint8(7))
    model.save(tmp_path / "model")

    loaded = CSARFClassifier.load(tmp_path / "model")

    assert (loaded.n_models, loaded.max_features, loaded.seed) == (3, 0.5, 7)


@pytest.mark.parametrize(
    ("name", "values"),
    [("objective", ["recall", "F1", "", 1]), ("threshold", [0, -0.1, 1.1, math.nan, "0.5", True])],
)
def test_a_bad_argument_of_the_calibrated_strategy_is_named_with_its_value(name, values):
    for value in values:
        with pytest.raises(InputError, match=f"{name} must") as error:
            CSARFClassifier(strategy="calibrated", **{name: value})
        assert repr(value) in str(error.value)


@pytest.mark.parametrize(
    ("name", "value", "strategies"),
    [
        ("costs", [[0, 5], [1, 0]], ["calibrated", "arf", "arf-re"]),
        ("objective", "f1", ["global", "local", "arf", "arf-re"]),
        ("threshold", 0.5, ["global", "local", "arf", "arf-re"]),
        ("window_size", 500, ["arf", "arf-re"]),
    ],
)
def test_an_argument_that_the_strategy_would_ignore_is_an_error(name, value, strategies):
    for strategy in strategies:
        with pytest.raises(InputError, match=f"{name} would be ignored by '{strategy}'"):
            Parameters(strategy=strategy, **{name: value})


def test_a_threshold_and_an_objective_exclude_each_other():
    with pytest.raises(InputError, match="Give one of the two"):
        CSARFClassifier(strategy="calibrated", objective="f1", threshold=0.5)


@pytest.mark.parametrize("kind", [ARFClassifier, ARFResamplingClassifier])
@pytest.mark.parametrize("name", ["strategy", "window_size", "costs", "objective", "threshold"])
def test_a_baseline_has_no_argument_that_it_would_ignore(kind, name):
    with pytest.raises(TypeError, match=name):
        kind(**{name: None})
