"""The reference: the range that each share has had in normal windows, over a month or two."""

import numpy as np

from csarf.engine.layout import Flags, Records
from csarf.quality.drift.distances import Reference
from csarf.quality.drift.histograms import UNSEEN, Shares
from csarf.quality.drift.state import HELD, LAST_PERIOD, THIS_PERIOD, TODAY

FIRST_WINDOWS = 2  # these are taken on trust
_SETTLED_HOURS = 14 * 24  # by then it has seen each hour of the week twice
PERIOD_DAYS = 32  # two periods are kept, so every day of the month is in them
_MEETING_WINDOWS = 100
_SUSPECT_SEVERITY, _MOST_HELD_HOURS = 0.15, 2


def is_settled(state: Records) -> Flags:
    is_old: Flags = state["hours"] >= _SETTLED_HOURS
    return is_old


def reference_of(state: Records, is_strict: Flags) -> Reference:
    """A strict one leaves out today, or a change that took hours would carry it along."""
    bounds = []
    for field, widest in (("low", np.fmin), ("high", np.fmax)):
        spans = state[field]
        earlier = widest(spans[:, THIS_PERIOD], spans[:, LAST_PERIOD])
        bounds.append(widest(earlier, spans[:, TODAY]))
        bounds[-1][is_strict] = earlier[is_strict]
    return Reference(bounds[0], bounds[1], state["recent"])


def add_window(
    state: Records, shares: Shares, is_normal: Flags, severity: Shares, hours: int
) -> None:
    state["waiting"][~is_normal] = np.nan
    joining, n_windows = state["waiting"], state["n_windows"]
    if n_windows.min() < _MEETING_WINDOWS:
        is_first = n_windows < FIRST_WINDOWS
        joining[is_first] = shares[is_first]
        # Most of a long list of merchants are new at first, which says nothing of what is usual.
        is_meeting = (n_windows < _MEETING_WINDOWS) & ~is_settled(state)
        state["high"][is_meeting & ~np.isnan(joining[:, UNSEEN]), :, UNSEEN] = np.nan
    is_suspect = severity >= _SUSPECT_SEVERITY
    if is_suspect.any() or state["is_held"].any():
        _hold(state, is_suspect & is_normal, is_normal, hours)
    widen(state, TODAY, joining, joining)
    np.copyto(state["recent"], joining, where=joining == joining)
    state["waiting"] = shares
    state["waiting"][~is_normal] = np.nan


def _hold(state: Records, is_suspect: Flags, is_normal: Flags, hours: int) -> None:
    """A release that reaches one server at a time mustn't carry the reference along with it."""
    state["held_hours"] = (state["held_hours"] + hours) * is_suspect
    is_held = is_suspect & (state["held_hours"] < _MOST_HELD_HOURS)
    for at in np.flatnonzero(is_held | (state["is_held"] > 0)).tolist():
        column = state[at : at + 1]
        if is_held[at]:
            widen(column, HELD, column["waiting"], column["waiting"])
            column["waiting"] = np.nan
        else:
            if is_normal[at]:
                widen(column, TODAY, column["low"][:, HELD], column["high"][:, HELD])
            clear(column, HELD)
    state["is_held"] = is_held


def end_day(state: Records) -> None:
    widen(state, THIS_PERIOD, state["low"][:, TODAY], state["high"][:, TODAY])
    clear(state, TODAY)


def end_period(state: Records) -> None:
    for field in ("low", "high"):
        state[field][:, LAST_PERIOD] = state[field][:, THIS_PERIOD]
    clear(state, THIS_PERIOD)


def widen(state: Records, span: int, low: Shares, high: Shares) -> None:
    np.fmin(state["low"][:, span], low, out=state["low"][:, span])
    np.fmax(state["high"][:, span], high, out=state["high"][:, span])


def clear(state: Records, span: int) -> None:
    state["low"][:, span] = state["high"][:, span] = np.nan
