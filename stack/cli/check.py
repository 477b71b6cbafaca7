import json
from pathlib import Path
from typing import Annotated

import typer

from stack.cli.options import AsJson, Stack


def check(
    paths: Annotated[list[Path] | None, typer.Argument(help="Files or folders.", show_default="sql/")] = None,
    stack: Stack = None,
    as_json: AsJson = False,
) -> None:
    """Compile SQL files without a cluster, and report every fault."""
    from stack.project.checks import check_paths

    jobs, faults = check_paths(paths or [], stack)
    errors = sum(fault.severity == "error" for fault in faults)
    if as_json:
        typer.echo(json.dumps({"jobs": jobs, "faults": [fault.as_json() for fault in faults]}, indent=2))
    else:
        for fault in faults:
            typer.echo(fault, err=True)
        if not errors:
            typer.echo(f"ok: {len(jobs)} {'job' if len(jobs) == 1 else 'jobs'}")
    raise typer.Exit(1 if errors else 0)
