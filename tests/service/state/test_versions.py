from datetime import UTC, datetime, timedelta

from csarf.forest.model import Model
from csarf.forest.parameters import Parameters
from csarf_service.state.versions import Versions

START, HOUR, DAY = datetime(2026, 1, 1, tzinfo=UTC), timedelta(hours=1), timedelta(days=1)


def keep_at(folder, moments):
    versions, model = Versions(folder), Model(Parameters(n_models=1))
    for generation, moment in enumerate(moments):
        versions.keep(model, generation, moment)
    return [version.saved_at for version in versions.kept()]


def test_24_hours_and_35_days_are_kept(tmp_path):
    days = [START + n * DAY + half * 12 * HOUR for n in range(38) for half in range(2)]
    hours = [START + 38 * DAY + n * HOUR for n in range(36)]

    kept = keep_at(tmp_path, days + hours)

    assert kept == sorted({*(START + n * DAY for n in range(5, 40)), *hours[-24:]})


def test_many_restarts_push_out_no_hour(tmp_path):
    hours = [START + n * HOUR for n in range(24)]
    restarts = [hours[-1] + timedelta(minutes=n) for n in range(1, 40)]

    assert keep_at(tmp_path, hours + restarts) == hours + restarts[-8:]


def test_a_model_that_has_learned_nothing_new_is_kept_once(tmp_path):
    versions, model = Versions(tmp_path), Model(Parameters(n_models=1))
    for hour in range(3):
        versions.keep(model, 0, START + hour * HOUR)

    assert [version.saved_at for version in versions.kept()] == [START]
