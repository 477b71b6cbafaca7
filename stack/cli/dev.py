from typing import Annotated

import typer

from stack.cli.options import Stack, plain_console


def dev(
    once: Annotated[bool, typer.Option("--once", help="Show some rows of each job, then stop.")] = False,
    stack: Stack = None,
) -> None:
    """Run every job on local Kafka, Apicurio and Flink, and redeploy on save."""
    from stack.local.loop import demonstrate, develop
    from stack.project.project import Project

    (demonstrate if once else develop)(Project.here(), stack, plain_console())
