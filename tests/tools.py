"""Programs that some tests need and pip doesn't install."""

import os
import shutil

import pytest


def skip_without(what_is_missing):
    """If anything is, the test skips, or fails where tools are required."""
    if what_is_missing and os.environ.get("CSARF_TEST_REQUIRE_TOOLS") == "1":
        pytest.fail(f"{what_is_missing}, and CSARF_TEST_REQUIRE_TOOLS=1", pytrace=False)
    if what_is_missing:
        pytest.skip(what_is_missing)


def require(program):
    """The path of `program`."""
    path = shutil.which(program)
    skip_without(None if path else f"{program} is not on PATH")
    return path
