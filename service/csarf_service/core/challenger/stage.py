"""The shadow stage: a challenger scores and learns what the champion does, and decides nothing.

It scores what REST and the scorers served as their records reach the learner, so it may by then
have learned a few more labels than the snapshot that served them.
"""

from typing import NamedTuple

import numpy as np
from msgspec import Struct

from csarf import modelfile
from csarf.decisions.policy import Policy
from csarf.engine.layout import FRAUD, LEGIT, Records
from csarf.forest.catalog import name_of
from csarf.forest.model import Model
from csarf.quality.paired import Comparison
from csarf_service.config import Config
from csarf_service.core.batch import amounts_in
from csarf_service.core.challenger import catch_up
from csarf_service.core.challenger.comparison import PairedGrades, SavedComparison
from csarf_service.core.challenger.roster import Roster
from csarf_service.core.compatibility import adopt
from csarf_service.core.decide import is_warming_up
from csarf_service.core.ledger.ledger import Ledger
from csarf_service.core.score import Scorer
from csarf_service.core.steps import Steps


class SavedChallenger(Struct):
    model: bytes  # a model file
    next_position: int | None = None  # in the ledger, while it is still learning that
    comparison: SavedComparison | None = None


class ChallengerReport(NamedTuple):
    id: str
    champion_id: str
    model_version: int
    warming_up: bool
    rows_to_catch_up: int
    clustered_by: list[str]
    windows: dict[str, Comparison]


class Challenger:
    def __init__(
        self,
        config: Config,
        roster: Roster,
        ledger: Ledger | None,
        paused_hours: catch_up.PausedHours,
        n_numbered: int,
        saved: SavedChallenger | None = None,
        initial: Model | None = None,
    ) -> None:
        """`n_numbered` counts the rows that this state has ever entered in a comparison."""
        section = config.challenger
        assert section
        self._roster, self._ledger, self.id = roster, ledger, section.id
        self._paused_hours = paused_hours
        self._scorer = Scorer(config.fields, config.ignored_by(section))
        self.next_position: int | None = None
        if saved:
            self.model = modelfile.from_bytes(saved.model)
            self.next_position = saved.next_position if ledger else None
        else:
            self.model = initial or Model(section.parameters)
            # An initial model may have learned the ledger's rows already.
            if ledger and ledger.rows_on_disk.n_rows and not initial:
                self.next_position = catch_up.first_position(ledger)
        self.reconfigure(config, "challenger.initial" if initial and not saved else None)
        self.n_numbered, comparison = n_numbered, saved.comparison if saved else None
        self._grades = PairedGrades(config, roster, n_numbered + 1, comparison)

    def reconfigure(self, config: Config, origin: str | None = None) -> None:
        assert config.challenger
        adopt(self.model, config, origin or f"The challenger {self.id!r}", config.challenger)
        self._config, self._policy = config, Policy(config.savings_of(config.challenger))

    @property
    def is_catching_up(self) -> bool:
        return self.next_position is not None

    def catch_up(self) -> None:
        """Learn a few more of the ledger's rows. The ledger must stand still until the last."""
        assert self._ledger
        assert self.next_position is not None
        steps, stop = catch_up.next_steps(self._ledger, self.next_position, self._paused_hours)
        if len(steps.labels):
            self._scorer.score_and_learn(self.model, 0, steps, None)
        self.next_position = stop if stop < self._ledger.rows_on_disk.n_rows else None

    def shadow(self, steps: Steps) -> Steps:
        """Fill in the shadows of the rows that these steps add. Call it once they are decided."""
        assert steps.shadows is not None
        roster, serial, shadows = self._roster, self._roster.serials[self.id], steps.shadows.copy()
        added, rows = steps.added()
        # Just after a promotion, a scorer's record may be one that this model served itself.
        served_by = roster.served_by(shadows["generation"][added])
        is_new = served_by != serial
        added, batch = added[is_new], steps.transactions.take(rows[is_new])

        is_unscored, grades = np.zeros(len(shadows), np.bool_), steps.grades.copy()
        is_unscored[added] = True
        own_scores = roster.scores_of(self.id, grades["score"], shadows)
        grades["score"][is_unscored[steps.sources]] = np.nan
        own = steps._replace(grades=grades, own_scores=own_scores)
        scores, n_learned, *_ = self._scorer.score_and_learn(self.model, 0, own, None)

        amounts = amounts_in(batch.values, self._config.fields)
        decisions, _ = self._policy.propose(scores.score, scores.is_fraud, amounts)
        is_ready = ~is_warming_up(n_learned[:, LEGIT], n_learned[:, FRAUD])
        is_compared = is_ready & ~batch.served["warming_up"]
        is_compared &= served_by[is_new] == roster.serials[roster.champion]
        shadows["model"][added], shadows["score"][added] = serial, scores.score
        shadows["decision"][added], shadows["champions_decision"][added] = decisions, batch.proposed
        shadows["number"][added] = is_compared * (self.n_numbered + is_compared.cumsum())
        shadows["groups"][added] = self._grades.groups_of(batch)
        self.n_numbered += int(np.count_nonzero(is_compared))
        return steps._replace(shadows=shadows[steps.sources])

    def grade(self, steps: Steps) -> None:
        """Before the steps are stored."""
        assert steps.shadows is not None
        ungraded = steps.shadows[:0]
        if self._ledger and len(keys := steps.ungraded_events["key"]):
            ungraded = self._ledger.shadows_at(self._ledger.stored_positions(keys))
        self._grades.add(steps, ungraded)

    def forget(self, keys: Records) -> None:
        self._grades.forget(keys)

    def report(self, champion: Model) -> ChallengerReport:
        n_learned, n_left = self.model.view().n_learned, 0
        if self._ledger and self.next_position is not None:
            n_left = self._ledger.rows_on_disk.n_rows - self.next_position
        names = name_of(champion.parameters), name_of(self.model.parameters)
        return ChallengerReport(
            id=self.id,
            champion_id=self._roster.champion,
            model_version=sum(n_learned),
            warming_up=is_warming_up(*n_learned),
            rows_to_catch_up=n_left,
            clustered_by=self._grades.entities,
            windows=self._grades.by_window(self._config, names),
        )

    def save(self) -> SavedChallenger:
        model = modelfile.to_bytes(self.model)
        return SavedChallenger(model, self.next_position, self._grades.save())
