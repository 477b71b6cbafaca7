"""A running stack or embedded environment, as the commands that look into one see it."""

import os
import shlex
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from stack.config import Settings
from stack.engine.flink_session import FlinkSession
from stack.engine.handover import Ask
from stack.engine.process import LOOPBACK, Process, free_ports, is_listening
from stack.errors import did_you_mean, refusal
from stack.local.environment import LocalEnvironment, ask_keeper
from stack.local.notice import Notice, posted, running_here
from stack.plan.bind import Target
from stack.project.project import Project
from stack.rollout.addresses import SESSION, stack_label, stack_target


@dataclass(frozen=True)
class Connection:
    name: str
    settings: Settings
    target: Target
    ask: Ask
    flink: Callable[[str | None], FlinkSession]
    """Reaches a job's JobManager, or for None the session cluster's."""


@contextmanager
def connect(project: Project, stack: str | None, *, local: bool, start: bool = False) -> Iterator[Connection]:
    """With `start`, an embedded environment is started where none is running."""
    settings = project.settings(stack)
    with ExitStack() as resources:
        if not local:
            yield _to_cluster(project, project.stack_name(stack), settings, resources)
            return
        if not (notice := running_here(project)):
            if not start:
                raise refusal(
                    "no embedded environment is running here", "start `weir dev` or `weir shell --local`"
                )
            environment = resources.enter_context(LocalEnvironment(settings))
            environment.start_everything()
            environment.deploy([])
            notice = resources.enter_context(posted(project, environment))
        yield _to_embedded(notice, settings)


def _to_embedded(notice: Notice, settings: Settings) -> Connection:
    ask = partial(ask_keeper, Path(notice.state))
    return Connection("local", settings, notice.target, ask, lambda _: FlinkSession(notice.flink_port))


def _to_cluster(project: Project, stack: str, settings: Settings, resources: ExitStack) -> Connection:
    from stack.engine.keeper_pod import KeeperPod
    from stack.engine.kubernetes import Kubernetes
    from stack.engine.namespace import Namespace

    label, file = stack_label(project.name, stack), project.stack_file(stack)
    kubeconfig = file.text_of("kubernetes:kubeconfig")
    namespace = Namespace(
        Kubernetes(kubeconfig, file.text_of("kubernetes:context")), settings.namespace or label
    )
    if not (keeper := KeeperPod(namespace)).find():
        cause = f"the stack {stack} is not running in {namespace.cluster.context}, namespace {namespace.name}"
        raise refusal(cause, "run `pulumi up`, name another with --stack, or use --local")

    def forward(job: str | None) -> FlinkSession:
        if job is None and not namespace.flink_deployment(SESSION):
            raise refusal(
                f"the stack {stack} has no session cluster", "set weir:flink.session, and run `pulumi up`"
            )
        if job is not None and job not in (jobs := namespace.jobs()):
            raise refusal(
                f"the stack has no job '{job}'", did_you_mean(job, jobs, f"it has {', '.join(jobs)}")
            )
        (port,) = free_ports(1)
        command = [
            *shlex.split(os.environ.get("KUBE_CMD") or "kubectl"),
            *([f"--kubeconfig={Path(kubeconfig).expanduser()}"] if kubeconfig else []),
            f"--context={namespace.cluster.context}",
            f"--namespace={namespace.name}",
            "port-forward",
            f"--address={LOOPBACK}",
            f"service/{job or SESSION}-rest",
            f"{port}:8081",
        ]
        log = Path(resources.enter_context(tempfile.TemporaryDirectory(prefix="weir-")), "log")
        process = Process(f"{command[0]} port-forward (KUBE_CMD names another program)", command, log)
        resources.enter_context(process).wait_until(lambda: is_listening(port), timeout=60)
        return FlinkSession(port)

    return Connection(stack, settings, stack_target(label, settings), keeper.ask, forward)
