"""Each job's first input records beside its first output, both read back from Kafka."""

from collections.abc import Sequence
from itertools import zip_longest

from rich import box
from rich.console import Console
from rich.table import Column
from rich.table import Table as Grid

from stack.engine.records import first_records
from stack.plan.bind import Target, is_ours
from stack.plan.job import Job

ROWS = 3
_PATIENCE_SECONDS = 15


def show_samples(jobs: Sequence[Job], target: Target, console: Console) -> None:
    for job in jobs:
        columns: dict[str, list[str]] = {}
        patience = _PATIENCE_SECONDS
        for table in sorted(
            filter(is_ours, job.program.plan.tables()), key=lambda table: table.role == "sink"
        ):
            for topic in table.topics:
                avro = "avro-confluent" in table.options.values()
                rows = first_records(target.kafka, target.registry, topic, ROWS, avro=avro, patience=patience)
                columns[f"{'out' if table.role == 'sink' else 'in'}: {topic}"] = rows or ["(no records yet)"]
                patience = patience if rows else 1
        if columns:
            headers = (Column(header, overflow="fold") for header in columns)
            grid = Grid(*headers, title=job.path, title_justify="left", box=box.SIMPLE_HEAD, leading=1)
            for row in zip_longest(*columns.values(), fillvalue=""):
                grid.add_row(*row)
            console.print(grid)
