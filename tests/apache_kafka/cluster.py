"""Apache Kafka in KRaft mode on loopback, as processes that a test may kill."""

import contextlib
import signal
import subprocess
from pathlib import Path

import yaml
from confluent_kafka import Consumer, KafkaException, TopicPartition
from confluent_kafka.admin import AdminClient, NewPartitions, NewTopic

from tests.apache_kafka.jars import java, write_properties
from tests.ports import free_port
from tests.waiting import eventually

COMPOSE_FILE = Path(__file__).parents[2] / "docker-compose.yml"
_STACK = yaml.safe_load(COMPOSE_FILE.read_text())["services"]["kafka"]["environment"]
# The compose stack's settings, so that those are tested too.
_STACK_SETTINGS = {
    key.removeprefix("KAFKA_").lower().replace("_", "."): value
    for key, value in _STACK.items()
    if key.startswith("KAFKA_")
}
_QUICK = {
    "offsets.topic.num.partitions": 3,
    "transaction.state.log.num.partitions": 1,
    "group.min.session.timeout.ms": 1000,
    "log.cleaner.dedupe.buffer.size": 4_000_000,
    "log.initial.task.delay.ms": 0,
    "log.retention.check.interval.ms": 500,
}


class Node:
    """A broker that is also a controller. Its HOST listener is the one that can need a login."""

    def __init__(self, folder, number):
        self.number, self._folder = number, folder / str(number)
        self.ports = {name: free_port() for name in ("CONTAINERS", "HOST", "CONTROLLER")}
        self._settings, self._log = self._folder / "server.properties", self._folder / "log"
        self.process = None

    def format(self, settings):
        self._folder.mkdir(parents=True)
        listeners = [f"{name}://127.0.0.1:{port}" for name, port in self.ports.items()]
        own = {
            "node.id": self.number,
            "log.dirs": self._folder / "data",
            "listeners": ",".join(listeners),
            "advertised.listeners": ",".join(listeners[:2]),
        }
        write_properties(self._settings, settings | own)
        flags = "--cluster-id", _STACK["CLUSTER_ID"], "--config", self._settings
        self._run(java("kafka.tools.StorageTool", "format", *flags))

    def start(self):
        self._run(java("kafka.Kafka", self._settings))

    def stop(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        self.process.wait(120)

    @property
    def log(self):
        return self._log.read_text()[-5000:]

    def _run(self, command):
        with self._log.open("a") as log:
            self.process = subprocess.Popen(command, stdout=log, stderr=log, cwd=self._folder)


class Cluster:
    """Like the mock, it has an `address`, `client_settings` and `create_topic`."""

    def __init__(self, nodes):
        self.nodes, self.client_settings = {node.number: node for node in nodes}, {}
        self.address, self.login_address = (
            ",".join(f"127.0.0.1:{node.ports[name]}" for node in nodes)
            for name in ("CONTAINERS", "HOST")
        )
        quiet = {"log_level": 0, "reconnect.backoff.max.ms": 200}
        self.admin = AdminClient({"bootstrap.servers": self.address} | quiet)

    def create_topic(self, name, partitions, replicas=None, **settings):
        """`replicas` are brokers' numbers. `retention_ms=1` sets the topic's retention.ms."""
        config = {key.replace("_", "."): str(value) for key, value in settings.items()}
        placement = {"replica_assignment": [replicas] * partitions} if replicas else {}
        topic = NewTopic(name, partitions, config=config, **placement)
        self.admin.create_topics([topic])[name].result()
        eventually(lambda: self.partitions(name))

    def delete_topic(self, name):
        self.admin.delete_topics([name])[name].result()
        eventually(lambda: not self.partitions(name))

    def grow_topic(self, name, partitions):
        self.admin.create_partitions([NewPartitions(name, partitions)])[name].result()
        eventually(lambda: len(self.partitions(name)) == partitions)

    def delete_records(self, name, partition, before):
        (request,) = self.admin.delete_records([TopicPartition(name, partition, before)]).values()
        request.result()

    def partitions(self, name):
        with contextlib.suppress(KafkaException):
            return self.admin.list_topics(name, timeout=2).topics[name].partitions
        return {}

    def leader_of(self, name, partition=0):
        return self.nodes[eventually(lambda: self.partitions(name))[partition].leader]

    def until_coordinating(self):
        """The first question about a group makes Kafka create its topic of offsets."""
        settings = {"bootstrap.servers": self.address, "group.id": "first", "log_level": 0}

        def answers():
            with contextlib.suppress(KafkaException):
                return consumer.committed([TopicPartition("any", 0)], 2)

        with contextlib.closing(Consumer(settings)) as consumer:
            eventually(answers)

    def until_whole(self):
        """Until every broker is up, and every replica is in sync."""

        def is_whole():
            for node in self.nodes.values():
                assert node.process.poll() is None, node.log
            with contextlib.suppress(KafkaException):
                found = self.admin.list_topics(timeout=1)
                partitions = [p for t in found.topics.values() for p in t.partitions.values()]
                is_in_sync = all(len(p.isrs) == len(p.replicas) for p in partitions)
                return len(found.brokers) == len(self.nodes) and is_in_sync

        eventually(is_whole, 180, lambda: "\n".join(node.log for node in self.nodes.values()))


@contextlib.contextmanager
def apache_kafka(folder, n_brokers=1, settings=None):
    nodes = [Node(folder, number) for number in range(1, n_brokers + 1)]
    voters = ",".join(f"{node.number}@127.0.0.1:{node.ports['CONTROLLER']}" for node in nodes)
    replication = {
        "controller.quorum.voters": voters,
        "default.replication.factor": n_brokers,
        "offsets.topic.replication.factor": n_brokers,
        "transaction.state.log.replication.factor": n_brokers,
        "min.insync.replicas": n_brokers // 2 + 1,
    }
    try:
        for node in nodes:
            node.format(_STACK_SETTINGS | _QUICK | replication | (settings or {}))
        for node in nodes:
            assert node.process.wait(120) == 0, node.log
            node.start()
        cluster = Cluster(nodes)
        cluster.until_whole()
        cluster.until_coordinating()
        yield cluster
    finally:
        for node in nodes:
            if node.process:
                node.stop(signal.SIGKILL)
