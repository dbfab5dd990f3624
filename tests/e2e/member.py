"""A scorer's real reader on a real broker, stepped by the test as the scorer's job would."""

import contextlib

from csarf_service.kafka.group_consumer import GroupConsumer
from csarf_service.waiting import WaitReason
from tests.waiting import eventually


class Member:
    def __init__(self, config):
        self.consumer = GroupConsumer(config, drain=lambda: None, prepare=lambda _: None)
        self.records, self.is_open = [], True

    @property
    def ids(self):
        return [record.made_id for record in self.records]

    @property
    def losses(self):
        return self.consumer.losses.records, self.consumer.losses.partitions

    def step(self):
        with contextlib.suppress(WaitReason):
            self.consumer.follow_topics()
            self.consumer.commit()
            self.records += self.consumer.read({})

    def until(self, check):
        eventually(lambda: self.step() or check(), what=lambda: self.ids)
        return self

    def until_read(self, count):
        self.until(lambda: len(self.records) >= count and not self.consumer.unread)
        assert len(self.records) == count
        return self

    def close(self):
        if self.is_open:
            self.consumer.close()
        self.is_open = False
