import json
from typing import Annotated

import typer

from stack.cli.options import AsJson, Stack

_SIDE = "A folder, a git revision, or a file."


def diff(
    old: Annotated[str, typer.Argument(help=_SIDE)],
    new: Annotated[str, typer.Argument(help=_SIDE)],
    stack: Stack = None,
    as_json: AsJson = False,
) -> None:
    """Say what an edit would do to each job's state. The status is 1 while a decision is missing."""
    from pathlib import Path

    from stack.project.difference import compare_sides
    from stack.rollout import report

    if Path(old).is_file() != Path(new).is_file() and Path(old).exists() and Path(new).exists():
        raise typer.BadParameter("give two files, or two folders or revisions")
    changes, removed = compare_sides(old, new, stack)
    if as_json:
        entries = [*map(report.as_json, changes), *map(report.removal_as_json, removed)]
        typer.echo(json.dumps(entries, indent=2))
    else:
        typer.echo("\n".join([*map(report.describe, changes), *map(report.describe_removal, removed)]))
    raise typer.Exit(1 if any(change.is_undecided for change in changes) else 0)
