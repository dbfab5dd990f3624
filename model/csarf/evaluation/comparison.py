"""A run's challenger beside its champion, as the service compares them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from csarf.decisions.policy import APPROVE
from csarf.engine.layout import FRAUD, UNLABELLED
from csarf.evaluation.intervals import Groups
from csarf.evaluation.run import Run
from csarf.quality.paired import N_GROUPS, Comparison, PairedCounts, compare

_ROWS_AT_ONCE = 1 << 17


def compare_with_shadow(traffic: Run, entities: Sequence[Groups], beta: float | None) -> Comparison:
    """`traffic` has only the rows that count, and `entities` a group for each of them."""
    assert traffic.shadow
    is_compared, is_known = traffic.shadow.rows["is_compared"], traffic.labels != UNLABELLED
    # A row without a label is missed only if it was served as an alert, as in the service.
    rows = np.flatnonzero(is_compared & (is_known | (traffic.decisions != APPROVE)))
    both, shadowed = traffic.take(rows), traffic.shadow.rows[rows]
    champion = replace(both, decisions=shadowed["champions_decision"])
    challenger = replace(
        both, name=traffic.shadow.name, scores=shadowed["score"], decisions=shadowed["decision"]
    )
    graded = rows[is_known[rows]]
    counts = PairedCounts(len(entities), PairedCounts.block_rows_for(len(graded)))
    for start in range(0, len(graded), _ROWS_AT_ONCE):
        at = graded[start : start + _ROWS_AT_ONCE]
        groups = np.array([of[at] % N_GROUPS for of in entities], np.uint8).reshape(-1, len(at))
        scores = np.array([traffic.scores[at], traffic.shadow.rows["score"][at]])
        counts.add(start + np.arange(len(at)), groups.T, traffic.labels[at] == FRAUD, scores)
    return compare(champion.quality(beta), challenger.quality(beta), counts)
