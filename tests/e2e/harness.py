"""Real processes and real Kafka clients, as the end-to-end tests drive them."""

import contextlib
import json
import os
import re
import resource
import signal
import subprocess
import sys
import uuid

import httpx2
from confluent_kafka import Consumer, Producer, TopicPartition
from prometheus_client.parser import text_string_to_metric_families

from tests.service.samples import encode
from tests.waiting import eventually

CSARF = [sys.executable, "-m", "csarf_service"]


def run(*arguments, **options):
    command = [*CSARF, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=300, **options)


def process_state(pid):
    """T if it is frozen, and nothing once it has ended."""
    listing = subprocess.run(["ps", "-o", "state=", "-p", str(pid)], capture_output=True, text=True)
    return listing.stdout.strip()[:1].replace("Z", "")


@contextlib.contextmanager
def files_limited_to(n_bytes):
    """A full disk that needs no root."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (n_bytes, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def to_toml(sections):
    return "".join(
        f"[{name}]\n" + "".join(f"{json.dumps(k)} = {json.dumps(v)}\n" for k, v in keys.items())
        for name, keys in sections.items()
    )


class Running:
    """A `csarf serve` or `csarf demo` process on a free port."""

    def __init__(self, folder, *arguments, program=CSARF, port=0, **options):
        self._log = folder / f"{uuid.uuid4().hex}.log"
        with self._log.open("w") as log:
            self.process = subprocess.Popen(
                [*program, *map(str, arguments), "--port", str(port)],
                cwd=folder,
                stdout=log,
                stderr=log,
                start_new_session=True,
                **options,
            )

    @property
    def log(self):
        return self._log.read_text()

    def until(self, check, seconds=120):
        """Wait for `check`, and fail with the log if the process ends first."""

        def checked():
            is_running = self.process.poll() is None
            result = check()
            assert result or is_running, self.log
            return result

        return eventually(checked, seconds, what=lambda: f"{check}\n{self.log}")

    def listening(self):
        pattern = r"(?:on|Status +) (http://127\.0\.0\.1:\d+)"
        found = self.until(lambda: re.search(pattern, self.log), 400)  # it may have to compile
        self.url = found[1]
        # Dropped long before the server would, which could close one under a request.
        limits = httpx2.Limits(keepalive_expiry=1)
        self.http = httpx2.Client(base_url=self.url, timeout=30, limits=limits, trust_env=False)
        return self

    def ready(self):
        self.listening().until(lambda: self.http.get("/readyz").status_code == 200)
        return self

    def metric(self, name, **labels):
        """The sum of the samples that have these labels."""
        families = text_string_to_metric_families(self.http.get("/metrics").text)
        samples = [s for family in families for s in family.samples if s.name == name]
        assert samples, name
        return sum(s.value for s in samples if labels.items() <= s.labels.items())

    @property
    def worker_pid(self):
        return int(subprocess.check_output(["pgrep", "-P", str(self.process.pid)]))

    def quality(self):
        return self.http.get("/v1/quality").json()["all"]

    def until_graded(self, count):
        self.until(lambda: self.quality()["graded"] >= count)
        assert self.quality()["graded"] == count

    def stop(self, how=signal.SIGTERM):
        """Signal the whole group, as a terminal or systemd does. Returns the exit status."""
        if self.process.poll() is None:
            os.killpg(self.process.pid, how)
        return self.process.wait(60)


class Topics:
    """A test's own topics and group on a broker."""

    def __init__(self, broker):
        self.broker, self.group = broker, f"test-{uuid.uuid4().hex[:8]}"
        self.client = {"bootstrap.servers": broker.address, "log_level": 0}

    def name(self, role):
        return f"{self.group}-{role}"

    def settings(self):
        roles = ["transactions", "labels", "served", "scores", "dead_letters"]
        kafka = {"bootstrap_servers": self.broker.address, "group_id": self.group}
        return {
            "kafka": kafka | {f"{role}_topic": self.name(role) for role in roles},
            "kafka.client": self.broker.client_settings,
        }

    def variables(self):
        """The same broker, topics and group, as overrides of any config file."""
        settings = self.settings()
        client = {f"client__{k.replace('.', '_')}": v for k, v in settings["kafka.client"].items()}
        return {
            f"CSARF_KAFKA__{k.upper()}": str(v) for k, v in (settings["kafka"] | client).items()
        }

    def transact(self, messages, is_aborted=False):
        """Sends them in one of Kafka's transactions."""
        producer = Producer(self.client | {"transactional.id": self.group})
        producer.init_transactions(60)
        producer.begin_transaction()
        for message in messages:
            producer.produce(self.name("transactions"), encode(message), partition=0)
        producer.flush(60)
        (producer.abort_transaction if is_aborted else producer.commit_transaction)(60)

    def send(self, messages, role="transactions", **options):
        failures = []
        # A new partition can refuse the first batch, and the second would then overtake its retry.
        producer = Producer(self.client | {"message.max.bytes": 5_000_000, "max.in.flight": 1})
        topic = self.name(role)
        if not producer.list_topics(topic, timeout=30).topics[topic].partitions:
            self.broker.create_topic(topic, 1)
        for message in messages:
            producer.produce(
                topic,
                encode(message),
                on_delivery=lambda error, _: error and failures.append(error),
                **{"partition": 0} | options,
            )
        assert producer.flush(60) == 0
        assert not failures

    def consumer(self, group=None):
        settings = {"group.id": group or self.group, "enable.auto.commit": False}
        return Consumer(self.client | settings | self.broker.client_settings)

    def committed(self, group=None, partition=0):
        """On the transactions."""
        with contextlib.closing(self.consumer(group)) as consumer:
            return consumer.committed([TopicPartition(self.name("transactions"), partition)], 30)[0]

    def commit(self, offsets, group=None, metadata=""):
        """As a tool would."""
        topic = self.name("transactions")
        commits = [TopicPartition(topic, *at, metadata) for at in enumerate(offsets)]
        with contextlib.closing(self.consumer(group)) as consumer:
            consumer.commit(offsets=commits, asynchronous=False)

    def read(self, role):
        """Everything that is on a topic now."""
        topic, consumer, messages = self.name(role), self.consumer(), []
        partitions = consumer.list_topics(topic, timeout=30).topics[topic].partitions
        spans = {
            n: consumer.get_watermark_offsets(TopicPartition(topic, n), 30) for n in partitions
        }
        consumer.assign([TopicPartition(topic, n, first) for n, (first, _) in spans.items()])

        def has_all():
            messages.extend(m for m in consumer.consume(100_000, 0.05) if not m.error())
            return len(messages) >= sum(end - first for first, end in spans.values())

        eventually(has_all)
        consumer.close()
        return messages

    def scores(self, at_least=0):
        def enough():
            scores = [json.loads(message.value()) for message in self.read("scores")]
            return len(scores) >= at_least and [scores]

        return eventually(enough)[0]
