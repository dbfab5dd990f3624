"""River's interface to a model, shared by the classifiers."""

import dataclasses
import inspect
import os
from collections.abc import Hashable
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Self

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray
from river import base

from csarf import modelfile
from csarf.engine.layout import Flags, Floats
from csarf.errors import InputError
from csarf.forest.model import Model
from csarf.forest.parameters import Parameters, unknown_strategy
from csarf.forest.voting import Scores
from csarf.inputs.encoding import as_frame, encode_table
from csarf.inputs.features import Rows
from csarf.inputs.names import check_names
from csarf.inputs.targets import read_label, read_labels, read_weight, read_weights

_ARGUMENTS = frozenset(field.name for field in dataclasses.fields(Parameters))
_RETUNABLE = frozenset({"n_jobs", "costs", "objective", "threshold", "max_memory_mb"})


class Predictions(NamedTuple):
    """What the model said of each row before learning it."""

    score: Floats
    predicted: NDArray[Any]


class ForestClassifier(base.MiniBatchClassifier):
    """A binary classifier over dicts, arrays and frames. Subclasses choose the parameters."""

    _strategies: ClassVar[tuple[str, ...]]

    def _start(self, **arguments: Any) -> None:
        strategy = arguments.get("strategy", self._strategies[0])
        if strategy not in self._strategies:
            raise unknown_strategy(strategy)
        self._model = Model(Parameters(**arguments | {"strategy": strategy}))
        vars(self).update(arguments)

    @property
    def _mutable_attributes(self) -> set[str]:
        """What River's `mutate` may set."""
        return vars(self).keys() & _RETUNABLE

    def __setattr__(self, name: str, value: Any) -> None:
        if name in _RETUNABLE:
            self._model.retune(dataclasses.replace(self._model.parameters, **{name: value}))
        elif name in _ARGUMENTS:
            raise InputError(
                f"{name} is fixed when a model is built. For a new model that has learned "
                f"nothing, use clone({{{name!r}: {value!r}}})."
            )
        super().__setattr__(name, value)

    def learn_one(self, x: dict[Hashable, Any], y: Any, w: float = 1.0) -> None:
        """Learn one example, with weight `w`. At 0, or after an error, nothing is learned."""
        model = self._model
        label, classes = read_label(y, model.classes)
        model.learn_dict(x, label, read_weight(w))
        model.classes = classes

    def predict_proba_one(self, x: dict[Hashable, Any], **kwargs: Any) -> dict[Any, float]:
        """The score of each class, legit first."""
        (legit, fraud), (score, _) = self._model.classes.values, self._model.score_dict(x)
        return {legit: 1 - score, fraud: score}

    def predict_one(self, x: dict[Hashable, Any], **kwargs: Any) -> Any:
        """The decision, as one of the caller's label values."""
        _, is_fraud = self._model.score_dict(x)
        return self._model.classes.values[is_fraud]

    def learn_many(self, X: Any, y: Any, w: Any = 1.0) -> None:
        """Learn the rows in order, as `learn_one` would. `w` is one weight, or one a row."""
        self.test_then_train(X, y, w)

    def test_then_train(self, X: Any, y: Any, w: Any = 1.0) -> Predictions:
        """Score each row and then learn it, in one pass."""
        rows = encode_table(X, self._model.features.is_category)
        labels, classes = read_labels(y, len(rows.values), self._model.classes)
        weights = read_weights(w, len(labels))
        if len(weights) and not weights.any():  # only learning makes new names known
            self._check_names(rows)
        scores = self._model.test_then_train(rows, labels, weights)
        self._model.classes = classes
        return Predictions(scores.score, self._as_labels(scores.is_fraud))

    def predict_proba_many(self, X: Any) -> Any:
        """Two columns, legit and fraud, in the same kind of table as `X`."""
        fraud = self._score_many(X).score
        if isinstance(X, np.ndarray):
            return np.column_stack([1 - fraud, fraud])
        frame = as_frame(X)
        names: Any = self._model.classes.values
        if not frame.implementation.is_pandas_like():
            names = map(str, names)
        columns = dict(zip(names, (1 - fraud, fraud), strict=True))
        return _indexed_like(frame, nw.from_dict(columns, backend=frame.implementation))

    def predict_many(self, X: Any) -> Any:
        """The decisions, as an array or as a series of the same kind as `X`."""
        predicted = self._as_labels(self._score_many(X).is_fraud)
        if isinstance(X, np.ndarray):
            return predicted
        frame = as_frame(X)
        if predicted.dtype == object and not frame.implementation.is_pandas_like():
            # Only pandas lets a column mix types.
            predicted = predicted.astype(np.array(self._model.classes.values).dtype)
        series = nw.new_series("predicted", predicted, backend=frame.implementation)
        return _indexed_like(frame, series)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to a file, from which `load` resumes exactly."""
        modelfile.save(self._model, Path(path))

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read a model that `save` wrote."""
        model, estimator = modelfile.load(Path(path)), cls.__new__(cls)
        if (strategy := model.parameters.strategy) not in cls._strategies:
            raise InputError(f"{path} holds the model {strategy!r}, which isn't a {cls.__name__}.")
        estimator._adopt(model)
        return estimator

    def __getstate__(self) -> dict[str, Any]:
        # Pickles hold the model file, so that they too outlive the engine's memory layout.
        return {**vars(self), "_model": modelfile.to_bytes(self._model)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._adopt(modelfile.from_bytes(state["_model"]))

    def _adopt(self, model: Model) -> None:
        self._model = model
        arguments = inspect.signature(type(self)).parameters
        for name, value in dataclasses.asdict(model.parameters).items():
            if name in arguments:
                vars(self).setdefault(name, value)

    def _score_many(self, X: Any) -> Scores:
        rows = encode_table(X, self._model.features.is_category)
        self._check_names(rows)
        return self._model.view().score(rows)

    def _check_names(self, rows: Rows) -> None:
        check_names([feature.name for feature in rows.features], self._model.features.is_category)

    def _as_labels(self, is_fraud: Flags) -> NDArray[Any]:
        legit, fraud = self._model.classes.values
        values = np.array([legit, fraud], dtype=None if type(legit) is type(fraud) else object)
        return values[is_fraud.astype(np.intp)]


def _indexed_like(frame: nw.DataFrame[Any], result: Any) -> Any:
    native = result.to_native()
    if (index := nw.maybe_get_index(frame)) is not None:
        native.index = index
    return native
