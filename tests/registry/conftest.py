import pytest

from tests.registry.reading import Reading
from tests.registry.stand_in import StandIn
from tests.registry.writers import Writers


@pytest.fixture
def registry():
    with StandIn() as registry:
        yield registry


@pytest.fixture
def writers(registry):
    return Writers(registry.url)


@pytest.fixture
def reading(registry):
    """Keywords are the schema's keys."""
    return lambda sections=None, **schema: Reading(registry.url, schema, **sections or {})
