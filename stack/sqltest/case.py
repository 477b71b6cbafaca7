"""The tests in a file, checked against the tables of their job."""

from dataclasses import dataclass

import yaml

from stack.errors import Fault, Place, WeirError, did_you_mean, refusal
from stack.plan.comparison.datatypes import nullable
from stack.plan.model import Role
from stack.sqltest.document import Document, Entries, is_null
from stack.sqltest.scalars import canonical
from stack.sqltest.stand_in import Change, StandIn
from stack.sqltest.swap import SwappedJob
from stack.sqltest.values import Row, read_row

DELETE = "$delete"
_PARTS = ("given", "expect")
_SHAPE = "write a test's name, and under it `given:` and `expect:`"
_ROWS = "write a line such as `- {column: value}` for each row, or [] for none"
_RECORD = "list rows under `expect:`, or have `weir test --record` write them"


@dataclass(frozen=True)
class Case:
    name: str
    place: Place
    job: SwappedJob
    given: dict[str, list[Change]]
    expected: dict[str, list[Row] | None]
    """None for a table whose rows are yet to be recorded."""


def named_tests(document: Document) -> Entries:
    if not document.root or not (tests := document.entries(document.root, "a test file", _SHAPE)):
        raise refusal("the file holds no test", _SHAPE, Place(document.source.path))
    return tests


def read_cases(document: Document, job: SwappedJob, *, recording: bool) -> list[Case]:
    """Raises the first fault of each test."""
    cases: list[Case] = []
    faults: list[Fault] = []
    for key, body in named_tests(document).values():
        try:
            cases.append(_Reader(document, job, recording).case(key, body))
        except WeirError as error:
            faults += error.faults
    if faults:
        raise WeirError(*faults)
    return cases


@dataclass(frozen=True)
class _Reader:
    document: Document
    job: SwappedJob
    recording: bool

    def case(self, key: yaml.Node, body: yaml.Node) -> Case:
        parts = self.document.entries(body, f"test '{key.value}'", _SHAPE)
        for name, (part, _) in parts.items():
            if name not in _PARTS:
                raise self.document.refusal(part, f"unknown key '{name}'", did_you_mean(name, _PARTS, _SHAPE))
        given = {
            table: [self._change(row, self.job.tables[table]) for row in self._rows(table, rows)]
            for table, (_, rows) in self._tables(parts, "given", "source").items()
        }
        expected = {
            table: self._expected(table, rows)
            for table, (_, rows) in self._tables(parts, "expect", "sink").items()
        }
        if not (expected or self.recording):
            raise self.document.refusal(key, f"test '{key.value}' expects nothing", _RECORD)
        sinks = expected or dict.fromkeys(sorted(self.job.with_role("sink")))
        return Case(key.value, self.document.place(key), self.job, given, sinks)

    def _tables(self, parts: Entries, part: str, role: Role) -> Entries:
        if part not in parts or is_null(parts[part][1]):
            return {}
        known = self.job.with_role(role)
        verb = "write" if role == "sink" else "read"
        choices = f"name a table that the job {verb}s: {', '.join(known) or 'it has none'}"
        tables = self.document.entries(parts[part][1], f"`{part}`", choices)
        for name, (key, _) in tables.items():
            if name not in known:
                hint = choices if name in self.job.tables else did_you_mean(name, known, choices)
                raise self.document.refusal(key, f"the job does not {verb} a table '{name}'", hint)
        return tables

    def _rows(self, table: str, node: yaml.Node) -> list[yaml.Node]:
        return self.document.items(node, f"the rows of '{table}'", _ROWS)

    def _change(self, node: yaml.Node, source: StandIn) -> Change:
        entries, deletes = self.document.entries(node, "a row", _ROWS), False
        if DELETE in entries:
            key, flag = entries.pop(DELETE)
            if source.mode == "append":
                cause = f"table '{source.table.name}' only ever gets new rows"
                raise self.document.refusal(key, cause, f"remove {DELETE}")
            if not (spelt := canonical(str(flag.value), "BOOLEAN")):
                raise self.document.refusal(flag, f"{DELETE} cannot take this value", "give true or false")
            deletes = spelt == "true"
        row = read_row(self.document, entries, source.columns, f"table '{source.table.name}'")
        for name in source.key if deletes and source.key else source.columns:
            if name not in row and source.columns[name] != nullable(source.columns[name]):
                raise self.document.refusal(node, f"column '{name}' cannot be NULL", "add it to this row")
        return Change(row, deletes)

    def _expected(self, table: str, node: yaml.Node) -> list[Row] | None:
        if is_null(node):
            if self.recording:
                return None
            raise self.document.refusal(node, f"the test expects nothing of '{table}'", _ROWS)
        rows = []
        for item in self._rows(table, node):
            if not (entries := self.document.entries(item, "a row", _ROWS)):
                raise self.document.refusal(item, "this row expects nothing", "list at least one column")
            rows.append(read_row(self.document, entries, self.job.tables[table].columns, f"table '{table}'"))
        return rows
