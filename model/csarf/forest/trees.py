"""The trees of a model: their memory, their threads, and the kernels that run on them."""

import functools
import math
from collections.abc import Iterator

import numpy as np

from csarf.engine import member, tree
from csarf.engine.descent import as_tiles
from csarf.engine.jit import unchecked
from csarf.engine.layout import (
    ADWIN,
    CATEGORY,
    CATEGORY_SLOTS,
    MEMBER,
    Batch,
    Columns,
    Floats,
    Records,
    Rules,
    Trees,
    Votes,
)
from csarf.engine.rng import poisson_tables
from csarf.errors import InputError
from csarf.forest.parameters import Parameters
from csarf.forest.storage import aligned_zeros, bytes_per_leaf, empty_trees, gather, used_part
from csarf.forest.threads import TreeThreadPool

WARNING_DELTA, DRIFT_DELTA = 1e-4, 1e-5
REPLACEABLE_SHARE = 0.3  # of the trees, in a surge of fraud; the others keep what they knew
MEGABYTE = 1_000_000
_RESERVED_SHARE = 1 / 16  # of a calibrated model's cap, for the examples that it keeps
_SAMPLE_SHARE = 1 / 4  # of a boosted model's, for its booster's sample
_ROWS_WORTH_THREADS = 256
_OVERHEAD_BYTES = 40_000  # Python objects and small tables
_BYTES_PER_FEATURE = 500  # its name, its entries in `Features`, and its calibration

_predict, _test_then_train = unchecked(member.predict), unchecked(member.test_then_train)


class VotingTrees:
    """Trees that can vote but not learn."""

    def __init__(self, members: Records, trees: Trees, columns: Columns, rules: Rules) -> None:
        self.members, self.trees, self.columns, self.rules = members, trees, columns, rules

    def predict(self, values: Floats, votes: Votes | None = None) -> Votes:
        votes = votes or blank_votes(len(self.members), len(values))
        _predict(
            self.members,
            self.trees,
            self.columns,
            self.rules,
            np.ascontiguousarray(values, np.float64),
            votes,
        )
        return votes

    def frozen(self) -> "VotingTrees":
        """A compact copy of the voting trees."""
        voting = [used_part(self.trees, index) for index in self.members["voting_tree"]]
        members = self.members.copy()
        members["voting_tree"] = range(len(members))
        capacity = max(len(part.leaves) for part in voting)
        return VotingTrees(
            members, gather(voting, capacity, self.columns), self.columns, self.rules
        )


