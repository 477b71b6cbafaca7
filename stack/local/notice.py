"""Tells other commands in the project where a running embedded environment is."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path

from stack.engine.process import is_listening
from stack.keeper.store import read_json
from stack.local.environment import LocalEnvironment
from stack.plan.bind import Target
from stack.project.project import Project


@dataclass(frozen=True)
class Notice:
    target: Target
    flink_port: int
    state: str


@contextmanager
def posted(project: Project, environment: LocalEnvironment) -> Iterator[Notice]:
    notice = Notice(environment.target, environment.session.port, str(environment.state))
    _file(project).write_text(json.dumps(asdict(notice)))
    try:
        yield notice
    finally:
        if running_here(project) in (notice, None):
            _file(project).unlink(missing_ok=True)


def running_here(project: Project) -> Notice | None:
    """A crash leaves its notice behind, so the port is tried too."""
    found = read_json(_file(project))
    if found and is_listening(found["flink_port"]):
        return Notice(Target(**found["target"]), found["flink_port"], found["state"])
    return None


def _file(project: Project) -> Path:
    return project.private / "running.json"
