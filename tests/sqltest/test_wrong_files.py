import pytest

from stack.errors import WeirError
from stack.sqltest.suite import load_suites
from tests.commands import write_files
from tests.sqltest.jobs import TOTALS, kafka


def given(row):
    return f"t:\n  given:\n    orders:\n      - {row}\n  expect: {{totals: []}}\n"


WRONG = {
    "key": ("t:\n  expects: {}", "2:3", "unknown key 'expects'", "did you mean 'expect'?"),
    "table": ("t:\n  expect:\n    total: []", "3:5", "not write a table 'total'", "did you mean 'totals'?"),
    "sink as source": ("t:\n  given:\n    totals: []", "3:5", "not read a table 'totals'", "orders"),
    "column": (given("{amuont: 1}"), "4:10", "no stored column 'amuont'", "did you mean 'amount'?"),
    "number": (given("{amount: £5}"), "4:18", "'£5' does not fit column 'amount'", "a number"),
    "scale": (given("{amount: 1.234}"), "4:18", "DECIMAL(6, 2)", "2 digits after"),
    "precision": (given("{amount: 12345}"), "4:18", "DECIMAL(6, 2)", "4 digits before"),
    "range": (given("{items: 128}"), "4:17", "TINYINT", "-128 to 127"),
    "date": (given("{placed: 2025-02-30 00:00:00}"), "4:18", "TIMESTAMP(3)", "a timestamp"),
    "list": (given("{customer: [a]}"), "4:20", "which is STRING", "quotes"),
    "deletion": (given("{$delete: true}"), "4:10", "only ever gets new rows", "remove"),
    "null key": ("t:\n  expect:\n    totals: [{customer: ~}]", "3:25", "cannot be NULL", "a value"),
    "no expect": ("t:\n  given: {orders: []}", "1:1", "expects nothing", "--record"),
    "no rows": ("t:\n  expect:\n    totals:", "3:12", "expects nothing of 'totals'", "[]"),
    "no columns": ("t:\n  expect:\n    totals: [{}]", "3:14", "expects nothing", "column"),
    "twice": ("t: {}\nt: {}", "2:1", "'t' is here twice", "rename"),
    "no test": ("# soon\n", "1:1", "holds no test", "given"),
    "tab": ("t:\n\tgiven:", "2:1", "not YAML", "spaces"),
    "control": ("t:\n  \0", "2:3", "control character", "quotes"),
    "deep": ("[" * 2000, "1:1", "nested too deeply", "bracket"),
    "large": ("#" * (1 << 20) + "\n", "1:1", "the limit is 1 MiB", "split"),
}


@pytest.mark.parametrize(("text", "place", "cause", "hint"), WRONG.values(), ids=WRONG)
def test_a_wrong_file_gets_a_place_a_cause_and_a_next_step(load, text, place, cause, hint):
    with pytest.raises(WeirError) as raised:
        load(TOTALS, text)

    (fault,) = raised.value.faults
    assert str(fault.place) == f"job.test.yaml:{place}"
    assert cause in fault.cause
    assert hint in fault.hint


def test_a_file_without_its_job_is_refused(compiler, tmp_path):
    write_files(tmp_path, {"totals.sql": TOTALS, "total.test.yaml": given("{}")})

    with pytest.raises(WeirError, match=r"no job total\.sql(?s:.*)did you mean 'totals\.test\.yaml'"):
        load_suites([tmp_path], None, compiler)


def test_a_job_that_feeds_itself_is_refused(load):
    with pytest.raises(WeirError, match="both reads and writes table 't'"):
        load(f"CREATE TABLE t (n INT) {kafka('t')}; INSERT INTO t SELECT n + 1 FROM t;", given("{}"))
