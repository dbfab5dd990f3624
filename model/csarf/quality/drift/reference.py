"""The reference: the range that each share has had in normal windows, over a month or two."""

import numpy as np

from csarf.engine.layout import Flags, Records
from csarf.quality.drift.distances import Reference
from csarf.quality.drift.histograms import UNSEEN, Shares
from csarf.quality.drift.state import LAST_PERIOD, THIS_PERIOD, TODAY

FIRST_WINDOWS = 2  # these are taken on trust
_SETTLED_HOURS = 14 * 24  # by then it has seen each hour of the week twice
PERIOD_DAYS = 32  # two periods are kept, so every day of the month is in them
_MEETING_WINDOWS = 100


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


def add_window(state: Records, shares: Shares, is_normal: Flags) -> None:
    state["waiting"][~is_normal] = np.nan
    joining, n_windows = state["waiting"], state["n_windows"]
    if n_windows.min() < _MEETING_WINDOWS:
        is_first = n_windows < FIRST_WINDOWS
        joining[is_first] = shares[is_first]
        # Most of a long list of merchants are new at first, which says nothing of what is usual.
        is_meeting = (n_windows < _MEETING_WINDOWS) & ~is_settled(state)
        state["high"][is_meeting & ~np.isnan(joining[:, UNSEEN]), :, UNSEEN] = np.nan
    widen(state, TODAY, joining, joining)
    np.copyto(state["recent"], joining, where=joining == joining)
    state["waiting"] = shares
    state["waiting"][~is_normal] = np.nan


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
