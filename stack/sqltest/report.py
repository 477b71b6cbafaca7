"""Outcomes as text, JSON and JUnit XML."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from xml.etree import ElementTree

from stack.errors import Fault
from stack.sqltest.outcome import Outcome

_SHOWN_ROWS = 50
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


@dataclass(frozen=True)
class Report:
    outcomes: Sequence[Outcome] = ()
    faults: Sequence[Fault] = ()
    recorded: bool = False
    """Rows that differed are now the expected ones."""

    @property
    def ok(self) -> bool:
        return not self.faults and all(self._status(o) in ("passed", "recorded") for o in self.outcomes)

    def lines(self) -> Iterator[str]:
        for outcome in self.outcomes:
            place = outcome.case.place
            yield f"{self._status(outcome):<8} {place.path}:{place.line}: {outcome.case.name}"
            yield from (f"  {line}" for line in _details(outcome))
        if counts := Counter(map(self._status, self.outcomes)):
            yield ", ".join(f"{count} {status}" for status, count in counts.items())

    def as_json(self) -> dict[str, object]:
        tests = [
            {
                "name": outcome.case.name,
                "job": outcome.case.job.name,
                "path": outcome.case.place.path,
                "line": outcome.case.place.line,
                "status": self._status(outcome),
                "seconds": round(outcome.seconds, 3),
                "error": outcome.error,
                "differences": {
                    table: {"missing": found.missing, "unexpected": found.unexpected}
                    for table, found in outcome.differences.items()
                },
            }
            for outcome in self.outcomes
        ]
        return {"tests": tests, "faults": [fault.as_json() for fault in self.faults]}

    def as_junit(self) -> str:
        suites: dict[str, ElementTree.Element] = {}

        def add(path: str, name: str, **attributes: str) -> ElementTree.Element:
            suite = suites.setdefault(path, ElementTree.Element("testsuite", name=path))
            return ElementTree.SubElement(suite, "testcase", attributes, name=name, file=path)

        for outcome in self.outcomes:
            case, status = outcome.case, self._status(outcome)
            element = add(case.place.path, case.name, classname=case.job.name, time=f"{outcome.seconds:.3f}")
            if status == "failed":
                tag, message = ("error", outcome.error) if outcome.error else ("failure", "the rows differ")
                ElementTree.SubElement(element, tag, message=message).text = "\n".join(_details(outcome))
        for fault in self.faults:
            element = add(fault.place.path if fault.place else "weir", fault.cause, classname="weir")
            ElementTree.SubElement(element, "error", message=fault.cause).text = str(fault)

        root = ElementTree.Element("testsuites")
        root.extend(suites.values())
        for element in (root, *root):
            for total, tag in (("tests", "testcase"), ("failures", "failure"), ("errors", "error")):
                element.set(total, str(len(element.findall(f".//{tag}"))))
        ElementTree.indent(root)
        xml = _NOT_XML.sub("\ufffd", ElementTree.tostring(root, "unicode"))
        return f'<?xml version="1.0" encoding="UTF-8"?>\n{xml}\n'

    def _status(self, outcome: Outcome) -> str:
        if outcome.passed:
            return "passed"
        return "recorded" if self.recorded and outcome.error is None else "failed"


def _details(outcome: Outcome) -> Iterator[str]:
    if outcome.error is not None:
        yield f"the job failed: {outcome.error}"
    for table, found in outcome.differences.items():
        missing, extra = len(found.missing), len(found.unexpected)
        yield f"{table}: {len(found.actual) - extra} matching, {missing} missing (-), {extra} unexpected (+)"
        for sign, rows in (("-", found.missing), ("+", found.unexpected)):
            yield from (f"  {sign} {row}" for row in rows[:_SHOWN_ROWS])
            if len(rows) > _SHOWN_ROWS:
                yield f"  {sign} and {len(rows) - _SHOWN_ROWS:,} more; --json lists them all"
