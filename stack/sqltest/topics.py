"""The topics of the stand-ins. Each has one partition, which keeps its rows in order."""

import time
from collections.abc import Collection, Mapping, Sequence

from kafka import KafkaConsumer, KafkaProducer, TopicPartition

from stack.errors import refusal
from stack.keeper.broker import connect
from stack.sqltest.stand_in import Record

_PATIENCE = 60


def create_topics(bootstrap: str, contents: Mapping[str, Sequence[Record]]) -> None:
    with connect(bootstrap) as broker:
        broker.create({topic: {"partitions": 1, "config": {}} for topic in contents})
    with KafkaProducer(bootstrap_servers=bootstrap, acks="all", linger_ms=5) as producer:
        sent = [
            producer.send(topic, record.value, record.key, partition=0)
            for topic, records in contents.items()
            for record in records
        ]
        for result in sent:
            result.get(_PATIENCE)


def read_topics(bootstrap: str, topics: Collection[str]) -> dict[str, list[Record]]:
    contents: dict[str, list[Record]] = {topic: [] for topic in topics}
    if not topics:
        return contents
    with KafkaConsumer(
        bootstrap_servers=bootstrap,
        auto_offset_reset="earliest",
        enable_auto_commit=False,
        fetch_max_wait_ms=10,
    ) as consumer:
        partitions = [TopicPartition(topic, 0) for topic in topics]
        consumer.assign(partitions)
        # Without transactions or compaction, each offset is a record.
        total = sum(consumer.end_offsets(partitions).values())
        deadline = time.monotonic() + _PATIENCE
        while sum(map(len, contents.values())) < total:
            if time.monotonic() > deadline:
                raise refusal("the local Kafka did not return the tests' rows", "run the command again")
            for partition, records in consumer.poll(timeout_ms=100).items():
                contents[partition.topic] += [Record(record.key, record.value) for record in records]
    return contents
