"""`make demo` and `weir dev`, as processes."""

import os
import re
import shutil
import signal
import subprocess
from contextlib import contextmanager

import psutil

from tests import topics
from tests.commands import CHECKOUT, WEIR, weir, write_files
from tests.ledger import Ledger
from tests.ledger import kafka as table_on

LEDGER = Ledger("dev")


@contextmanager
def weir_dev(folder, tmp_path):
    log = tmp_path / "log"
    with log.open("w") as output:
        process = psutil.Popen(
            [WEIR, "dev"],
            cwd=folder,
            stdout=output,
            stderr=subprocess.STDOUT,
            env=os.environ | {"TMPDIR": str(tmp_path)},
        )
    try:
        yield process, log
    finally:
        if process.poll() is None:
            process.kill()


def said(log, words, times=1):
    topics.eventually(lambda: log.read_text().count(words) >= times or log.read_text(), True, timeout=300)
    return log.read_text()


def test_the_demo_shows_raw_records_beside_transformed_ones():
    result = weir("dev", "--once", cwd=CHECKOUT, env={"COLUMNS": "300"})

    assert result.returncode == 0, result.stderr
    assert re.search(
        r'"invoice_id": "100000", "quantity": "1", "unit_cost": "£934"} +100000,user-38,133,1,934,',
        result.stdout,
    )
    assert re.search(r'"event_type":"button_click".*"event_type":"BUTTON_CLICK"', result.stdout)
    assert '{"user_id":"user-38","invoices":1,"total_gbp":934}' in result.stdout


def test_dev_keeps_a_total_across_saves_and_ctrl_c_stops_everything(tmp_path):
    settings = f"config:\n  weir:topics:\n    declared: [{LEDGER.numbers}]"
    project = write_files(
        tmp_path / "projet é", {"Pulumi.dev.yaml": settings, "sql/ledger.sql": LEDGER.first_job()}
    )
    shutil.copy(CHECKOUT / "Pulumi.yaml", project)

    with weir_dev(project, tmp_path) as (process, log):
        kafka = re.search(r"Kafka +(127\S+)", said(log, "ledger: new")).group(1)
        LEDGER.send(kafka, range(10))
        assert "ledger: running" in said(log, "Watching")
        write_files(project, {"sql/ledger.sql": LEDGER.first_job(note="nope")})
        said(log, "Column 'nope' not found")
        LEDGER.send(kafka, range(10, 20))
        LEDGER.expect(kafka, range(20))
        write_files(project, {"sql/ledger.sql": LEDGER.first_job(note="'b'")})
        said(log, "ledger: safe")
        LEDGER.send(kafka, range(20, 30))
        LEDGER.expect(kafka, range(30))

        # A job from the shell is taken over as soon as it is promoted.
        tables = f"CREATE TABLE numbers (n BIGINT) {table_on(LEDGER.numbers)};"
        script = f"{tables} CREATE TABLE twice {table_on('twice')} AS SELECT 2 * n AS n FROM numbers;"
        assert weir("shell", "--local", cwd=project, stdin=script).returncode == 0
        assert weir("promote", "twice", cwd=project).returncode == 0
        said(log, "Promoted from a session job")
        LEDGER.send(kafka, range(30, 40))
        said(log, "twice: running")
        topics.eventually(lambda: topics.json_rows(kafka, "twice"), [{"n": 2 * n} for n in range(40)])

        children = process.children(recursive=True)
        listening = {
            c.laddr.ip for child in children for c in child.net_connections() if c.status == "LISTEN"
        }
        process.send_signal(signal.SIGINT)
        process.wait(60)

    assert listening <= {"127.0.0.1", "::ffff:127.0.0.1"}
    assert not psutil.wait_procs(children, timeout=1)[1]
    assert "Traceback" not in log.read_text()
    assert not list(tmp_path.glob("weir-*"))


def test_a_crash_leaves_no_process_behind(tmp_path):
    def jvms():
        return sum(child.name() == "java" for child in process.children(recursive=True))

    with weir_dev(CHECKOUT, tmp_path) as (process, log):
        said(log, "Starting Kafka")
        topics.eventually(lambda: jvms() >= 2, True)
        children = process.children(recursive=True)
        process.kill()

    def alive():
        return [child for child in children if child.is_running() and child.status() != psutil.STATUS_ZOMBIE]

    topics.eventually(alive, [], timeout=30)
