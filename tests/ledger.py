"""A chain of two jobs over numbered records, in which any loss or repeat shows."""

import json
import re
from dataclasses import dataclass

from tests import topics

KEYS = 7


def kafka(topic, **options):
    options = {"connector": "kafka", "format": "json", "scan.startup.mode": "earliest-offset"} | options
    options |= {"topic": topic, "properties.bootstrap.servers": "${kafka}"}
    return "WITH (" + ", ".join(f"'{key}' = '{value}'" for key, value in options.items() if value) + ")"


def upsert_kafka(topic):
    formats = {"key.format": "raw", "value.format": "json", "format": None, "scan.startup.mode": None}
    return kafka(topic, connector="upsert-kafka", **formats)


def decision_line(output, decision, job=""):
    """The line that Weir offers, for the job that the output names."""
    after_name = output[output.index(f"{job}: ") :] if job else output
    return re.search(rf"SET 'weir.state' = '{decision}:[0-9a-f-]+';", after_name).group()


@dataclass(frozen=True)
class Ledger:
    name: str

    @property
    def numbers(self):
        return f"{self.name}.numbers"

    @property
    def copies(self):
        return f"{self.name}.copies"

    @property
    def totals(self):
        return f"{self.name}.totals"

    @property
    def summary(self):
        return f"{self.name}.summary"

    def first_job(self, note="'a'", where="TRUE", total="SUM(n)", key="k", before=""):
        """Copies each record, and keeps a total for each key."""
        return f"""{before}
            CREATE TABLE numbers (n BIGINT, k STRING) {kafka(self.numbers)};
            CREATE TABLE copies (n BIGINT, note STRING) {kafka(self.copies)};
            CREATE TABLE totals (k STRING, total BIGINT, PRIMARY KEY (k) NOT ENFORCED)
            {upsert_kafka(self.totals)};
            INSERT INTO copies SELECT n, {note} FROM numbers;
            INSERT INTO totals SELECT {key}, {total} FROM numbers WHERE {where} GROUP BY {key};
        """

    def second_job(self, before=""):
        """Counts and adds up the first job's copies."""
        return f"""{before}
            CREATE TABLE copies (n BIGINT, note STRING) {kafka(self.copies)};
            CREATE TABLE summary (note STRING, records BIGINT, total BIGINT, PRIMARY KEY (note) NOT ENFORCED)
            {upsert_kafka(self.summary)};
            INSERT INTO summary SELECT note, COUNT(*), SUM(n) FROM copies GROUP BY note;
        """

    def send(self, bootstrap, numbers):
        topics.send(bootstrap, self.numbers, map(record, numbers))

    def copied(self, bootstrap):
        return sorted(row["n"] for row in topics.json_rows(bootstrap, self.copies))

    def totalled(self, bootstrap):
        return {key: json.loads(row)["total"] for key, row in topics.table(bootstrap, self.totals).items()}

    def summarised(self, bootstrap):
        rows = map(json.loads, topics.table(bootstrap, self.summary).values())
        return {row["note"]: (row["records"], row["total"]) for row in rows}

    def expect(self, bootstrap, copied, totalled=None):
        """A committed reader sees each number exactly once, and every total is exact."""
        topics.eventually(lambda: self.copied(bootstrap), list(copied))
        topics.eventually(
            lambda: self.totalled(bootstrap), totals_of(copied if totalled is None else totalled)
        )


def record(number):
    return {"n": number, "k": f"key-{number % KEYS}"}


def totals_of(numbers):
    totals = {}
    for row in map(record, numbers):
        totals[row["k"]] = totals.get(row["k"], 0) + row["n"]
    return totals
