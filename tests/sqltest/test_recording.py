import codecs

import pytest

from stack.errors import WeirError
from stack.sqltest.execution import run_cases
from stack.sqltest.outcome import Outcome
from stack.sqltest.recording import record
from tests.sqltest.jobs import TOTALS

BEFORE = """\
# Totals.
new:
  given: &one
    orders:
      - {customer: 007, amount: 1.50}  # stays

# About the next.
stale:
  expect:
    totals:  # beside
      # among
      - total: 9
    frequency: [ {orders: 01} ]  # matches
  given: *one
flow: {given: *one, expect: {totals: }}
empty:
  expect:"""

AFTER = """\
# Totals.
new:
  given: &one
    orders:
      - {customer: 007, amount: 1.50}  # stays
  expect:
    frequency:
      - {orders: 1, customers: 1}
    totals:
      - {customer: "007", total: 1.5}

# About the next.
stale:
  expect:
    totals:  # beside
      # among
      - {total: 1.5}
    frequency: [ {orders: 01} ]  # matches
  given: *one
flow: {given: *one, expect: {totals: [{customer: "007", total: 1.5}] }}
empty:
  expect:
    frequency: []
    totals: []"""


def as_on_windows(text):
    return codecs.BOM_UTF8 + text.replace("\n", "\r\n").encode()


def test_recording_changes_only_the_expectations_that_differ(load, environment):
    suite = load(TOTALS, as_on_windows(BEFORE), recording=True)

    record(suite, run_cases(suite.cases, environment))

    assert suite.path.read_bytes() == as_on_windows(AFTER)


def test_recording_refuses_to_break_an_alias(load):
    text = "a:\n  expect:\n    totals: &rows [{total: 1}]\nb:\n  expect:\n    totals: *rows\n"
    suite = load(TOTALS, text, recording=True)
    a, b = suite.cases

    with pytest.raises(WeirError, match="cannot be recorded"):
        record(suite, [Outcome(a, 0, {"totals": []}), Outcome(b, 0, {"totals": [{"total": "1"}]})])

    assert suite.path.read_text() == text
