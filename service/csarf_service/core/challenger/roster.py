"""Which of a state's models is the champion, which the challenger, and which are set aside.

A model's state follows its id. Rows name it by a serial, which no other model ever gets.
"""

import copy
from typing import NamedTuple

import numpy as np
from msgspec import Struct, field

from csarf.engine.layout import Floats, Indices, Records
from csarf.errors import InputError
from csarf_service.config import Config
from csarf_service.config.sections import CHAMPION

MOST_SET_ASIDE = 8


class Roster(Struct):
    """The defaults are those of a state from before models had ids."""

    champion: str = CHAMPION
    challenger: str | None = None
    set_aside: list[str] = []  # the oldest first
    serials: dict[str, int] = field(default_factory=lambda: {CHAMPION: 1})
    last_serial: int = 1
    # Each champion's first generation, and its serial.
    champions: list[tuple[int, int]] = field(default_factory=lambda: [(0, 1)])
    has_own_id: bool = False  # whether the first champion's id has ever been written down

    @property
    def set_aside_serials(self) -> set[int]:
        return {self.serials[id_] for id_ in self.set_aside}

    def served_by(self, generations: Indices) -> Indices:
        firsts, serials = np.array(self.champions).T
        return np.asarray(serials[firsts.searchsorted(generations, side="right") - 1])

    def id_in(self, generation: int) -> str | None:
        """Of its champion, or None if that model has been deleted."""
        serial = self.served_by(np.array([generation])).item()
        return next((id_ for id_, own in self.serials.items() if own == serial), None)

    def scores_of(self, id_: str, served: Floats, shadows: Records) -> Floats:
        """What this model gave each row, in whichever role. NaN where it never scored one."""
        serial = self.serials[id_]
        in_shadow = np.where(shadows["model"] == serial, shadows["score"], np.nan)
        return np.where(self.served_by(shadows["generation"]) == serial, served, in_shadow)


class Reassigned(NamedTuple):
    roster: Roster
    generation: int
    notes: list[str]  # each change, for the log


def first_roster(config: Config) -> Roster:
    serials = {model.id: serial for serial, model in enumerate(config.models, 1)}
    challenger = config.challenger.id if config.challenger else None
    has_own_id = "id" in config.model.model_fields_set
    return Roster(config.model.id, challenger, [], serials, len(serials), has_own_id=has_own_id)


def reassign(saved: Roster, generation: int, config: Config, is_catching_up: bool) -> Reassigned:
    """The roles that the config asks for. Refuses what would lose or restart the champion."""
    roster, notes = copy.deepcopy(saved), []
    champion, challenger = config.model.id, config.challenger.id if config.challenger else None
    is_written = "id" in config.model.model_fields_set
    if champion not in saved.serials:
        # A challenger that vanishes at the same time suggests a promotion with a misspelt id.
        may_name = challenger != saved.champion and saved.challenger in (None, challenger)
        if saved.has_own_id or len(saved.champions) > 1 or not may_name:
            raise InputError(
                f"model.id is {champion!r}, and there is no such model. {_who_is_who(saved)} "
                "A new model starts as a [challenger], or in another state folder."
            )
        roster.serials[champion] = roster.serials.pop(saved.champion)
        notes.append(f"The saved model keeps what it has learned, and now has the id {champion!r}.")
    elif champion != saved.champion:
        if not is_written and challenger != saved.champion:
            raise InputError(
                f"[model] has no id, which would put {champion!r} in the champion's place. "
                f"{_who_is_who(saved)} Write the id of the one that is to serve."
            )
        if champion == saved.challenger and is_catching_up:
            raise InputError(
                f"{champion!r} hasn't finished learning what the ledger keeps, so it can't be "
                "promoted yet. Run it as the challenger until it has."
            )
        generation += 1
        roster.champions.append((generation, roster.serials[champion]))
        notes.append(f"Promoted {champion!r} over {saved.champion!r}, as generation {generation}.")
    roster.champion, roster.challenger = champion, challenger
    roster.has_own_id |= is_written

    running = [id_ for id_ in (champion, challenger) if id_]
    for id_ in running:
        if id_ in saved.set_aside:
            roster.set_aside.remove(id_)
            notes.append(f"{id_!r} is back. It hasn't learned the labels that came meanwhile.")
        elif id_ not in roster.serials:
            roster.last_serial += 1
            roster.serials[id_] = roster.last_serial
            notes.append(f"The challenger {id_!r} is new.")
    for id_ in filter(None, (saved.challenger, saved.champion)):
        if id_ in roster.serials and id_ not in running:
            if id_ == saved.challenger and is_catching_up:  # the ledger has all that it knew
                del roster.serials[id_]
                notes.append(f"The challenger {id_!r} was still learning the ledger, and is gone.")
            else:
                roster.set_aside.append(id_)
                notes.append(f"{id_!r} is no longer in the config, and is set aside under its id.")
    while len(roster.set_aside) > MOST_SET_ASIDE:
        # Those that never served go first.
        served = {serial for _, serial in roster.champions}
        id_ = min(roster.set_aside[:-2], key=lambda id_: roster.serials[id_] in served)
        roster.set_aside.remove(id_)
        del roster.serials[id_]
        notes.append(f"{id_!r} is deleted, since only {MOST_SET_ASIDE} models are kept aside.")
    return Reassigned(roster, generation, notes)


def _who_is_who(roster: Roster) -> str:
    parts = [f"The state's champion is {roster.champion!r}"]
    parts += [f"its challenger is {roster.challenger!r}"] if roster.challenger else []
    parts += [f"it has set aside {', '.join(map(repr, roster.set_aside))}"] * bool(roster.set_aside)
    return f"{'; '.join(parts)}."