class Forest(VotingTrees):
    """Trees that learn. Their tables double as they grow, up to the memory cap."""

    def __init__(self, parameters: Parameters, columns: Columns) -> None:
        n_models = self._n_models = parameters.n_models
        members: Records = aligned_zeros((n_models,), MEMBER)
        members["random"] = np.random.SeedSequence(parameters.seed).generate_state(n_models, "u8")
        members["voting_tree"] = range(0, 2 * n_models, 2)
        self.detectors: Records = aligned_zeros((n_models, 2), ADWIN)
        self._cap_mb, self._threads = parameters.max_memory_mb, TreeThreadPool(n_models)
        self._is_calibrated = parameters.is_calibrated
        self._sample_share = parameters.has_booster * _SAMPLE_SHARE
        self._fixed_bytes: int = (
            members.nbytes + self.detectors.nbytes + parameters.window_size + _OVERHEAD_BYTES
        )
        rules = Rules(
            feature_share=float(parameters.max_features),
            poisson=poisson_tables(parameters.lambda_value),
            max_leaves=self.max_leaves(columns),
            warning_delta=WARNING_DELTA,
            drift_delta=DRIFT_DELTA,
            weighs_by_accuracy=parameters.is_baseline,
            n_replaceable=math.ceil(REPLACEABLE_SHARE * n_models),
        )
        super().__init__(members, empty_trees(2 * n_models, 1, columns), columns, rules)

    @property
    def n_bytes(self) -> int:
        trees = sum(table.nbytes for table in self.trees)
        return self._fixed_bytes + trees + self._category_bytes(self.columns)

    @property
    def reserved_bytes(self) -> float:
        return self._is_calibrated * _RESERVED_SHARE * self._cap_mb * MEGABYTE

    @property
    def sample_bytes(self) -> float:
        return self._sample_share * self._cap_mb * MEGABYTE

    @property
    def n_changes(self) -> tuple[int, int]:
        """Warnings and drifts so far."""
        return int(self.members["n_warnings"].sum()), int(self.members["n_drifts"].sum())

    def max_leaves(self, columns: Columns) -> int:
        """The leaves that each tree may have. Background trees get the same room."""
        reserved = int(self.reserved_bytes + self.sample_bytes) + self._category_bytes(columns)
        leaves = self.leaves_within_cap(columns) - math.ceil(reserved / self._leaf_bytes(columns))
        return min(max(leaves, 1), 2**30)

    def leaves_within_cap(self, columns: Columns) -> int:
        """If the trees had it all."""
        room = int(self._cap_mb * MEGABYTE - self._base_bytes(columns))
        return room // self._leaf_bytes(columns)

    def check_room(self, columns: Columns, cap_mb: float | None = None) -> None:
        cap_mb = cap_mb or self._cap_mb
        least = (
            self._base_bytes(columns) + self._leaf_bytes(columns) + self._category_bytes(columns)
        )
        least_mb = (
            least / (1 - self._is_calibrated * _RESERVED_SHARE - self._sample_share) / MEGABYTE
        )
        if cap_mb < least_mb:
            raise InputError(
                f"max_memory_mb={cap_mb} is too little for {self._n_models} trees on "
                f"{columns.n_features} features: a single leaf each takes "
                f"{math.floor(100 * least_mb + 1) / 100} MB. Raise it, or lower n_models."
            )

    def set_cap(self, megabytes: float) -> None:
        self.check_room(self.columns, megabytes)  # before anything has changed
        self._cap_mb = megabytes
        self.add_features(self.columns)

    def add_features(self, columns: Columns) -> None:
        """Leaves grow with the features, so trees at the cap give up their latest splits."""
        self.rules = self.rules._replace(max_leaves=self.max_leaves(columns))
        if self.trees.n_leaves.max() > self.rules.max_leaves:
            tree.prune(self.trees, self.rules.max_leaves)
        old, self.columns = self.columns, columns
        if bytes_per_leaf(columns) != bytes_per_leaf(old) or self._capacity > self.rules.max_leaves:
            self._reallocate(self._capacity)
        for feature in range(old.n_features, columns.n_features):
            member.offer_feature(self.members, self.trees, feature, self.rules.feature_share)

    def test_then_train(self, batch: Batch, votes: Votes, n_jobs: int) -> Iterator[tuple[int, int]]:
        """Yields each span of rows whose votes are in, while the trees that cast them stand."""
        n_rows, n_scored, has_drifted = len(batch.labels), 0, False
        tiles, is_new = as_tiles(batch.values), True
        while n_scored < n_rows or has_drifted:
            start = n_scored
            if n_jobs == 1 or n_rows - start < _ROWS_WORTH_THREADS:
                n_scored, has_drifted, is_full = _test_then_train(
                    self.members,
                    self.detectors,
                    self.trees,
                    self.columns,
                    self.rules,
                    batch,
                    tiles,
                    votes,
                    start,
                    is_new,
                    0,
                    self._n_models,
                )
            else:
                state = self.members, self.detectors, self.trees, self.columns, self.rules
                run = functools.partial(
                    _test_then_train, *state, batch, tiles, votes, start, is_new
                )
                done, drifted, full = zip(*self._threads.run(run, n_jobs), strict=True)
                n_scored, has_drifted, is_full = min(done), any(drifted), any(full)
            is_new = False
            yield start, n_scored
            if is_full:
                self._reallocate(2 * self._capacity)

    @property
    def _capacity(self) -> int:
        return int(self.trees.leaves.shape[1])

    def _base_bytes(self, columns: Columns) -> int:
        return self._fixed_bytes + _BYTES_PER_FEATURE * columns.n_features

    def _leaf_bytes(self, columns: Columns) -> int:
        """For one leaf in every tree."""
        return 2 * self._n_models * bytes_per_leaf(columns)

    def _category_bytes(self, columns: Columns) -> int:
        return self._is_calibrated * len(columns.categorical) * CATEGORY_SLOTS * CATEGORY.itemsize

    def _reallocate(self, capacity: int) -> None:
        parts = [used_part(self.trees, index) for index in range(2 * self._n_models)]
        self.trees = gather(parts, min(capacity, self.rules.max_leaves), self.columns)


def blank_votes(n_models: int, n_rows: int) -> Votes:
    shape = n_models, n_rows
    return Votes(np.empty(shape), np.empty(shape), np.empty(shape, dtype=np.int64))
