"""One deployment to an output topic. Scores and served records carry their writer's group."""

import logging
import time
from collections.abc import Iterator

from csarf.errors import InputError
from csarf_service.config import Kafka
from csarf_service.kafka.inspector import Inspector
from csarf_service.kafka.periodic import Periodic
from csarf_service.waiting import WaitReason

WATCH_SECONDS = 60
_SAMPLE_SIZE = 200

log = logging.getLogger(__name__)


def other_writers(inspector: Inspector, kafka: Kafka, since: float = 0.0) -> Iterator[str]:
    """A sentence for each topic whose latest records, from that time on, show another group.

    The right to read these topics is optional, so one that can't be read shows nothing.
    """
    for key in ("scores_topic", "served_topic"):
        topic = getattr(kafka, key)
        try:
            partitions = inspector.partitions(topic, ["READ"])
            records = inspector.latest(partitions, _SAMPLE_SIZE) if partitions else []
        except WaitReason:
            continue
        groups = {record.group for record in records if record.timestamp >= since}
        if others := sorted(filter(None, groups - {kafka.group_id})):
            yield (
                f"The topic {topic!r} has records of another deployment, whose kafka.group_id is "
                f"{others[0]!r}. Give each deployment its own kafka.{key}."
            )


class DeploymentWatch:
    """Two that start before either has written can only find each other later."""

    def __init__(self, kafka: Kafka, take_over: bool) -> None:
        self._kafka, self._take_over, self._started_at = kafka, take_over, time.time()
        self._inspector = Inspector(kafka)  # one for good, since its client can't be closed
        self._looks = Periodic(self._tell_of_others, WATCH_SECONDS)

    def require_no_other(self) -> None:
        """Only for a new group, so that a newcomer can never keep the first from restarting."""
        if not self._take_over and (found := [*other_writers(self._inspector, self._kafka)]):
            advice = "If this one replaces it, stop it and start once with --take-over."
            raise InputError(" ".join([*found, advice]))

    def keep(self) -> None:
        self._looks.poll()

    def inherits(self, timestamp: float) -> bool:
        """Whether a record that another group served at this time is now this one's to learn."""
        return self._take_over and timestamp < self._started_at

    def _tell_of_others(self) -> None:
        since = max(self._started_at, time.time() - 2 * WATCH_SECONDS)
        for sentence in other_writers(self._inspector, self._kafka, since):
            log.error("%s", sentence)
