from typing import Annotated

import typer

from stack.cli.options import Stack


def dev(
    once: Annotated[bool, typer.Option("--once", help="Show some rows of each job, then stop.")] = False,
    stack: Stack = None,
) -> None:
    """Run every job on local Kafka, Apicurio and Flink, and redeploy on save."""
    from stack.local.loop import develop
    from stack.project.project import Project

    develop(Project.here(), stack, once=once)
