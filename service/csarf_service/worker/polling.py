"""A scorer's calls to the learner, made again and again."""

import logging
import threading
import time
from collections.abc import Callable
from http import HTTPStatus
from typing import TYPE_CHECKING

from csarf_service import http_client
from csarf_service.config import Config

if TYPE_CHECKING:
    from httpx2 import Response

CALL_FAILURES = (OSError, ValueError)
_TIMEOUT_SECONDS = 30

log = logging.getLogger(__name__)


class LearnerRoute:
    def __init__(self, config: Config, path: str) -> None:
        assert config.scorer
        self._url = str(config.scorer.learner_url).rstrip("/") + path
        self._key = config.scorer.api_key.get_secret_value()

    def call(self, query: str = "", etag: str = "") -> "Response":
        return http_client.call(self._url + query, self._key, _TIMEOUT_SECONDS, etag=etag)

    def fault(self, what: str, error: Exception) -> str:
        cause = str(error)
        if getattr(error, "code", None) in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
            cause = "scorer.api_key must be one of the learner's admin keys"
        return f"Can't fetch the {what} from {self._url}: {cause}."


def start_polling(poll: Callable[[], str], seconds: float, what: str) -> threading.Thread:
    """On a thread, so that a learner that hangs holds up no transaction. `poll` returns a fault."""

    def poll_forever() -> None:
        told = ""
        while True:
            started, fault = time.monotonic(), poll()
            if fault != told:
                log.log(logging.ERROR if fault else logging.INFO, fault or f"{what} arrive again.")
                told = fault
            time.sleep(max(0.1, started + seconds - time.monotonic()))

    thread = threading.Thread(target=poll_forever, name=what.lower(), daemon=True)
    thread.start()
    return thread
