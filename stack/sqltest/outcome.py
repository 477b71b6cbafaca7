"""How a test went: the rows that its job left, against those that it expects."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from stack.sqltest.case import Case
from stack.sqltest.values import Row, as_yaml


@dataclass(frozen=True)
class Difference:
    """One table's rows, each as a line of YAML with the columns that the test lists."""

    actual: list[str]
    missing: list[str]
    unexpected: list[str]


@dataclass(frozen=True)
class Outcome:
    case: Case
    seconds: float
    rows: Mapping[str, Sequence[Row]] = field(default_factory=dict)
    error: str | None = None
    """The root cause, where the job failed."""

    @property
    def passed(self) -> bool:
        return self.error is None and not self.differences

    @cached_property
    def differences(self) -> dict[str, Difference]:
        """By table, for those that differ or are yet to be recorded."""
        found = {}
        for table, rows in self.rows.items():
            expected, columns = self.case.expected[table], self.case.job.tables[table].columns
            listed = [name for name in columns if not expected or any(name in row for row in expected)]
            wanted, actual = _count(expected or (), listed), _count(rows, listed)
            if wanted != actual or expected is None:
                found[table] = Difference(
                    *(sorted(lines.elements()) for lines in (actual, wanted - actual, actual - wanted))
                )
        return found


def _count(rows: Sequence[Row], columns: Sequence[str]) -> Counter[str]:
    return Counter(as_yaml({name: row.get(name) for name in columns}) for row in rows)
