import gc
import sys
from typing import NamedTuple

import pytest
from hypothesis import settings

from csarf_service import cli
from tests import quick

# No deadline: the first example may have to compile a kernel.
settings.register_profile("repeatable", derandomize=True, deadline=None, max_examples=50)
settings.load_profile("repeatable")


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="only the files of tests/quick.py")


def pytest_configure(config):
    for name in quick.MAIN_ROADS | quick.THOROUGH:
        if not (quick.TESTS / name).exists():
            raise pytest.UsageError(f"tests/quick.py lists {name}, which doesn't exist")


def pytest_ignore_collect(collection_path, config):
    """pytest doesn't ask about a file that is named on the command line, so that always runs."""
    return (config.getoption("quick") and quick.is_left_out(collection_path)) or None


def pytest_collection_modifyitems(items):
    """Those that mostly wait go first, and long files early, or one process would end alone."""
    items.sort(key=lambda item: ("/e2e/" not in item.nodeid, not item.get_closest_marker("long")))
    gc.freeze()  # collections needn't walk the libraries


class Result(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def csarf(monkeypatch, capsys, tmp_path):
    """Runs a command in this process, in the test's folder. It must exit with `status`."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(cli, "start_logging", lambda: None)  # pytest has its own handlers

    def csarf(*arguments, status=0):
        monkeypatch.setattr(sys, "argv", ["csarf", *map(str, arguments)])
        with pytest.raises(SystemExit) as exited:
            cli.main()
        result = Result(exited.value.code, *capsys.readouterr())
        assert result.status == status, result.err
        return result

    return csarf
