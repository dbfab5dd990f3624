"""The model behind the estimators and the service: encoded rows in, scores out."""

import itertools
from collections.abc import Collection, Hashable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from csarf.boosting.booster import Booster
from csarf.engine import vote
from csarf.engine.descent import TILE_ROWS
from csarf.engine.jit import unchecked
from csarf.engine.join.index import Keys
from csarf.engine.layout import FRAUD, LEGIT, UNLABELLED, Batch, Flags, Floats, Labels, Votes
from csarf.errors import InputError
from csarf.forest.interleaver import Interleaver
from csarf.forest.parameters import Parameters
from csarf.forest.ranges import Bounds, Ranges
from csarf.forest.row_buffer import RowBuffer
from csarf.forest.storage import aligned_zeros, new_batch
from csarf.forest.trees import Forest, VotingTrees, blank_votes
from csarf.forest.voting import CalibratedVoting, ScoreBuffer, Scores, Voting, new_voting
from csarf.inputs.encoding import encode_dict
from csarf.inputs.features import MAX_FEATURES, Feature, Features, Rows
from csarf.inputs.labels import Classes
from csarf.inputs.names import check_names

# Bounds the working memory. It is whole tiles, but no power of two, at which the trees' votes on
# one row would compete for one set of the cache.
CHUNK_ROWS = 63 * TILE_ROWS
# In a stream of sparse dicts, the first rows may share no name. These many are let through.
_EARLY_ROWS_PER_FEATURE, _MAX_EARLY_ROWS = 10, 100

# The first reasons go by what the leaves have seen, which mustn't be a batch's later rows.
_LONE_ROWS = 100

_NO_KEY = np.zeros(1, np.uint64)
_slide_window = unchecked(vote.slide_window)


class Identities(NamedTuple):
    """By which a booster's sample follows corrections, and forgets."""

    keys: Keys
    is_correction: Flags  # the row was learned before, with the other label


class Snapshot(NamedTuple):
    """A model's answers at one moment."""

    parameters: Parameters
    features: Features
    voters: VotingTrees
    voting: Voting
    cost_ratio: float
    n_learned: tuple[int, int]  # by class
    bounds: Bounds | None = None  # only a copy has them

    def bounds_of(self, names: Sequence[Hashable]) -> Bounds:
        """In the order of `names`. A feature that the model doesn't know has none."""
        assert self.bounds
        places = [self.features.index.get(name, -1) for name in names]
        low, high = np.append(self.bounds.low, -np.inf), np.append(self.bounds.high, np.inf)
        return Bounds(low[places], high[places])

    def score(self, rows: Rows, explain_above: Floats | None = None) -> Scores:
        """With `explain_above`, a calibrated model explains the rows flagged or scored past it."""
        scores = Scores.blank(len(rows.values))
        for start in range(0, len(rows.values), CHUNK_ROWS):
            chunk = slice(start, start + CHUNK_ROWS)
            values = self.features.align(rows.features, rows.values[chunk])
            unused = np.empty(len(values))
            batch = new_batch(
                values, np.full(len(values), UNLABELLED, dtype=np.int8), unused, unused
            )
            batch.cost_ratios.fill(self.cost_ratio)
            output = ScoreBuffer.blank(batch, _part(explain_above, chunk))
            self.voting.score(
                self.voters, batch, self.voters.predict(values), (0, len(values)), output
            )
            scores.fill(start, output.scores(self.features))
        return scores


