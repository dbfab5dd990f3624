"""The calibration's shifts on a row's paths through the trees.

Climbing one tree at a time waits for each parent to load, and mispredicts each path's end. So all
trees are climbed together, through a queue, which is then the list of nodes to step eight at a
time. A node's place is its index among all trees' nodes: unsigned, or numba would test its sign.
"""

import numpy as np

from csarf.engine.adagrad import step, steps
from csarf.engine.jit import inlined
from csarf.engine.lanes import WIDTH, lane, load
from csarf.engine.layout import TRAIL_LENGTH, Indices, Record, Records, Trees
from csarf.engine.memory import flat

NODE_RATE = 0.007


@inlined
def sum_shifts(trail: Record, members: Records, trees: Trees, ends: Indices) -> float:
    """Sum the shifts from each member's end node up to its root, and leave them on the trail."""
    nodes, n_queued = flat(trees.nodes), len(members)
    for voter in range(len(members)):
        root = members[voter].voting_tree * trees.nodes.shape[1]
        trail.roots[voter], trail.places[voter] = root, root + ends[voter]

    total, at = 0.0, 0
    while at < n_queued < TRAIL_LENGTH:
        front, back = np.uint64(at), np.uint64(n_queued)
        root, place = trail.roots[front], trail.places[front]
        total += nodes[place].shift.value
        trail.gradients[front] = nodes[place].shift.gradients
        # Always written but only counted below a root, which spares a branch.
        trail.roots[back], trail.places[back] = root, root + np.uint64(nodes[place].parent)
        n_queued += place != root
        at += 1
    trail.n_visited, trail.n_queued = at, n_queued

    for left in range(at, n_queued):  # the trail is full, so these climb alone
        root, place = trail.roots[left], trail.places[left]
        total += nodes[root].shift.value
        while place != root:
            total += nodes[place].shift.value
            place = root + np.uint64(nodes[place].parent)
    return total


@inlined
def step_shifts(trail: Record, trees: Trees, error: float) -> None:
    """Step the shifts that `sum_shifts` has just summed."""
    nodes, n_in_lanes = flat(trees.nodes), trail.n_visited // WIDTH * WIDTH
    for at in range(0, n_in_lanes, WIDTH):
        changes, gradients = steps(load(flat(trail.gradients), at), error, NODE_RATE)
        for index in range(WIDTH):
            shift = nodes[trail.places[np.uint64(at + index)]].shift
            shift.value -= lane(changes, index)
            shift.gradients = lane(gradients, index)
    for at in range(n_in_lanes, trail.n_visited):
        step(nodes[trail.places[at]].shift, error, NODE_RATE)

    for left in range(trail.n_visited, trail.n_queued):
        root, place = trail.roots[left], trail.places[left]
        step(nodes[root].shift, error, NODE_RATE)
        while place != root:
            step(nodes[place].shift, error, NODE_RATE)
            place = root + np.uint64(nodes[place].parent)
