"""`weir dev`: deploy, show some rows, and deploy again whenever a file is saved."""

from collections.abc import Sequence

import watchfiles
from rich.console import Console

from stack.engine.compiler import Compiler
from stack.engine.progress import step
from stack.errors import WeirError
from stack.local.environment import LocalEnvironment
from stack.local.samples import show_samples
from stack.local.services import fetch_services
from stack.plan.job import Job
from stack.project.jobs import JobFiles, compile_jobs
from stack.project.project import Project
from stack.rollout.topics import derive_topics


def develop(project: Project, stack: str | None, *, once: bool) -> None:
    console = Console(markup=False, highlight=False, emoji=False)
    settings = project.settings(stack)
    with Compiler() as compiler, LocalEnvironment(settings) as environment:
        jobs = compile_jobs(JobFiles.under(project.sql), settings, compiler)
        derive_topics(jobs, settings)
        fetch_services()
        with step("Starting Kafka, Apicurio Registry and Flink"):
            environment.launch("registry", "flink", "kafka")
            for name in ("kafka", "flink", "registry"):
                environment.service(name)
        if once:
            _deploy(environment, jobs, console)
            return

        target = environment.target
        console.print(
            f"Kafka     {target.kafka}\nRegistry  {target.registry}\nFlink UI  {environment.flink_url}"
        )
        _watch(project, stack, compiler, environment, console)


def _watch(
    project: Project, stack: str | None, compiler: Compiler, environment: LocalEnvironment, console: Console
) -> None:
    saves = watchfiles.watch(
        project.sql, *project.root.glob("Pulumi*.yaml"), step=20, rust_timeout=300, yield_on_timeout=True
    )
    # The first round runs once the watcher has begun, so that no save is missed.
    for round_number, saved in enumerate(saves):
        environment.check_alive()
        for line in environment.news():
            console.out(line)
        if saved or round_number == 0:
            try:
                environment.settings = project.settings(stack)
                jobs = compile_jobs(JobFiles.under(project.sql), environment.settings, compiler)
                _deploy(environment, jobs, console)
            except WeirError as error:
                console.out(str(error))
            console.out("Watching sql/. Ctrl-C stops everything.")


def _deploy(environment: LocalEnvironment, jobs: Sequence[Job], console: Console) -> None:
    steps = environment.deploy(jobs, console.out)
    show_samples([step.job for step in steps if not step.is_unchanged], environment.target, console)
