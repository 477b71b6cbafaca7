import time
from typing import Annotated

import typer

from stack.cli.options import Local, Stack


def ui(
    job: Annotated[
        str | None, typer.Argument(help="A job's name.", show_default="the session cluster")
    ] = None,
    local: Local = False,
    stack: Stack = None,
) -> None:
    """Open Flink's web UI."""
    import webbrowser

    from stack.errors import refusal
    from stack.project.project import Project
    from stack.shell.connection import connect

    with connect(Project.here(), stack, local=local) as connection:
        flink = connection.flink(job)
        typer.echo(flink.url if local else f"{flink.url} (until Ctrl-C)")
        webbrowser.open(flink.url)
        if not local:
            while flink.answers():
                time.sleep(5)
            raise refusal("the JobManager has gone, as it does in an upgrade", "run this again")
