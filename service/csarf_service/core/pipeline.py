"""The one path of every transaction, whether it came from Kafka, REST or a file.

    bytes ─► decode ─► enrich ─► score ─► decide ─► scores
                         ▲         ▲         │
                     profiles    model       ▼
                         ▲         ▲       ledger ◄── labels
                         └── learn, grade ◄──┘

A learner's challenger scores after `decide`, and its score goes into the ledger with the row.
Results depend on the records and their order, and never on the size of a batch.
"""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence, Set
from operator import attrgetter
from typing import NamedTuple

import numpy as np
from msgspec import Struct, field

from csarf import modelfile
from csarf.engine.join.recent import SEEN
from csarf.engine.layout import UNLABELLED, Records
from csarf.errors import InputError
from csarf.forest.catalog import name_of
from csarf.forest.model import Model
from csarf.profiles.replica import Replica
from csarf.profiles.store import Profiles
from csarf.quality.grades import Grades, SavedGrades
from csarf.quality.metrics import Quality
from csarf_service.config import Config
from csarf_service.core.batch import Batch
from csarf_service.core.challenger.catch_up import PausedHours
from csarf_service.core.challenger.roster import Roster, first_roster
from csarf_service.core.challenger.stage import Challenger, ChallengerReport, SavedChallenger
from csarf_service.core.compatibility import adopt
from csarf_service.core.counts import Counts, Traffic
from csarf_service.core.decide import Decider, SavedCap
from csarf_service.core.decode.decoder import Decoder
from csarf_service.core.decode.records import DecodedRecords, decode_records
from csarf_service.core.decode.served import encode_served
from csarf_service.core.drift import DriftMonitor
from csarf_service.core.encode import encode_scores
from csarf_service.core.enrich import Enricher, enrich_from_replica
from csarf_service.core.forget import (
    Erased,
    Forgotten,
    ForgottenEntities,
    as_examples,
    drop_examples,
    find_rows,
)
from csarf_service.core.ledger.ledger import Ledger, SavedLedger
from csarf_service.core.ledger.store import RowStore
from csarf_service.core.merge import Merger
from csarf_service.core.messages import Erasure, Outputs, Partition, Record
from csarf_service.core.recent import RecentIds
from csarf_service.core.rule_tallies import RuleTallies, Tally
from csarf_service.core.score import ModelSnapshot, Predictions, Scorer
from csarf_service.core.shadows import SHADOW, blank_shadows
from csarf_service.core.steps import Steps


class Pipeline:
    """The top row, which is all that a scorer and the REST routes run. Entities need a replica."""

    def __init__(
        self, config: Config, replica: Replica | None = None, saved_cap: SavedCap | None = None
    ) -> None:
        self._replica = replica
        self.config, self.counts = config, Counts(Traffic(config.fields))
        self.decoder = Decoder(config.fields, config.label_sources)
        self._scorer = Scorer(config.fields, config.ignored_by(config.model))
        self._decider = Decider(config, saved_cap)

    def serve_records(self, model: ModelSnapshot, records: Sequence[Record]) -> Outputs:
        batch, _, dead_letters, _ = self._decode(records)
        self.counts.consumed += batch.size
        batch = self.serve(model, batch)
        return Outputs(encode_scores(batch), dead_letters, encode_served(self.config.fields, batch))

    def serve(self, model: ModelSnapshot, batch: Batch, remember: bool = True) -> Batch:
        if self.config.fields.entities:
            assert self._replica
            batch = enrich_from_replica(self.config.fields, self._replica, batch, remember)
        predictions = self._scorer.score(model, batch, self._decider.may_flag_above(batch.values))
        return self._decide(batch, predictions, remember)

    def reconfigure(self, config: Config) -> None:
        """With one that differs only in what a reload may change."""
        self._decider.reconfigure(config)
        self.config = config

    def _decode(self, records: Sequence[Record]) -> DecodedRecords:
        decoded = decode_records(self.decoder, self.config.kafka, records)
        self.counts.dead_letters.update(letter.fault for letter in decoded.dead_letters)
        self.counts.skipped.update(decoded.skipped)
        self.counts.consumed += len(decoded.dead_letters) + len(decoded.skipped)
        return decoded

    def _decide(self, batch: Batch, predictions: Predictions, remember: bool = True) -> Batch:
        batch = self._decider.decide(batch, predictions, remember)
        if predictions.out_of_range:
            batch = batch._replace(out_of_range=batch.out_of_range.copy())
            for row, names in predictions.out_of_range.items():
                batch.out_of_range[row] = names
        if remember:
            self.counts.traffic.add(batch)
        return batch


class SavedPipeline(Struct):
    model: bytes  # a model file
    generation: int
    is_paused: bool
    grades: SavedGrades
    alert_cap: SavedCap | None
    recent_ids: bytes
    ledger: SavedLedger
    rules: dict[int, Tally] = {}
    drift: bytes = b""
    forgotten: dict[int, float] = {}
    roster: Roster = field(default_factory=Roster)
    challenger: SavedChallenger | None = None
    n_numbered: int = 0  # rows that have been entered in any comparison
    recent_shadows: bytes = b""  # SHADOW, of each of the recent ids
    paused_hours: list[float] = []


