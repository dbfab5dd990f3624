"""The suite of `make test-slow`, which has the end-to-end tests' fixtures."""

from tests.e2e.conftest import *  # noqa: F403
