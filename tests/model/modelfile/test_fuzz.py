"""A file with a good checksum and any contents is refused, or gives a model that works."""

import math
import random
import tracemalloc

import msgspec
import numpy as np
import pytest

from csarf import CSARFClassifier, modelfile
from csarf.errors import InputError
from csarf.forest.summary import summarize
from csarf.inputs.encoding import encode_table
from csarf.modelfile import document
from csarf.modelfile.document import MODEL_FILE
from tests.fuzzing import SCALE, mutate_bytes
from tests.model.streams import frame, messy

ROWS, Y = messy(1200)
FLOATS = [0, -0.0, -1, 0.5, 1, 5e-324, 1e-200, 1e19, -1e19, 1e39, 1e100, -1e100, 1e249, 1e308]
FLOATS += [-1e308, math.inf, math.nan]
WHOLE_NUMBERS = [0, 1, 2, -1, 31, 1000, 2**31 - 1, 2**32, 2**60, 2**63 - 1, 2**64 - 1]
OTHERS = [
    None,
    True,
    "",
    "local",
    "arf-re",
    "x" * 9999,
    b"",
    [],
    {},
    [[0, 9], [1, 0]],
    [[1] * 5] * 39,
]


def saved_bytes(strategy):
    model = CSARFClassifier(n_models=2, strategy=strategy, window_size=50)
    model.learn_many(frame(ROWS[:800]), Y[:800])
    return modelfile.to_bytes(model._model)


def places(node):
    for key in node if isinstance(node, dict) else range(len(node)):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from places(node[key])


def mutate_array(rng, data):
    """Overwrite one number, or many at a stride."""
    dtype, choices = rng.choice([("<f8", FLOATS), ("<f8", FLOATS), ("<u4", [0, 1, 9, 2**32 - 1])])
    data = bytearray(data)
    numbers = np.frombuffer(data, dtype, len(data) // np.dtype(dtype).itemsize)
    if len(numbers) == 0 or rng.random() < 0.2:
        return mutate_bytes(rng, data)
    stride = rng.choice([1, 2, 7, len(numbers), len(numbers)])
    numbers[rng.randrange(stride) % len(numbers) :: stride] = rng.choice(choices)
    return bytes(data)


def mutated(rng, data):
    tree = MODEL_FILE.open(data, dict)
    if rng.random() < 0.1:
        body = mutate_bytes(rng, msgspec.msgpack.encode(tree), within=rng.choice([600, None]))
        return MODEL_FILE.seal(msgspec.Raw(body))
    everywhere = list(places(tree))
    arrays = [(node, key) for node, key in everywhere if isinstance(node[key], bytes)]
    for _ in range(rng.randint(1, 3)):
        node, key = rng.choice(arrays if rng.random() < 0.7 else everywhere)
        if isinstance(node[key], bytes):
            node[key] = mutate_array(rng, node[key])
        else:
            alike = {int: WHOLE_NUMBERS, float: FLOATS}.get(type(node[key]), OTHERS)
            node[key] = rng.choice(alike if rng.random() < 0.8 else OTHERS + FLOATS)
    return MODEL_FILE.seal(tree)


def assert_works(model, rows):
    explain_all, labels = np.full(len(rows.values), -1.0), Y[-len(rows.values) :].astype(np.int8)
    summarize(model)
    before = model.snapshot().score(rows, explain_all)
    during = model.test_then_train(rows, labels, explain_above=explain_all)
    for scores in (before, during):
        assert ((scores.score >= 0) & (scores.score <= 1)).all()
        sums = [base + sum(shares.values()) for base, shares in scores.explanations.values()]
        assert np.isfinite(sums).all()
    modelfile.to_bytes(model)


@pytest.mark.parametrize("strategy", ["calibrated", "boosted", "global"])
def test_a_mutated_file_is_refused_or_scores_explains_and_learns(strategy):
    data, rows = saved_bytes(strategy), encode_table(frame(ROWS[-80:]), {})
    n_files, refusals = 250 * SCALE, []
    for seed in range(n_files):
        try:
            model = modelfile.from_bytes(mutated(random.Random(seed), data))
        except InputError as error:
            refusals.append(str(error))
            continue
        try:
            assert_works(model, rows)
        except Exception as error:
            error.add_note(f"With seed {seed}.")
            raise

    assert 0.2 < len(refusals) / n_files < 0.9
    assert max(map(len, refusals)) < 400


def one_large_tree_among_many(saved):
    n_leaves, n_features = 10_000, len(saved.features)
    large, small = saved.members[0], msgspec.structs.replace(saved.members[0])
    large.tree = document.Tree(
        splits=bytes((n_leaves - 1) * document.SPLIT.itemsize),
        shifts=bytes((2 * n_leaves - 1) * document.TERM.itemsize),
        evidence=bytes((2 * n_leaves - 1) * 4),
        leaves=bytes(n_leaves * document.LEAF.itemsize),
        chosen=bytes(n_leaves * n_features),
        stats=bytes(n_leaves * n_features * 80),
        tallies=b"",
    )
    saved.members = [large] + [small] * 199
    saved.parameters.update(n_models=200, max_memory_mb=1_000_000)


def many_wide_trees_promised(saved):
    saved.features = [(n, True) for n in range(4096)]
    saved.parameters.update(n_models=1000, max_memory_mb=1_000_000)


@pytest.mark.parametrize("spoil", [one_large_tree_among_many, many_wide_trees_promised])
def test_a_small_file_cannot_demand_gigabytes(spoil):
    model = CSARFClassifier(n_models=1)
    model.learn_one({"amount": 1}, False)
    saved = MODEL_FILE.open(modelfile.to_bytes(model._model), document.Document)
    spoil(saved)
    data = MODEL_FILE.seal(saved)

    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=r"more memory than its size|n_models trees"):
            modelfile.from_bytes(data)
        assert tracemalloc.get_traced_memory()[1] < 50_000_000
    finally:
        tracemalloc.stop()