class Results(NamedTuple):
    scored: Batch  # without the transactions that were scored elsewhere
    grades: Records  # reversals too
    shadows: Records | None = None  # SHADOW, of those scored


class LearningPipeline(Pipeline):
    """The whole picture. Under [labels] it needs a store, which is committed before each `save`.

    `saved` must have its models in the roles that the config gives them.
    """

    def __init__(
        self,
        config: Config,
        saved: SavedPipeline | None = None,
        initial: Model | None = None,
        store: RowStore | None = None,
        profiles: Profiles | None = None,
        initial_challenger: Model | None = None,
    ) -> None:
        super().__init__(config, saved_cap=saved.alert_cap if saved else None)
        self.roster = saved.roster if saved else first_roster(config)
        assert self.roster.champion == config.model.id
        assert self.roster.challenger == (config.challenger and config.challenger.id)
        if saved:
            self.model = adopt(modelfile.from_bytes(saved.model), config, "The saved state")
        else:
            self.model = (
                adopt(initial, config, "model.initial")
                if initial
                else adopt(Model(config.model.parameters), config, "The model")
            )
        self.generation = saved.generation if saved else 0
        self.is_paused = saved.is_paused if saved else False
        self._paused_hours = PausedHours(saved.paused_hours if saved else ())
        self.merger = Merger(config.fields)
        self._grades = Grades(config.quality.recent, saved.grades if saved else None)
        seen, shadows = saved.recent_ids if saved else b"", _recent_shadows(config, saved)
        self._recent_ids = RecentIds(config, self.counts, seen, shadows)
        self._saved_ledger = saved.ledger if saved else SavedLedger()
        self.rule_tallies = RuleTallies(saved.rules if saved else {}, bool(config.labels))
        self.drift = DriftMonitor(config, saved.drift if saved else b"")
        self.enricher = Enricher(config, profiles) if config.fields.entities else None
        self.ledger: Ledger | None = None
        self._forgotten = ForgottenEntities(saved.forgotten if saved else {})
        self.erased: list[Erased] = []  # and still in the files, until whoever saves clears this
        if config.labels:
            assert store
            self.ledger = Ledger(config, self.counts, self._recent_ids, store, self._saved_ledger)
            if not self._saved_ledger.counts_ungraded:
                self._grades.n_ungraded += self.ledger.count_unverified()
        self._n_numbered = saved.n_numbered if saved else 0
        self.challenger: Challenger | None = None
        if config.challenger:
            own = self._n_numbered, saved.challenger if saved else None, initial_challenger
            self.challenger = Challenger(config, self.roster, self.ledger, self._paused_hours, *own)

    @property
    def models(self) -> list[Model]:
        return [self.model, self.challenger.model] if self.challenger else [self.model]

    def process(self, records: Sequence[Record], unread: Set[Partition] = frozenset()) -> Outputs:
        """Records stay in `merger` while one of the `unread` partitions may hold earlier ones."""
        by_partition, dead_letters = defaultdict[Partition, list[Record]](list), []
        for partition, run in itertools.groupby(records, attrgetter("topic", "partition")):
            by_partition[partition] += run
        for decoded in map(self._decode, by_partition.values()):
            self.merger.offer(decoded.batch, decoded.records)
            dead_letters += decoded.dead_letters
        batch = self.merger.take(unread)
        self.counts.consumed += batch.size
        results = self.learn(batch) if batch.size else ()
        return Outputs(
            [s for result in results for s in encode_scores(result.scored)], dead_letters
        )

    def learn(self, batch: Batch) -> Iterator[Results]:
        while self.challenger and self.challenger.is_catching_up:
            self.challenger.catch_up()
        start = 0
        for at in np.flatnonzero(batch.is_label & (batch.labels == UNLABELLED)).tolist():
            yield from self._learn(batch.take(slice(start, at)))
            self.forget(batch.erasures[at], batch.arrivals.item(at))
            start = at + 1
        yield from self._learn(batch.take(slice(start, None)) if start else batch)

    def forget(self, erasure: Erasure, time: float) -> None:
        if not self.ledger or erasure.group != self.config.kafka.group_id:
            return
        keys, entities = find_rows(erasure, self.ledger)
        rows, n_profiles = self.ledger.erase(keys), 0
        if self.enricher:
            n_profiles = self.enricher.profiles.forget(
                entities, rows.digests, rows.times, rows.amounts
            )
            self._forgotten.add(erasure.digest, time)
        self._recent_ids.forget(keys)
        self._grades.forget(keys)
        if self.challenger:
            self.challenger.forget(keys)
        examples = as_examples(self.config.fields, rows.features)
        for model in self.models:
            drop_examples(model, keys, examples)
        forgotten = Forgotten(rows.n_held, n_profiles)
        self.erased.append(Erased(erasure.request, forgotten, keys, examples))

    def _learn(self, batch: Batch) -> Iterator[Results]:
        """The batch is cut wherever a step needs a decision that is made within it."""
        join, enricher = self.ledger or self._recent_ids, self.enricher
        if enricher:
            batch = enricher.identify(batch)
            if len(late := self._forgotten.late_keys(batch)):
                self._recent_ids.forget(late)  # so that they pass for repeats, and aren't kept
        for steps in join.plan(batch):
            steps = enricher.enrich(steps) if enricher else steps
            if self.is_paused:
                if self.ledger:
                    self._paused_hours.add(self.ledger, steps)
                steps = steps._replace(is_learned=np.zeros_like(steps.is_learned))
            if self.challenger or len(self.roster.champions) > 1:
                steps = self._with_shadows(steps)
            is_unscored = np.isnan(steps.transactions.served["score"])
            predictions = self._score_and_learn(steps)
            scored = self._decide(steps.transactions.where(is_unscored), predictions)
            steps = steps.with_served(is_unscored, scored)
            shadows = None
            if self.challenger:
                steps = self.challenger.shadow(steps)
                self.challenger.grade(steps)
                assert steps.shadows is not None
                shadows = steps.shadows[steps.is_serving][is_unscored]
            join.store(steps)
            self.rule_tallies.add(steps)
            self.drift.observe(first := steps.first_servings())
            decisions, counted = first.served["decision"], self.counts.served
            counted += np.bincount(decisions, minlength=len(counted))
            yield Results(scored, self._grade(steps), shadows)

    def reconfigure(self, config: Config) -> None:
        """Both models take it, or neither does."""
        if self.challenger:
            self.challenger.reconfigure(config)
        try:
            adopt(self.model, config, "The model")
        except InputError:
            if self.challenger:
                self.challenger.reconfigure(self.config)
            raise
        super().reconfigure(config)

    def snapshot(self) -> ModelSnapshot:
        return ModelSnapshot(self.model.snapshot(), self.generation)

    def quality(self) -> dict[str, Quality]:
        config, name = self.config, name_of(self.model.parameters)
        return self._grades.quality(
            name, config.quality.beta, bool(config.fields.amount), config.prices
        )

    def comparison(self) -> ChallengerReport | None:
        return self.challenger.report(self.model) if self.challenger else None

    def save(self) -> SavedPipeline:
        return SavedPipeline(
            model=modelfile.to_bytes(self.model),
            generation=self.generation,
            is_paused=self.is_paused,
            grades=self._grades.save(),
            alert_cap=self._decider.save(),
            recent_ids=self._recent_ids.save(),
            ledger=self.ledger.save() if self.ledger else self._saved_ledger,
            rules=self.rule_tallies.save(),
            drift=self.drift.save(),
            forgotten=self._forgotten.save(),
            roster=self.roster,
            challenger=self.challenger.save() if self.challenger else None,
            n_numbered=self.challenger.n_numbered if self.challenger else self._n_numbered,
            recent_shadows=self._recent_ids.save_shadows(),
            paused_hours=self._paused_hours.save(),
        )

    def _with_shadows(self, steps: Steps) -> Steps:
        """A threshold is tuned on the model's own scores, though another may have served a row."""
        shadows, served = blank_shadows(len(steps.labels)), steps.transactions.served
        generations = np.where(
            np.isnan(served["score"]), self.generation, served["model_generation"]
        )
        shadows["generation"][steps.is_serving] = generations
        earlier = steps.earlier()
        shadows[earlier] = (self.ledger or self._recent_ids).shadows_at(steps.positions[earlier])
        shadows = shadows[steps.sources]
        own_scores = self.roster.scores_of(self.roster.champion, steps.grades["score"], shadows)
        return steps._replace(shadows=shadows, own_scores=own_scores)

    def _score_and_learn(self, steps: Steps) -> Predictions:
        model, counts, (warnings, drifts) = self.model, self.counts, self.model.forest.n_changes
        explain_above = self._decider.may_flag_above(steps.values)
        predictions = self._scorer.score_and_learn(model, self.generation, steps, explain_above)
        counts.learned += int(np.count_nonzero(steps.is_learned))
        counts.warnings += model.forest.n_changes[0] - warnings
        counts.drifts += model.forest.n_changes[1] - drifts
        return predictions

    def _grade(self, steps: Steps) -> Records:
        grades, is_reversal = steps.graded()
        self._grades.note_ungraded(steps.ungraded_events)
        self._grades.apply(grades, is_reversal)
        cells = 2 * grades["is_fraud"] + (grades["decision"] > 0)
        self.counts.graded += np.bincount(cells[~is_reversal], minlength=4)
        self.counts.regraded += int(np.count_nonzero(is_reversal))
        return grades


def _recent_shadows(config: Config, saved: SavedPipeline | None) -> Records | None:
    """Without a ledger, the recent ids keep them for as long as any may be needed."""
    if config.labels:
        return None
    shadows = np.frombuffer(saved.recent_shadows if saved else b"", SHADOW)
    if not config.challenger:
        return shadows if shadows["model"].any() else None
    if len(shadows) or not saved:
        return shadows
    return blank_shadows(len(saved.recent_ids) // SEEN.itemsize, saved.generation)
