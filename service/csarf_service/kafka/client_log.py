"""librdkafka's own log, without what every client repeats at every retry."""

import logging
import re
import time

_REPEAT_SECONDS = 300
_MOST_REMEMBERED = 1000
# The client's name and thread, and the figures of one attempt.
_PARTICULARS = re.compile(r"\[[^\]]*\]|\(after .*|[0-9]+")
# [kafka.client] goes to producers and consumers alike.
_OTHER_KIND = re.compile(r"is a (producer|consumer) property and will be ignored")

_told_at: dict[str, float] = {}


def _is_news(record: logging.LogRecord) -> bool:
    if record.levelno < logging.WARNING:  # which comes only when asked for
        return True
    gist, now = _PARTICULARS.sub("", record.getMessage()), time.monotonic()
    if _OTHER_KIND.search(gist) or now - _told_at.get(gist, -_REPEAT_SECONDS) < _REPEAT_SECONDS:
        return False
    if len(_told_at) >= _MOST_REMEMBERED:
        _told_at.clear()
    _told_at[gist] = now
    return True


logger = logging.getLogger("librdkafka")
logger.setLevel(logging.DEBUG)  # the clients' log_level decides
logger.addFilter(_is_news)
