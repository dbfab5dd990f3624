import numpy as np
import pytest

from csarf.engine.adagrad import MAX_GRADIENTS, SMOOTHING
from csarf.engine.jit import outlined
from csarf.engine.layout import MEMBER, TRAIL, TRAIL_LENGTH
from csarf.engine.memory import on_stack
from csarf.engine.paths import NODE_RATE, step_shifts, sum_shifts
from csarf.forest.parameters import MAX_MODELS
from csarf.forest.storage import empty_trees
from csarf.inputs.features import Features


@outlined
def sum_then_step(members, trees, ends, error):
    trail = on_stack(TRAIL)
    total = sum_shifts(trail, members, trees, ends)
    step_shifts(trail, trees, error)
    return total


@pytest.mark.parametrize(
    "depths",
    [
        [0],
        [7],
        [0, 30, 1, 0, 12],
        *([TRAIL_LENGTH + more] for more in (-2, -1, 0, 50)),
        [0, 900, 3, 1000, 800],
        [0, 1, 2, 9] * (MAX_MODELS // 4),
    ],
)
def test_each_node_on_a_path_counts_once_even_past_the_trails_end(depths):
    random, error = np.random.default_rng(0), 5.0
    members = np.zeros(len(depths), MEMBER)
    members["voting_tree"] = 2 * np.arange(len(depths)) + random.integers(2, size=len(depths))
    trees = empty_trees(2 * len(depths), max(depths) + 1, Features().columns)
    index = np.arange(trees.nodes.shape[1])
    trees.nodes["parent"][:, 1:] = (index[1:] - 1) // 2 * 2  # each right child splits again
    shifts = trees.nodes["shift"]
    shifts["value"] = random.normal(size=shifts.shape)
    shifts["gradients"] = random.uniform(0, MAX_GRADIENTS, shifts.shape)
    ends = 2 * np.array(depths)
    is_passed = np.zeros(shifts.shape, dtype=bool)
    is_passed[members["voting_tree"]] = (index % 2 == 0) & (index <= ends[:, None])
    values, gradients = shifts["value"].copy(), shifts["gradients"] + is_passed * error**2

    total = sum_then_step(members, trees, ends, error)

    assert total == pytest.approx(values[is_passed].sum(), abs=1e-10)
    changes = is_passed * NODE_RATE * error / np.sqrt(gradients + SMOOTHING)
    assert np.array_equal(shifts["value"], values - changes)
    assert np.array_equal(shifts["gradients"], np.minimum(gradients, MAX_GRADIENTS))


def test_the_trail_has_room_for_every_members_end():
    assert TRAIL_LENGTH >= MAX_MODELS
