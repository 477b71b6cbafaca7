import json
from pathlib import Path
from typing import Annotated

import typer

from stack.cli.options import AsJson, Stack


def test(
    paths: Annotated[
        list[Path] | None, typer.Argument(help="Test files, jobs or folders.", show_default="sql/")
    ] = None,
    stack: Stack = None,
    record: Annotated[bool, typer.Option("--record", help="Write the actual rows as the expected.")] = False,
    junit: Annotated[Path | None, typer.Option(dir_okay=False, help="Write JUnit XML to this file.")] = None,
    as_json: AsJson = False,
) -> None:
    """Run each NAME.test.yaml against NAME.sql, on a local Flink."""
    from stack.sqltest.command import run_tests

    report = run_tests(paths or [], stack, recording=record)
    if as_json:
        typer.echo(json.dumps(report.as_json(), indent=2))
    else:
        for fault in report.faults:
            typer.echo(fault, err=True)
        for line in report.lines():
            typer.echo(line)
    if junit:
        junit.parent.mkdir(parents=True, exist_ok=True)
        junit.write_text(report.as_junit(), "utf-8")
    raise typer.Exit(0 if report.ok else 1)
