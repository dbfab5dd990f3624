"""Transactions that wait for their labels."""

import copy
import math
from collections.abc import Sequence
from typing import NamedTuple

from msgspec import Struct, field

from csarf.decisions.policy import DECISIONS
from csarf.engine.layout import LEGIT, UNLABELLED
from csarf_service.config import Config
from csarf_service.core.agenda import Agenda
from csarf_service.core.counts import Eviction, LabelOutcome
from csarf_service.core.coverage import Coverage
from csarf_service.core.entries import EARLY, NO_VALUES, SETTLED, UNSCORED, WAITING, Entry, Ledger
from csarf_service.core.messages import Event, Transaction
from csarf_service.core.recent import IdSet, SavedIds

_CLOCK_SKEW_SECONDS = 300
_EVICTION_ORDER: dict[int, Eviction] = {
    SETTLED: "settled",
    EARLY: "early_label",
    WAITING: "waiting",
}


class LateState(Struct):
    clock: float = -math.inf  # the highest time so far
    coverage: Coverage = field(default_factory=Coverage)
    departed: SavedIds | None = None  # settled, and gone from the ledger


class LabelStatus(NamedTuple):
    pending: dict[Eviction, int]  # by state
    coverage: float | None
    is_suspended: bool


class LateLabels:
    """Under `missing = "legit"`, a label that comes in time is held until its transaction matures.

    Frauds are reported long before legitimate payments mature. Learned on arrival, they would
    inflate every probability and gauge, and teach the model that whatever is new is fraud.
    """

    def __init__(
        self,
        agenda: Agenda,
        config: Config,
        ledger: Ledger,
        state: LateState,
        labels_move_clock: bool,
    ) -> None:
        settings = config.labels
        assert settings
        self._labels_move_clock, self._window_size = (
            labels_move_clock,
            config.model.parameters.window_size,
        )
        self._kept_seconds = settings.kept_seconds
        self._departed = IdSet(config.state.dedupe_ids, state.departed)
        self._agenda, self._settings, self._ledger, self.state = agenda, settings, ledger, state
        self._counts, self._holds_labels = agenda.counts, settings.missing == "legit"
        self._unverified = {DECISIONS.index(name) for name in settings.unverified or ()}
        agenda.on_scored = ledger.set_scores

    @property
    def is_suspended(self) -> bool:
        """Whether only frauds get labels, which under "ignore" would teach that all is fraud."""
        return not self._holds_labels and self.state.coverage.is_frauds_only

    def status(self) -> LabelStatus:
        pending = {name: self._ledger.sizes[state] for state, name in _EVICTION_ORDER.items()}
        return LabelStatus(pending, self.state.coverage.share, self.is_suspended)

    def save(self) -> LateState:
        return LateState(
            self.state.clock, copy.deepcopy(self.state.coverage), self._departed.save()
        )

    def take(self, events: Sequence[Event]) -> None:
        for event in events:
            time = self._tick(event)
            if isinstance(event, Transaction):
                self._transaction(event, time)
            else:
                self._label(self._get(event.id), event, time)
            if sum(self._ledger.sizes) > self._settings.max_pending:
                self._evict()
        self._agenda.flush()

    def advance(self, clock: float) -> None:
        self.state.clock, ledger = clock, self._ledger
        mature_before = clock - self._settings.maturity
        while entry := ledger.oldest(WAITING, mature_before):
            if entry.score == UNSCORED:
                self._agenda.flush()
            else:
                self._mature(entry)
        while entry := ledger.oldest(EARLY, mature_before):
            ledger.remove(entry)
            self._counts.expired["unmatched_label"] += 1
        while entry := ledger.oldest(SETTLED, clock - self._kept_seconds):
            self._remove(entry)

    def _tick(self, event: Event) -> float:
        """The event's time, to which the clock moves on."""
        time, clock = event.trusted_time, self.state.clock
        if time is None:
            self._counts.future_times += event.time is not None
            return clock if clock > -math.inf else event.arrived
        if time > clock and (self._labels_move_clock or isinstance(event, Transaction)):
            self.advance(max(clock, min(time, event.arrived + _CLOCK_SKEW_SECONDS)))
        return time

    def _transaction(self, transaction: Transaction, time: float) -> None:
        first = self._get(transaction.id)
        entry = self._agenda.serve(transaction)
        if first and first.state != EARLY:
            self._counts.repeats += 1
            if transaction.label != UNLABELLED:
                self._label(first, transaction, time)
            return
        if transaction.id in self._departed:
            self._counts.repeats += 1
            return

        entry.time = time
        self.state.coverage.add_transaction()
        if first:
            self._ledger.remove(first)
        if transaction.label != UNLABELLED:
            self.state.coverage.add_label(transaction.label, self._window_size)
            entry.state, entry.label_time = SETTLED, time
            self._agenda.grade(entry, transaction.label, learn=not self.is_suspended)
        self._ledger.add(entry)
        if first:  # a label of its own corrects one in the transaction, whatever their times
            self._match(entry, first.label, max(first.label_time, entry.label_time))

    def _label(self, entry: Entry | None, event: Event, time: float) -> None:
        if entry is None:
            self._ledger.add(
                Entry(
                    event.id, NO_VALUES, time=time, state=EARLY, label=event.label, label_time=time
                )
            )
            self._counts.labels["early"] += 1
            return
        if event.trusted_time is None:  # it is the latest word, even if the clock is behind
            time = max(time, entry.label_time)
        self._counts.labels[self._match(entry, event.label, time)] += 1

    def _match(self, entry: Entry, label: int, time: float) -> LabelOutcome:
        if time < entry.label_time:  # such as a producer's retry, after a reversal
            return "duplicate" if label == entry.label else "stale"
        if entry.label_time == -math.inf:  # its first, though it may have matured as legitimate
            self.state.coverage.add_label(label, self._window_size)
            self._counts.label_delays.extend([max(time - entry.time, 0)])

        old_state, had_label, entry.label_time = entry.state, entry.label != UNLABELLED, time
        outcome: LabelOutcome
        if label == entry.label:
            outcome = "duplicate"
        elif entry.state == SETTLED and had_label:
            outcome = "reversal"
            self._agenda.reverse(entry, learn=not self.is_suspended)
        else:
            outcome = "replaced" if had_label else "late" if entry.state == SETTLED else "matched"
            entry.label = label
            if entry.state == SETTLED or (entry.state == WAITING and not self._holds_labels):
                entry.state = SETTLED
                self._agenda.grade(entry, label, learn=not self.is_suspended)
        self._ledger.update(entry, old_state)
        return outcome

    def _mature(self, entry: Entry) -> None:
        if entry.label != UNLABELLED:
            self._agenda.grade(entry, entry.label)
        elif not self._holds_labels:
            self._counts.expired["ignored"] += 1
            self._ledger.remove(entry)
            return
        elif entry.decision in self._unverified:  # a fraud that was stopped brings no chargeback
            self._counts.expired["unverified"] += 1
        else:
            self._counts.expired["legit"] += 1
            self._agenda.grade(entry, LEGIT)
        entry.state = SETTLED
        self._ledger.update(entry, WAITING)

    def _evict(self) -> None:
        for state, name in _EVICTION_ORDER.items():
            while (
                self._ledger.sizes[state] and sum(self._ledger.sizes) > self._settings.max_pending
            ):
                entry = self._ledger.oldest(state)
                assert entry, "the ledger holds less than it has counted"
                self._remove(entry)
                self._counts.evicted[name] += 1

    def _remove(self, entry: Entry) -> None:
        self._ledger.remove(entry)
        if entry.state == SETTLED:  # or a retry would be learned again
            self._departed.add(entry.id)

    def _get(self, id_: str) -> Entry | None:
        entry = self._ledger.get(id_)
        if entry and entry.state != EARLY and entry.score == UNSCORED:
            self._agenda.flush()
            return self._ledger.get(id_)
        return entry
