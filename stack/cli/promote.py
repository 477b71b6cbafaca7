from typing import Annotated

import typer


def promote(
    name: Annotated[str, typer.Argument(help="The file to write, under sql/.")],
    job: Annotated[
        str | None, typer.Option(help="Flink's job id, or its start.", show_default="the last")
    ] = None,
    topic: Annotated[str | None, typer.Option(help="Write to this topic instead.")] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace an existing file.")] = False,
) -> None:
    """Turn an INSERT from the shell into a job. The next `pulumi up` takes over its state."""
    from stack.project.project import Project
    from stack.script.source import shown_path
    from stack.shell import promotion

    path = promotion.promote(Project.here(), name, job, topic, overwrite=force)
    typer.echo(f"Wrote {shown_path(path)}. The session job runs on until `pulumi up` takes over from it.")
