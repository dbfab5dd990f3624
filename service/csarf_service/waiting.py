"""Reasons for which work on Kafka waits, while scoring over REST goes on."""

from typing import Literal

Cause = Literal[
    "broker_unreachable",
    "login_failed",
    "not_authorized",
    "missing_topic",
    "undelivered_outputs",
    "schema_registry",
    "disk",
    "no_model",
]


class WaitReason(Exception):
    """Something outside the service that should pass. The work is tried again."""

    def __init__(self, cause: Cause, detail: str) -> None:
        super().__init__(cause, detail)
        self.cause, self.detail = cause, detail


class WorkerFailed(Exception):
    """The worker ended without being asked to, or doesn't answer."""