class Model:
    def __init__(self, parameters: Parameters, features: Features | None = None) -> None:
        self.parameters = parameters
        self.classes = Classes(parameters.negative, parameters.positive)
        self.features = features or Features()
        self.forest = Forest(parameters, self.features.columns)
        if features is None:  # a file's trees are checked as it is read
            self.forest.check_room(self.features.columns)
        self.voting = new_voting(parameters, self.features.columns)
        self.ranges = Ranges(self.features.columns)
        self.interleaver: Interleaver | None = None
        if parameters.is_calibrated:
            self.interleaver = Interleaver(self.features.width, self.forest.reserved_bytes)
        self.booster: Booster | None = None
        if parameters.has_booster:
            self.booster = Booster(self.features.columns, self.forest.sample_bytes, parameters.seed)
        # A view, because River's memory report counts an array that owns its data twice.
        self.window = aligned_zeros((parameters.window_size,), np.int8)
        self.class_counts = np.zeros((2, 2), dtype=np.int64)  # in the window, and ever
        self._row_buffers: list[RowBuffer] = []

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {
            "_row_buffers": []
        }  # a buffer writes through a view, which can't be copied

    @property
    def n_bytes(self) -> int:
        kept = self.interleaver.n_bytes if self.interleaver else 0
        return self.forest.n_bytes + kept + (self.booster.sample.n_bytes if self.booster else 0)

    def view(self) -> Snapshot:
        """The model as it stands. Valid only until it learns again."""
        ever = self.class_counts[1].tolist()
        ratio, n_learned = self._cost_ratio(), (ever[LEGIT], ever[FRAUD])
        return Snapshot(self.parameters, self.features, self.forest, self.voting, ratio, n_learned)

    def snapshot(self) -> Snapshot:
        """A copy that later learning leaves alone, safe to share between threads."""
        voting = self.voting.widened(self.features.columns)
        voters, bounds = self.forest.frozen(), self.ranges.bounds()
        return self.view()._replace(voters=voters, voting=voting, bounds=bounds)

    def test_then_train(
        self,
        rows: Rows,
        labels: Labels,
        weights: Floats | None = None,
        served: Floats | None = None,
        explain_above: Floats | None = None,
        identities: Identities | None = None,
    ) -> Scores:
        """Score each row and then learn it, unless it is UNLABELLED or weighs nothing.

        `served` holds the scores that rows were given earlier, by which the threshold is tuned.
        In it, -3 stands for the score that this call gives three rows before.
        """
        weights = np.ones(len(labels)) if weights is None else weights
        served = np.full(len(labels), np.nan) if served is None else served
        labels = np.where(weights > 0, labels, np.int8(UNLABELLED))
        if self.booster and (labels != UNLABELLED).any():
            self._prepare_booster(self.booster)
        arrivals = self.features.arrivals(rows, labels != UNLABELLED)
        if arrivals:
            self.check_room(list(itertools.chain(*arrivals.values())))

        scores, out_of_range = Scores.blank(len(labels)), dict[int, list[Hashable]]()
        starts = self._starts(labels, arrivals, is_explained=explain_above is not None)
        for start, stop in self._chunks(starts, labels):
            chunk, first = slice(start, stop), slice(start, start + 1)
            if start in arrivals:
                # Making room may prune the trees, and a score comes from before any learning.
                arriving = Rows(rows.features, rows.values[first])
                before = self.view().score(arriving, _part(explain_above, first))
                scores.fill(start, before)
                self._add_features(arrivals[start])
            values = self.features.align(rows.features, rows.values[chunk])
            earlier = _resolved(served[chunk], scores.score[: start + (start in arrivals)], start)
            batch = new_batch(values, labels[chunk], weights[chunk], earlier)
            for row, columns in self.ranges.test_then_learn(batch.values, batch.labels).items():
                out_of_range[start + row] = [self.features.all[at].name for at in columns]
            known = identities and Identities._make(column[chunk] for column in identities)
            scores.fill(start, self._learn_chunk(batch, _part(explain_above, chunk), known))
            if start in arrivals:
                scores.fill(start, before)
        return scores._replace(out_of_range=out_of_range)

    def score_dict(self, x: dict[Hashable, Any]) -> tuple[float, bool]:
        """The score, and whether it is flagged."""
        buffer = self._take_row_buffer()
        scores: Scores | ScoreBuffer
        if buffer.lay_out(x):
            scores = buffer.score(self.forest, self.voting, self._cost_ratio())
        else:
            scores = self.view().score(self.encode_for_scoring(x))
        answer = scores.score.item(), scores.is_fraud.item()
        self._row_buffers.append(buffer)
        return answer

    def encode_for_scoring(self, x: dict[Hashable, Any]) -> Rows:
        """Refuses a dict whose names aren't the model's."""
        known = self.features.is_category
        rows = encode_dict(x, known)
        n_early_rows = min(_EARLY_ROWS_PER_FEATURE * len(known), _MAX_EARLY_ROWS)
        # A key without a value is the same as no key, so a dict of those is empty.
        if self.class_counts[1].sum() >= n_early_rows and not np.isnan(rows.values).all():
            check_names(x, known)
        return rows

    def learn_dict(self, x: dict[Hashable, Any], label: int, weight: float) -> None:
        buffer = self._take_row_buffer()
        if weight > 0 and buffer.lay_out(x):
            batch, booster = buffer.batch, self.booster
            if booster:
                self._prepare_booster(booster)
            batch.labels[0], batch.weights[0] = label, weight
            self.ranges.learn_one(batch.values, batch.labels)
            # Only a calibrated model learns from its scores.
            self._learn(batch, buffer.votes, buffer.output if self.interleaver else None)
            if booster:
                self._sample(booster, batch, _NO_KEY, buffer.output)
        else:
            rows = encode_dict(x, self.features.is_category)
            self.test_then_train(rows, np.array([label], dtype=np.int8), np.array([weight]))
        self._row_buffers.append(buffer)

    def retune(self, parameters: Parameters) -> None:
        """Take on other threads, costs, objective, threshold or memory cap. The rest must match."""
        if parameters.max_memory_mb != self.parameters.max_memory_mb:
            self.forest.set_cap(parameters.max_memory_mb)
            self._resize_interleaver(self.features.width)
            self._resize_sample()
        self.parameters, self.voting = parameters, self.voting.retuned(parameters)

    def check_room(self, features: list[Feature]) -> None:
        """Refuse new features that wouldn't fit, before anything has changed."""
        together = Features([*self.features.all, *features])
        if len(together.all) > MAX_FEATURES:
            raise InputError(
                f"A model takes at most {MAX_FEATURES:,} features, and this would make "
                f"{len(together.all):,}. Pass categories as text, not as one feature each."
            )
        self.forest.check_room(together.columns)

    def _starts(self, labels: Labels, arrivals: Collection[int], is_explained: bool) -> list[int]:
        """The rows at which a chunk must start."""
        starts = {*range(0, len(labels), CHUNK_ROWS), *arrivals}
        if is_explained and (n_early := _LONE_ROWS - self.class_counts[1].sum()) > 0:
            starts.update(np.flatnonzero(labels != UNLABELLED)[: n_early + 1].tolist())
        if self.booster:  # new features leave its sample less room, which sets the next chunk
            starts.update(row + 1 for row in arrivals)
        return sorted(starts - {len(labels)})

    def _chunks(self, starts: list[int], labels: Labels) -> Iterator[tuple[int, int]]:
        """From each start to the next, and cut again after each row at which a booster is due."""
        for start, end in itertools.pairwise([*starts, len(labels)]):
            while start < end:
                stop = end
                if self.booster and 0 < (n_left := self.booster.n_until_due) < end - start:
                    learned = start + np.flatnonzero(labels[start:end] != UNLABELLED)
                    stop = int(learned[n_left - 1]) + 1 if len(learned) >= n_left else end
                yield start, stop
                start = stop

    def _cost_ratio(self) -> float:
        counts = self.class_counts
        return self.parameters.fixed_cost_ratio or vote.cost_ratio(
            counts.item(0, LEGIT), counts.item(0, FRAUD)
        )

    def _take_row_buffer(self) -> RowBuffer:
        """Each caller has one to itself, so that threads may score at the same time."""
        try:
            buffer = self._row_buffers.pop()
        except IndexError:
            buffer = None
        return (
            buffer
            if buffer and buffer.features is self.features
            else RowBuffer(self.features, self.parameters.n_models)
        )

    def _add_features(self, features: list[Feature]) -> None:
        together = Features([*self.features.all, *features])
        self._resize_interleaver(together.width)  # first, as what it gives up has the old width
        self.ranges = Ranges(together.columns, self.ranges.table(len(self.features.all)))
        self.features = together
        self.forest.add_features(self.features.columns)
        self.voting = self.voting.widened(self.features.columns)
        self._resize_sample()

    def _resize_sample(self) -> None:
        if self.booster:
            self.booster.resize(self.features.columns, self.forest.sample_bytes)

    def _resize_interleaver(self, width: int) -> None:
        if self.interleaver:
            self._learn_kept(self.interleaver.resize(width, self.forest.reserved_bytes))

    def _learn_chunk(
        self, batch: Batch, explain_above: Floats | None, identities: Identities | None
    ) -> Scores:
        keys = np.zeros(len(batch.labels), np.uint64)
        if identities:
            keys[:], batch.is_correction[:] = identities
        output = ScoreBuffer.blank(batch, explain_above)
        self._learn(batch, blank_votes(self.parameters.n_models, len(keys)), output)
        if self.booster:
            self._sample(self.booster, batch, keys, output)
        return output.scores(self.features)

    def _learn(self, batch: Batch, votes: Votes, output: ScoreBuffer | None) -> None:
        parameters = self.parameters
        for_trees = self._resampled(batch) if parameters.strategy == "arf-re" else batch
        _slide_window(self.window, self.class_counts, batch)
        if fixed := parameters.fixed_cost_ratio:
            batch.cost_ratios.fill(fixed)
        if parameters.is_baseline:
            batch.is_minority.fill(False)
        if not (self.interleaver and output):
            self._run(for_trees, votes, output)
            return
        for start, stop, kept in self.interleaver.spans(batch):
            if stop - start == len(batch.labels):
                self._run(batch, votes, output)
            else:
                rows = slice(start, stop)
                served = _resolved(batch.served[rows], output.score[:start], start)
                part = Batch._make(column[rows] for column in batch)._replace(served=served)
                self._run(part, blank_votes(parameters.n_models, stop - start), output.part(rows))
            self._learn_kept(kept)

    def _sample(self, booster: Booster, batch: Batch, keys: Keys, output: ScoreBuffer) -> None:
        if booster.sample.take(batch, keys, output.score) >= booster.schedule.look_at:
            self._prepare_booster(booster)

    def _prepare_booster(self, booster: Booster) -> None:
        if booster.n_until_due <= 0 and (trees := booster.settle()):
            assert isinstance(self.voting, CalibratedVoting)
            self.voting = self.voting.with_trees(trees)
        booster.prepare()

    def _learn_kept(self, kept: Batch | None) -> None:
        if kept:
            votes = blank_votes(self.parameters.n_models, len(kept.labels))
            self._run(kept, votes, ScoreBuffer.blank(kept, None))

    def _run(self, batch: Batch, votes: Votes, output: ScoreBuffer | None) -> None:
        if output and not self.parameters.has_forest:
            votes = self.forest.predict(batch.values, votes)  # bare roots, which stay so
            self.voting.score(self.forest, batch, votes, (0, len(batch.labels)), output)
            return
        for span in self.forest.test_then_train(batch, votes, self.parameters.n_jobs):
            if output:
                self.voting.score(self.forest, batch, votes, span, output)

    def _resampled(self, batch: Batch) -> Batch:
        """Equation 2: each weight times one minus its class's share of the stream so far."""
        legit, fraud = (
            self.class_counts[1, label] + np.cumsum(batch.labels == label)
            for label in (LEGIT, FRAUD)
        )
        others = np.where(batch.labels == FRAUD, legit, fraud)
        resampling = others / np.maximum(legit + fraud, 1)
        labels = np.where(batch.weights * resampling > 0, batch.labels, np.int8(UNLABELLED))
        return batch._replace(labels=labels, resampling=resampling)


def _resolved(served: Floats, known: Floats, start: int) -> Floats:
    """A chunk's served scores, with those filled in that stand for rows already `known`."""
    rows = np.flatnonzero(served < 0)
    sources, served = start + rows + served[rows].astype(np.int64), served.copy()
    served[rows[sources < len(known)]] = known[sources[sources < len(known)]]
    return served


def _part(values: Floats | None, rows: slice) -> Floats | None:
    return None if values is None else values[rows]
