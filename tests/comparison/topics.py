"""The oracle's input, and what its jobs have read and written."""

import json
import random
import time
from collections import Counter
from datetime import datetime, timedelta

from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaError, Producer
from confluent_kafka import TopicPartition as Partition
from confluent_kafka.admin import AdminClient, OffsetSpec

PATIENCE_S = 300
# In the middle of every window, session and interval that the jobs use.
CUT_S, END_S = 170, 340
_FAR_FUTURE_S = 3600
_CUSTOMERS, _NOTES = ["ann", "bob", "cy", "di"], ["a", "b", "c"]


def _input():
    """For each topic: (second, key, value), in order of time. The last row closes every window."""
    draw = random.Random(1)
    amounts = iter(draw.sample(range(1, 1000), 300))  # No ties, which Flink may break either way.

    def rows(step, first, time_column, make, *columns):
        for second in [*range(first, END_S, step), _FAR_FUTURE_S]:
            # Some keys go quiet before the cut, so that later rows cannot cover up a stale one.
            is_early = second < CUT_S and draw.random() < 0.3
            row = make() | {column: f"early {draw.randrange(2)}" for column in columns * is_early}
            row |= {time_column: str(datetime(2026, 1, 1) + timedelta(seconds=second))}
            yield second, json.dumps({"person": row["person"]}) if "person" in row else None, json.dumps(row)

    def order():
        who = {"id": f"o{draw.randrange(12)}", "customer": draw.choice(_CUSTOMERS)}
        return who | {"amount": next(amounts), "fee": draw.randrange(1, 9), "note": draw.choice(_NOTES)}

    def refund():
        return {"id": f"o{draw.randrange(12)}", "paid": next(amounts), "reason": draw.choice(_NOTES)}

    def person():
        return {"person": draw.choice(_CUSTOMERS), "tier": draw.choice(_NOTES), "rate": next(amounts)}

    return {
        "orders": list(rows(6, 0, "ts", order, "id", "customer", "note")),
        "orders2": list(rows(6, 3, "ts", order, "id", "customer", "note")),
        "refunds": list(rows(12, 1, "rts", refund, "id", "reason")),
        "people": list(rows(24, 2, "since", person, "person")),
    }


INPUT = _input()


class Topics:
    """Each topic has one partition."""

    def __init__(self, bootstrap):
        self._client = {"bootstrap.servers": bootstrap, "log_level": 3}
        self._admin = AdminClient(self._client)

    def feed(self, prefix, *, after_the_cut):
        producer = Producer(self._client | {"enable.idempotence": True})
        for topic, rows in INPUT.items():
            for second, key, value in rows:
                if (second >= CUT_S) == after_the_cut:
                    producer.produce(prefix + topic, value, key)
        assert producer.flush(PATIENCE_S) == 0

    def ends(self, topics):
        """Past everything written, committed or not."""
        asked = self._admin.list_offsets({Partition(topic, 0): OffsetSpec.latest() for topic in topics})
        return {partition.topic: answer.result(PATIENCE_S).offset for partition, answer in asked.items()}

    def read(self, topics):
        """Each topic's (key, value) records, once every transaction that has written so far is over."""
        pending, records = self.ends(topics), {topic: [] for topic in topics}
        options = {"isolation.level": "read_committed", "enable.partition.eof": True, "fetch.wait.max.ms": 20}
        consumer = Consumer(self._client | options | {"group.id": "oracle", "enable.auto.commit": False})
        consumer.assign([Partition(topic, 0, OFFSET_BEGINNING) for topic in topics])
        deadline = time.monotonic() + PATIENCE_S
        while pending:
            assert time.monotonic() < deadline, f"transactions stay open in {sorted(pending)}"
            if (message := consumer.poll(1)) is None:
                continue
            if not message.error():
                records[message.topic()].append((message.key(), message.value()))
            elif message.error().code() != KafkaError._PARTITION_EOF:
                raise AssertionError(message.error())
            elif message.offset() >= pending.get(message.topic(), 0):
                pending.pop(message.topic(), None)
        consumer.close()
        return records


def contents(records):
    """The rows that upserts, Debezium changes or plain records leave, each with its count."""
    rows, upserted = Counter(), {}
    for key, value in records:
        row = json.loads(value) if value else None
        if key:
            upserted[key] = row
        elif "op" in row:
            rows[json.dumps(row["after"] or row["before"])] += 1 if row["after"] else -1
        else:
            rows[json.dumps(row)] += 1
    rows.update(json.dumps(row) for row in upserted.values() if row)
    return {row: count for row, count in rows.items() if count}
