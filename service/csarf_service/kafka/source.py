"""The learner's inputs: its topics, its place in each, and its lease on the group."""

import copy
from collections.abc import Mapping, Sequence
from operator import attrgetter

from csarf_service.config import Config, Role
from csarf_service.core.decode.erasures import is_erasure
from csarf_service.core.merge import Held
from csarf_service.core.messages import Partition, Position, Positions, Record
from csarf_service.kafka import acls, clients
from csarf_service.kafka.cursor import Cursor
from csarf_service.kafka.deployments import DeploymentWatch
from csarf_service.kafka.group import Group
from csarf_service.kafka.handover import Handover
from csarf_service.kafka.lease import LearnerLease
from csarf_service.kafka.periodic import Periodic
from csarf_service.kafka.reader import Prepare, Reader
from csarf_service.kafka.topic_ids import counted_incarnation
from csarf_service.kafka.topics import TOPICS_SECONDS, Topic


class KafkaSource(Reader):
    """Every partition of them, outside any consumer group."""

    def __init__(
        self,
        config: Config,
        role: Role,
        state_id: str,
        saved: Positions,
        take_over: bool,
        prepare: Prepare,
    ) -> None:
        self._config, self._role = config, role
        kafka, folder = self._config.kafka, self._config.state.directory
        self._saved = copy.deepcopy(saved)
        if self._role == "learner":  # the scorers read on from there
            self._saved.pop(kafka.transactions_topic, None)
        self._group = Group(kafka, kafka.group_id)
        consumer = clients.consumer(kafka, kafka.group_id)
        super().__init__(kafka, consumer, counted_incarnation, self._prepare_for)
        self._fetch_schemas = prepare
        self._handover: Handover | None = None  # only while taking over from scorers
        self._lease = LearnerLease(self._group, state_id, folder, take_over)
        self._watch = DeploymentWatch(kafka, take_over)
        self._looks = Periodic(self._look, TOPICS_SECONDS)
        self._unfollowed: dict[str, Topic] | None = None
        self.partitions: list[Partition] = []

    def follow_topics(self) -> bool:
        """Looks every few seconds. Returns whether there is a partition that it didn't know."""
        if self.partitions:
            self._lease.keep()
            self._watch.keep()
            self._unfollowed = self._looks.poll() or self._unfollowed
        else:
            self._unfollowed = self._start()
        if not (inputs := self._unfollowed):
            return False
        for name, topic in inputs.items():
            self._follow(name, *topic)
            self._ids.compare(name, topic.id, self._cursors.values())
        is_new = not self._cursors.keys() <= set(self.partitions)
        self.partitions, self._unfollowed = list(self._cursors), None
        return is_new

    def read(self, held: Mapping[Partition, Held]) -> list[Record]:
        records = super().read(held)
        for record in filter(attrgetter("group"), records):
            if self._watch.inherits(record.timestamp):
                record.group = None
        return records

    def require_all_readable(self) -> None:
        """One partition that can't be read holds up the merge of all."""
        self._looks.require_an_answer(since=self.heard_at)
        super().require_all_readable()

    def positions(self, held: Mapping[Partition, Held]) -> Positions:
        positions = {topic: dict(saved) for topic, saved in self._saved.items()}
        for (topic, number), cursor in self._cursors.items():
            positions[topic][number] = cursor.merged(held.get((topic, number)))
        return positions

    def commit(self, saved: Positions) -> None:
        known = (key for key in self.partitions if key[1] in saved.get(key[0], ()))
        self._lease.commit({(topic, number): saved[topic][number] for topic, number in known})

    def close(self) -> None:
        self._lease.release()
        super().close()

    def _prepare_for(self, records: Sequence[Record]) -> None:
        """A request to forget must not overtake what was sent before it to another partition."""
        self._fetch_schemas(records)
        labels = self._config.kafka.labels_topic
        if any(record.topic == labels and is_erasure(record.value) for record in records):
            for key, cursor in self._cursors.items():
                cursor.expect(self._spans.of(key)[1])

    def _look(self) -> dict[str, Topic]:
        kafka, needs = self._config.kafka, acls.topics(self._config, self._role)
        read = [topic for topic, operations in needs.items() if "READ" in operations]
        if kafka.served_topic in self._saved:  # scorers may have left some there
            read.append(kafka.served_topic)
        inputs = self._topics.look_at(read)
        self._topics.ensure([kafka.scores_topic, kafka.dead_letters_topic])
        return inputs

    def _start(self) -> dict[str, Topic]:
        kafka, inputs = self._config.kafka, self._look()
        partitions = [(name, n) for name, topic in inputs.items() for n in topic.partitions]
        of_other_roles = {kafka.transactions_topic, kafka.served_topic} - inputs.keys()
        if not self._lease.acquire(partitions, [(name, 0) for name in of_other_roles]):
            self._watch.require_no_other()
        had_scorers = kafka.served_topic in self._saved
        if self._role == "all" and had_scorers and kafka.transactions_topic not in self._saved:
            self._handover = self._handover or Handover(kafka, self._topics, self._spans)
            committed, new = self._handover.starts()
            self._saved[kafka.transactions_topic] = {
                n: at for (_, n), at in (new | committed).items()
            }
            self._handover.close()
        return inputs

    def _follow(self, topic: str, numbers: Sequence[int], topic_id: str) -> None:
        """Take up those of these partitions that aren't being read."""
        saved, starts = self._saved.get(topic, {}), {}
        # A partition that was added later holds nothing from before the start.
        starts_at_end = self._config.kafka.start == "latest" and not saved
        for number in numbers:
            if number not in saved:
                first, end = self._spans.of((topic, number))
                starts[number] = Position(end if starts_at_end else first)
        saved = self._saved[topic] = saved | starts
        for number in numbers:
            self._cursors.setdefault((topic, number), Cursor((topic, number), saved[number]))
        for key, cursor in list(self._cursors.items()):
            # A broker that lags also gives too few, and then under the same id.
            is_same = cursor.position.topic_id and not cursor.is_of_another(topic_id)
            if key[0] == topic and key[1] not in numbers and not is_same:  # recreated with fewer
                cursor.state = "replaced"
                cursor.place((0, 0), "", self.losses, counted_incarnation)
                saved[key[1]] = self._cursors.pop(key).position
