"""When a column's alarm begins and ends. While it lasts, the reference stands still."""

from csarf.engine.layout import Records
from csarf.quality.drift import reference
from csarf.quality.drift.histograms import Shares
from csarf.quality.drift.state import ALARMS, THIS_PERIOD, TODAY

_NORMAL_WINDOWS = 3  # in a row, end an alarm
_LASTING_HOURS, _LASTING_WINDOWS = 7 * 24, 10
_MOST_WINDOWS = 100_000  # in case the stream's time stands still
_HABIT_EPISODES, _EPISODES_APART_HOURS, _EPISODES_FORGOTTEN_HOURS = 3, 12, 35 * 24


def follow(
    state: Records, shares: Shares, test: int, severity: float, hours: int, is_strict: bool
) -> bool:
    """For a column that has an alarm, or gets one. Returns whether the change has come to stay."""
    (column,) = state
    if column["severity"] < 1:
        _begin(state, is_strict)
    else:
        column["alarm_hours"] += hours
    column["alarm_windows"] += 1
    column["n_normal"] = 0 if severity >= 1 else column["n_normal"] + 1
    if severity >= 1:
        reference.widen(state, ALARMS, shares, shares)
    if severity >= 1 or column["n_normal"] == _NORMAL_WINDOWS:
        column["shown"], column["test"], column["severity"] = shares, test, severity
    if column["severity"] < 1 and column["n_episodes"] >= _HABIT_EPISODES:
        # What came and went on three days is part of a cycle, such as a nightly billing run.
        reference.widen(state, THIS_PERIOD, state["low"][:, ALARMS], state["high"][:, ALARMS])
        column["n_episodes"] = 0
    n_windows = column["alarm_windows"]
    has_lasted = column["alarm_hours"] >= _LASTING_HOURS and n_windows >= _LASTING_WINDOWS
    return bool(severity >= 1 and (has_lasted or n_windows >= _MOST_WINDOWS))


def _begin(state: Records, is_strict: bool) -> None:
    (column,) = state
    column["alarm_hours"] = column["alarm_windows"] = 0
    if is_strict:  # a gradual change has been entering today's range
        reference.clear(state, TODAY)
    if not column["n_episodes"] or column["episode_hours"] > _EPISODES_FORGOTTEN_HOURS:
        column["n_episodes"], column["episode_hours"] = 1, 0
        reference.clear(state, ALARMS)
    elif column["episode_hours"] >= _EPISODES_APART_HOURS:
        column["n_episodes"], column["episode_hours"] = column["n_episodes"] + 1, 0
