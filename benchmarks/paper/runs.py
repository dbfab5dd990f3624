"""One model's figures on one stream."""

from time import perf_counter
from typing import Any, NamedTuple

import numpy as np

from benchmarks.grading import UNGRADED_ROWS, grade
from benchmarks.paper.sets import Stream
from benchmarks.timing import Run
from csarf.engine.layout import Floats, Labels
from csarf.forest.catalog import parameters_of
from csarf.forest.model import CHUNK_ROWS, Model
from csarf.forest.voting import Scores

PAPER_MODELS = ("arf", "arf-re", "csarf-global", "csarf-local")
CALIBRATED = "csarf-calibrated"
MODELS = (*PAPER_MODELS, CALIBRATED)
CALIBRATION_BINS = 10


class Figures(NamedTuple):
    macro_recall: float
    macro_f1: float
    average_precision: float
    calibration_error: float | None  # only for scores that claim to be probabilities
    reached_cap: bool


def measure(name: str, stream: Stream, seed: int) -> Figures:
    if name != CALIBRATED:
        run, reached_cap = _test_then_train(name, stream, seed=seed)
        return Figures(*grade(stream.labels, run), None, reached_cap)
    # The objective moves only the threshold, so both runs give the same scores.
    for_recall, _ = _test_then_train(name, stream, seed=seed, objective="macro_recall")
    for_f1, reached_cap = _test_then_train(name, stream, seed=seed, objective="macro_f1")
    recall = grade(stream.labels, for_recall).macro_recall
    _, f1, average_precision = grade(stream.labels, for_f1)
    error = calibration_error(stream.labels[UNGRADED_ROWS:], for_f1.score[UNGRADED_ROWS:])
    return Figures(recall, f1, average_precision, error, reached_cap)


def calibration_error(labels: Labels, scores: Floats) -> float:
    """The mean gap between score and positive share, over bins of equal count."""
    excess = (scores - labels)[scores.argsort(kind="stable")]
    gaps = [abs(part.sum()) for part in np.array_split(excess, CALIBRATION_BINS)]
    return float(sum(gaps) / len(scores))


def _test_then_train(name: str, stream: Stream, **arguments: Any) -> tuple[Run, bool]:
    """The run, and whether a tree was ever as large as the memory cap allows."""
    model, (rows, labels) = Model(parameters_of(name, **arguments)), stream
    parts: list[Scores] = []
    reached_cap, start = False, perf_counter()
    for first in range(0, len(labels), CHUNK_ROWS):
        at = slice(first, first + CHUNK_ROWS)
        parts.append(model.test_then_train(rows._replace(values=rows.values[at]), labels[at]))
        reached_cap |= bool(model.forest.trees.n_leaves.max() >= model.forest.rules.max_leaves)
    scores = np.concatenate([part.score for part in parts])
    predicted = np.concatenate([part.is_fraud for part in parts])
    return Run(perf_counter() - start, scores, predicted), reached_cap
