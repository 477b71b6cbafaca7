"""The real Flink operator, put together from Maven, and a minimal Helm chart around it."""

import shutil
import zipfile
from pathlib import Path

import yaml

from stack import versions
from stack.engine.toolchain import java_home

from . import maven
from .cache import FILES, cached, content_of
from .commands import run
from .maven import Artifact

# Not every dependency of this release can be had. Older ones serve in native mode with no autoscaler.
_ARTIFACTS = (
    Artifact(
        f"org.apache.flink:flink-kubernetes-operator:{versions.FLINK_OPERATOR}",
        without=("io.javaoperatorsdk:operator-framework",),
    ),
    Artifact("io.javaoperatorsdk:operator-framework-core:5.5.0"),
    Artifact("org.apache.flink:flink-kubernetes:1.20.1"),
    Artifact("org.apache.flink:flink-autoscaler:1.10.0"),
    Artifact("org.apache.flink:flink-kubernetes-standalone:1.10.0", without=("*:*",)),
)
MAIN_JAR = f"flink-kubernetes-operator-{versions.FLINK_OPERATOR}.jar"


def jars() -> Path:
    return maven.jars("flink-operator", _ARTIFACTS)


def stand_in_classes() -> Path:
    """Classes that take the place of the parts of the autoscaler that the older one lacks."""
    sources, libraries = FILES / "flink-operator-stand-ins", jars()

    def build(folder: Path) -> None:
        javac = java_home() / "bin" / "javac"
        run(javac, "-proc:none", "-cp", libraries / "*", "-d", folder, *sources.iterdir(), timeout=300)

    return cached("flink-operator-stand-ins", (content_of(sources), libraries.name), build)


def chart(image: str) -> Path:
    """The chart, with the operator's own CRDs and with this image as its default."""
    template, libraries = FILES / "flink-operator-chart", jars()

    def build(folder: Path) -> None:
        shutil.copytree(template, folder, dirs_exist_ok=True)
        repository, tag = image.split(":")
        _update(folder / "values.yaml", image={"repository": repository, "tag": tag})
        _update(folder / "Chart.yaml", version=versions.FLINK_OPERATOR)
        _extract_crds(
            libraries / f"flink-kubernetes-operator-api-{versions.FLINK_OPERATOR}.jar", folder / "crds"
        )

    return cached("flink-operator-chart", (content_of(template), image), build)


def _update(path: Path, **values: object) -> None:
    path.write_text(yaml.safe_dump(yaml.safe_load(path.read_text()) | values))


def _extract_crds(jar: Path, folder: Path) -> None:
    folder.mkdir()
    for entry in zipfile.Path(jar, "META-INF/fabric8/").iterdir():
        crd = yaml.safe_load(entry.read_text())
        if crd["spec"]["names"]["kind"] == "FlinkBlueGreenDeployment":
            # As generated, its scale subresource is one that the API server rejects.
            for version in crd["spec"]["versions"]:
                version["subresources"].pop("scale", None)
        (folder / entry.name).write_text(yaml.safe_dump(crd))
