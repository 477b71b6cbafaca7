"""Jars from Maven, with some or all of their dependencies."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from stack import versions
from stack.engine.toolchain import run_maven

from .cache import cached

_PLUGIN = f"org.apache.maven.plugins:maven-dependency-plugin:{versions.MAVEN_DEPENDENCY_PLUGIN}"


@dataclass(frozen=True)
class Artifact:
    coordinates: str
    """group:artifact:version"""
    without: tuple[str, ...] = ()
    """The group:artifact of each dependency to leave out; `*:*` for all."""


def jars(name: str, artifacts: Sequence[Artifact]) -> Path:
    def fetch(folder: Path) -> None:
        with tempfile.TemporaryDirectory() as scratch:
            Path(scratch, "pom.xml").write_text(_pom(artifacts))
            goal = (f"{_PLUGIN}:copy-dependencies", "-DincludeScope=runtime", f"-DoutputDirectory={folder}")
            run_maven(*goal, cwd=Path(scratch))

    return cached(name, artifacts, fetch)


def _pom(artifacts: Sequence[Artifact]) -> str:
    dependencies = ""
    for artifact in artifacts:
        exclusions = "".join(f"<exclusion>{_elements(name)}</exclusion>" for name in artifact.without)
        dependencies += (
            f"<dependency>{_elements(artifact.coordinates)}<exclusions>{exclusions}</exclusions></dependency>"
        )
    return (
        f"<project><modelVersion>4.0.0</modelVersion>{_elements('weir.test:jars:1')}"
        f"<dependencies>{dependencies}</dependencies></project>"
    )


def _elements(coordinates: str) -> str:
    parts = zip(("groupId", "artifactId", "version"), coordinates.split(":"), strict=False)
    return "".join(f"<{tag}>{value}</{tag}>" for tag, value in parts)
