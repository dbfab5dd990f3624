"""The running service's rate on Apache Kafka, for the same rows as JSON, Avro and Protobuf.

It needs Java, and `make kafka-jars`. The topics are filled first, and each run is timed from when
a fifth of the rows have their scores.
"""

import os
import sys
import time
import uuid
from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from confluent_kafka import Consumer, Producer, TopicPartition

from benchmarks import options
from benchmarks.report import Ratio, describe_machine, print_ratios, progress, results
from benchmarks.rig import processes
from benchmarks.streams import Stream
from tests.apache_kafka import jars
from tests.apache_kafka.cluster import Cluster, apache_kafka
from tests.registry import payments
from tests.registry.stand_in import StandIn
from tests.registry.writers import Writers, proto, record

_STALL_SECONDS = 120

Messages = dict[str, list[bytes]]  # by format


def main() -> None:
    parser = options.make_parser("formats", __doc__)
    parser.add_argument("--repeats", type=options.positive, default=5)
    arguments, streams = options.parse(parser)
    if lack := jars.missing():
        sys.exit(lack)
    ratios = []
    with TemporaryDirectory() as folder, apache_kafka(Path(folder)) as kafka, StandIn() as registry:
        writers = Writers(registry.url)
        for stream in [None, *streams]:
            if stream is None:
                title, schema = "Typed payments", payments.SCHEMA
                messages = payments.in_each_format(writers, len(streams[0]))
            else:
                title, schema = f"{stream.n_features} doubles", {"numeric": stream.names}
                messages = _as_doubles(writers, stream)
            sections = {"schema": schema, "schema_registry": {"url": registry.url}}
            rates = _rates(kafka, sections, messages, arguments.repeats)
            for name in ("Avro", "Protobuf"):
                ratios.append(Ratio(f"{title}: {name}", "rows/s", rates[name], rates["JSON"]))
    results.print(f"{describe_machine()}. Load over 5 minutes: {os.getloadavg()[1]:.1f}")
    print_ratios("Kafka in to scores out, against JSON", ratios)


def _as_doubles(writers: Writers, stream: Stream) -> Messages:
    """Only a column that has gaps is nullable."""
    frame = stream.frame().with_row_index("id").cast({"id": str, "label": bool})
    has_gaps = {name: frame[name].has_nulls() for name in stream.names}
    avro = {name: ["null", "double"] if gaps else "double" for name, gaps in has_gaps.items()}
    protobuf = {name: "optional double" if gaps else "double" for name, gaps in has_gaps.items()}
    write_avro = writers.avro(record(id="string", **avro, label="boolean"))
    write_protobuf = writers.protobuf(proto(id="string", **protobuf, label="optional bool"))
    return {
        "JSON": frame.write_ndjson().encode().splitlines(),
        "Avro": list(map(write_avro, frame.iter_rows(named=True))),
        "Protobuf": list(map(write_protobuf, frame.iter_rows(named=True))),
    }


def _rates(
    kafka: Cluster, sections: dict[str, Any], messages: Messages, repeats: int
) -> dict[str, list[float]]:
    """In turns, so that a slow spell of the machine falls on every format."""
    topics = {name: _filled_topic(kafka, values) for name, values in messages.items()}
    rates = defaultdict(list)
    for _ in range(repeats):
        for name, topic in topics.items():
            rates[name].append(_rate(kafka, sections, topic, len(messages[name])))
            progress.print(f"{name}: {rates[name][-1]:,.0f} rows/s")
    return rates


def _filled_topic(kafka: Cluster, values: list[bytes]) -> str:
    kafka.create_topic(topic := uuid.uuid4().hex, 1)
    producer = Producer({"bootstrap.servers": kafka.address, "queue.buffering.max.messages": 0})
    for value in values:
        producer.produce(topic, value)
    producer.flush(_STALL_SECONDS)
    return topic


def _rate(kafka: Cluster, sections: dict[str, Any], topic: str, count: int) -> float:
    run = uuid.uuid4().hex
    outputs = {f"{role}_topic": f"{run}-{role}" for role in ("scores", "served", "dead_letters")}
    for name in outputs.values():
        kafka.create_topic(name, 1)
    own = {"bootstrap_servers": kafka.address, "group_id": run, "transactions_topic": topic}
    watcher = Consumer({"bootstrap.servers": kafka.address, "group.id": "watcher"})
    scores = TopicPartition(outputs["scores_topic"], 0)

    def wait_for(n_scores: int) -> tuple[int, float]:
        deadline = time.perf_counter() + _STALL_SECONDS
        while (n_done := watcher.get_watermark_offsets(scores, 10)[1]) < n_scores:
            if time.perf_counter() > deadline:
                raise RuntimeError(f"The service has stalled at {n_done:,} of {count:,} messages.")
            time.sleep(0.02)
        return n_done, time.perf_counter()

    with processes.csarf(sections | {"kafka": own | outputs}):
        first, start = wait_for(count // 5)
        if first > count // 2:
            sys.exit("The service was half done before the timing began. Give it more --rows.")
        last, end = wait_for(count)
    watcher.close()
    return (last - first) / (end - start)


if __name__ == "__main__":
    main()
