"""A few records of each job, read back from Kafka."""

from collections.abc import Sequence
from itertools import zip_longest

from rich import box
from rich.console import Console
from rich.table import Column, Table

from stack.keeper.records import read_records
from stack.plan.bind import Target
from stack.plan.flow import topics_of
from stack.plan.job import Job

_ROWS = 3
# Markers of transactions take up offsets too.
_OFFSETS_BACK = 20


def show_first_rows(jobs: Sequence[Job], target: Target, console: Console, patience: float) -> None:
    """Each job's first input beside its first output."""
    for job in jobs:
        sides = {"in": topics_of(job.program, "source"), "out": topics_of(job.program, "sink")}
        columns = {}
        for side, topics in sides.items():
            for topic in topics:
                records = read_records(target.kafka, target.registry, topic, None, _ROWS, patience)["records"]
                columns[f"{side}: {topic}"] = [record["value"] for record in records]
                patience = patience if records else 1
        _show(job, columns, console)


def show_newest_rows(jobs: Sequence[Job], target: Target, console: Console) -> None:
    for job in jobs:
        columns = {}
        for topic in topics_of(job.program, "sink"):
            records = read_records(target.kafka, target.registry, topic, _OFFSETS_BACK, 1000, 1)["records"]
            columns[f"out: {topic}"] = [record["value"] for record in records[-_ROWS:]]
        _show(job, columns, console)


def _show(job: Job, columns: dict[str, list[str | None]], console: Console) -> None:
    if not columns:
        return
    headers = (Column(header, overflow="fold") for header in columns)
    table = Table(*headers, title=job.path, title_justify="left", box=box.SIMPLE_HEAD, leading=1)
    texts = [
        [value or "(deleted)" for value in values] or ["(no records yet)"] for values in columns.values()
    ]
    for row in zip_longest(*texts, fillvalue=""):
        table.add_row(*row)
    console.print(table)
