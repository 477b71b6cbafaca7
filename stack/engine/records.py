"""Reads a topic's committed records as text."""

import io
import json
import time
from functools import cache

import fastavro
from fastavro.types import Schema
from kafka import KafkaConsumer, TopicPartition

from stack.engine.http import local_session


def first_records(
    bootstrap: str, registry: str, topic: str, count: int, *, avro: bool, patience: float
) -> list[str]:
    """Up to `count` values, or fewer if no more arrive within `patience` seconds."""
    values: list[bytes | None] = []
    deadline = time.monotonic() + patience
    with KafkaConsumer(
        bootstrap_servers=bootstrap,
        isolation_level="read_committed",
        auto_offset_reset="earliest",
        fetch_max_wait_ms=50,
    ) as consumer:
        consumer.assign([TopicPartition(topic, number) for number in consumer.partitions_for_topic(topic)])
        while len(values) < count and time.monotonic() < deadline:
            values += [
                record.value for records in consumer.poll(timeout_ms=100).values() for record in records
            ]
    return [_as_text(value, registry if avro else None) for value in values[:count]]


def _as_text(value: bytes | None, registry: str | None) -> str:
    if value is None:
        return "(deleted)"
    if registry and value[:1] == b"\0":
        schema = _schema(registry, int.from_bytes(value[1:5]))
        return json.dumps(
            fastavro.schemaless_reader(io.BytesIO(value[5:]), schema), ensure_ascii=False, default=str
        )
    return value.decode(errors="backslashreplace")


@cache
def _schema(registry: str, schema_id: int) -> Schema:
    with local_session() as http:
        return fastavro.parse_schema(
            json.loads(http.get(f"{registry}/schemas/ids/{schema_id}", timeout=30).json()["schema"])
        )
