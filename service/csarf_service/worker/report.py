"""What the worker tells the rest of the service."""

import os
from typing import NamedTuple

from csarf.forest.summary import Summary
from csarf.profiles.store import Profiles
from csarf.quality.metrics import Quality
from csarf_service.core.challenger.stage import ChallengerReport
from csarf_service.core.counts import Counts
from csarf_service.core.drift import DriftReport
from csarf_service.core.ledger.ledger import LedgerStatus
from csarf_service.core.rule_tallies import Tally
from csarf_service.core.score import ModelSnapshot
from csarf_service.kafka.losses import Losses
from csarf_service.waiting import WaitReason


class ModelView(NamedTuple):
    """The model and its record, at one moment."""

    model: ModelSnapshot
    summary: Summary
    quality: dict[str, Quality] | None  # by window; a scorer has none
    rules: dict[str, Tally] | None = None  # by name; likewise
    drift: DriftReport | None = None
    challenger: ChallengerReport | None = None


class LearnerStatus(NamedTuple):
    checkpointed_at: float  # when the saved state was last known to be current
    is_paused: bool
    ledger: LedgerStatus | None
    fit_wait_seconds: float = 0.0


class ScorerStatus(NamedTuple):
    confirmed_at: float | None  # when the model was last known to be the learner's latest
    n_refused_models: int


class ProfileStatus(NamedTuple):
    n_entities: int
    n_evicted: int
    confirmed_at: float | None  # when they were last known to be the learner's latest

    @classmethod
    def of(cls, profiles: Profiles, confirmed_at: float | None) -> "ProfileStatus":
        return cls(profiles.n_rows, profiles.n_evicted, confirmed_at)


class Status(NamedTuple):
    counts: Counts
    lag: dict[str, int]  # by topic
    losses: Losses
    wait_reason: WaitReason | None
    job: LearnerStatus | ScorerStatus
    n_lost_from_spool: int = 0
    profiles: ProfileStatus | None = None
    pid: int = os.getpid()  # the worker's, which isn't forked and so imports this anew


class Report(NamedTuple):
    view: ModelView | None  # None until a scorer has a model, and profiles if it needs them
    status: Status


class Heartbeat(NamedTuple):
    """In place of a report, from a step that is long and still getting on."""
