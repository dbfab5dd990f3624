import pytest

from csarf.errors import InputError
from csarf_service.config import load_config
from csarf_service.config.reloading import ConfigSource, reload_config
from csarf_service.config.sections import Challenger, Model
from tests.e2e.harness import to_toml
from tests.service.samples import SCHEMA, config


def test_a_challenger_takes_every_key_of_a_model(tmp_path):
    keys = {"max_alert_rate": 0.01, "initial": "b.csarf", "objective": "savings"}
    path = tmp_path / "csarf.toml"
    path.write_text(to_toml({"schema": SCHEMA, "challenger": keys, "costs": {"review": 5}}))

    settings = load_config(path)

    assert Challenger.model_fields.keys() == Model.model_fields.keys()
    assert [model.id for model in settings.models] == ["champion", "challenger"]
    assert (settings.challenger.initial, settings.savings) == (tmp_path / "b.csarf", None)


@pytest.mark.parametrize(
    ("sections", "message"),
    [
        ({"model": {"id": "challenger"}, "challenger": {}}, "both have the id 'challenger'"),
        ({"challenger": {"id": "../x"}}, "challenger.id"),
        ({"challenger": {"n_modles": 2}}, "did you mean n_models"),
        ({"challenger": {"objective": "savings"}}, 'challenger.objective = "savings" needs'),
        ({"challenger": {"ignore": ["agee"]}}, "challenger.ignore lists 'agee'.*did you mean age"),
        ({"model": {"ignore": ["card"]}}, r'write "card_\*"'),
        ({"model": {"ignore": ["*"]}}, "model.ignore leaves no feature"),
    ],
)
def test_a_fault_is_named(sections, message):
    with pytest.raises(InputError, match=message):
        config({"entities": ["card"]}, **sections)


def test_a_reload_gives_each_model_its_own_threshold_and_a_swap_needs_a_restart(tmp_path):
    def written(**models):
        (tmp_path / "csarf.toml").write_text(to_toml({"schema": SCHEMA} | models))
        return ConfigSource(tmp_path / "csarf.toml", {})

    a, b = {"id": "a", "threshold": 0.1}, {"id": "b", "threshold": 0.2}
    running = load_config(*written(model=a, challenger=b))

    retuned = reload_config(written(model=a, challenger=b | {"threshold": 0.3}), running)
    assert (retuned.changed, retuned.needs_restart) == (["challenger.threshold"], [])
    swapped = reload_config(written(model=b, challenger=a), running)
    assert (swapped.changed, swapped.config.model.threshold) == ([], 0.1)
    assert {"model.id", "challenger.id"} <= set(swapped.needs_restart)
    assert reload_config(written(model=a), running).needs_restart == ["challenger"]
