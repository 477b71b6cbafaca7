"""`weir check`, `weir run` and `weir diff`, through real command lines."""

import json
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.commands import CASES, CHECKOUT, weir, write_files
from tests.ledger import Ledger, decision_line

ACCEPTED = sorted((CASES / "accept").glob("*.sql"))
REJECTED = sorted((CASES / "reject").glob("*.sql"))
PRINT = "CREATE TABLE shown (txt STRING) WITH ('connector' = 'print');\n"
LEDGER = Ledger("shop")


def expectation(case):
    return json.loads(case.with_suffix(".expected.json").read_text())


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """Every accepted case, compiled by one planner and then run two at a time."""
    elsewhere = tmp_path_factory.mktemp("loose")
    shutil.copytree(CASES / "accept", elsewhere, dirs_exist_ok=True)
    assert weir("check", ".", cwd=elsewhere).returncode == 0
    with ThreadPoolExecutor(2) as pool:
        results = pool.map(lambda case: weir("run", case.name, cwd=elsewhere, env={"LC_ALL": "C"}), ACCEPTED)
        return dict(zip(ACCEPTED, results, strict=True))


@pytest.fixture(scope="module")
def rejections():
    return weir("check", "reject", cwd=CASES)


@pytest.mark.parametrize("case", ACCEPTED, ids=lambda case: case.stem)
def test_an_accepted_script_prints_its_rows(runs, case):
    assert runs[case].returncode == 0, runs[case].stderr
    expected = [f"+I[{', '.join(map(str, row))}]" for row in expectation(case)]
    assert sorted(runs[case].stdout.splitlines()) == sorted(expected)


@pytest.mark.parametrize("case", REJECTED, ids=lambda case: case.stem)
def test_a_rejected_script_is_refused_at_its_line(rejections, case):
    expected = expectation(case)

    (cause,) = re.findall(
        rf"^reject/{case.name}:{expected['line']}:\d+: error: (.*)", rejections.stderr, re.M
    )

    assert rejections.returncode == 1
    assert expected["cause"] in cause
    assert "canary" not in rejections.stderr + rejections.stdout


def test_jobs_that_flink_cannot_compile_to_a_plan_still_run(tmp_path):
    sides = (
        "(VALUES (1, '£a'), (2, 'b')) AS l (k, v) JOIN (VALUES (1, 'x'), (3, 'y')) AS r (k, v) ON l.k = r.k"
    )
    variant = """CREATE TABLE shown (v VARIANT) WITH ('connector' = 'print');
        INSERT INTO shown SELECT PARSE_JSON(v) FROM (VALUES ('[1]'), ('2')) AS t (v)"""
    batch = (
        f"SET 'execution.runtime-mode' = 'batch'; {PRINT} INSERT INTO shown SELECT l.v || r.v FROM {sides}"
    )
    write_files(tmp_path, {"variant.sql": variant, "é batch.sql": batch})

    assert sorted(weir("run", "variant.sql", cwd=tmp_path).stdout.split()) == ["+I[2]", "+I[[1]]"]
    assert weir("run", "é batch.sql", cwd=tmp_path, env={"LC_ALL": "C"}).stdout == "+I[£ax]\n"


def test_a_run_that_fails_names_the_root_cause(tmp_path):
    sql = PRINT + "INSERT INTO shown SELECT BIN(CAST(v AS INT)) FROM (VALUES ('1'), ('£684')) AS t (v)"

    result = weir("run", "job.sql", cwd=write_files(tmp_path, {"job.sql": sql}))

    assert result.returncode == 1
    assert "'£684'" in result.stderr
    assert "TRY_CAST" in result.stderr


def test_an_endless_job_is_not_run():
    result = weir("run", "sql/user_totals.sql", cwd=CHECKOUT)

    assert result.returncode == 1
    assert "never ends" in result.stderr


def test_the_shipped_project_is_clean_but_for_state_that_grows():
    result = weir("check", "--json", cwd=CHECKOUT)

    report = json.loads(result.stdout)
    assert result.returncode == 0
    assert report["jobs"] == ["clean-sales", "uppercase-clicks", "user-totals"]
    assert {(fault["severity"], fault["path"]) for fault in report["faults"]} == {
        ("warning", "sql/user_totals.sql")
    }


def test_a_wrong_call_has_status_2(tmp_path):
    assert weir("run", "missing.sql", cwd=tmp_path).returncode == 2
    assert weir("check", "--frobnicate", cwd=tmp_path).returncode == 2


def test_the_command_line_does_not_load_pulumi():
    probe = (
        "import sys, stack.cli, stack.project.checks; print({'pulumi', 'kubernetes'} & sys.modules.keys())"
    )

    assert subprocess.check_output([sys.executable, "-c", probe], text=True).strip() == "set()"


def test_diff_compares_a_git_revision_with_the_files_until_the_decision_is_there(tmp_path):
    shared = {"Pulumi.yaml": "name: weir", "sql/summary.sql": LEDGER.second_job()}
    write_files(tmp_path, shared | {"sql/ledger.sql": LEDGER.first_job()})
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for command in (["init"], ["add", "."], ["commit", "--message=first"]):
        subprocess.run([*git, *command], cwd=tmp_path, check=True, capture_output=True)
    write_files(tmp_path, {"sql/ledger.sql": LEDGER.first_job(where="n > 5")})

    undecided = weir("diff", "HEAD", ".", cwd=tmp_path)
    write_files(
        tmp_path,
        {"sql/ledger.sql": LEDGER.first_job(where="n > 5", before=decision_line(undecided.stdout, "keep"))},
    )
    decided = weir("diff", "HEAD", "sql", "--json", cwd=tmp_path)

    assert (undecided.returncode, decided.returncode) == (1, 0)
    assert "Downstream: summary." in undecided.stdout
    verdicts = [(entry["job"], entry["verdict"], entry["decision"]) for entry in json.loads(decided.stdout)]
    assert verdicts == [("ledger", "mixed", "keep"), ("summary", "unchanged", None)]


def test_diff_takes_two_files_as_one_job():
    result = weir("diff", "old.sql", "new.sql", "--json", cwd=CASES / "edits" / "group_key_changed")

    (entry,) = json.loads(result.stdout)
    assert (result.returncode, entry["verdict"]) == (1, "breaking")
    assert entry["reasons"]
