import pytest

from csarf.errors import InputError
from csarf.forest.catalog import NAMES, name_of, parameters_of


def test_each_name_leads_to_its_strategy_and_back():
    parameters = [parameters_of(name) for name in NAMES]

    assert [p.strategy for p in parameters] == [
        "global",
        "local",
        "calibrated",
        "boosted",
        "arf",
        "arf-re",
        "lightgbm",
    ]
    assert tuple(map(name_of, parameters)) == NAMES


def test_an_unknown_name_is_answered_with_the_known_ones():
    with pytest.raises(InputError, match=r"no model named 'global'.*csarf-global.*arf-re"):
        parameters_of("global")
