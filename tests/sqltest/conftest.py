import pytest

from stack.sqltest.execution import run_cases
from stack.sqltest.suite import load_suites
from tests.commands import write_files


@pytest.fixture
def load(compiler, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def load(sql, tests, recording=False):
        write_files(tmp_path, {"job.sql": sql, "job.test.yaml": tests})
        (suite,) = load_suites([tmp_path], None, compiler, recording=recording)
        return suite

    return load


@pytest.fixture
def run(load, environment):
    """Outcomes by the tests' names."""
    return lambda sql, tests: {o.case.name: o for o in run_cases(load(sql, tests).cases, environment)}
