"""Strimzi's real CRDs, from its own generator. Its operators are not on Maven."""

import shutil
from pathlib import Path

from stack import versions
from stack.engine.toolchain import java_home

from . import maven
from .cache import cached
from .commands import run

_MODELS = (
    "bridge.KafkaBridge",
    "connect.KafkaConnect",
    "connector.KafkaConnector",
    "kafka.Kafka",
    "mirrormaker2.KafkaMirrorMaker2",
    "nodepool.KafkaNodePool",
    "podset.StrimziPodSet",
    "rebalance.KafkaRebalance",
    "topic.KafkaTopic",
    "user.KafkaUser",
)
# With these the output is the release's, byte for byte.
_OPTIONS = (
    *("--label", "app:strimzi", "--label", "strimzi.io/crd-install:true", "--target-kube", "1.16+"),
    *("--crd-api-version", "v1", "--api-versions", "v1", "--storage-version", "v1", "--yaml"),
)


def crds() -> Path:
    def generate(folder: Path) -> None:
        names = (f"io.strimzi:{name}:{versions.STRIMZI}" for name in ("api", "crd-generator"))
        jars = maven.jars("strimzi", [maven.Artifact(name, without=("*:*",)) for name in names])
        outputs = (f"io.strimzi.api.kafka.model.{model}=./{model.split('.')[1]}.yaml" for model in _MODELS)
        generator = ("-cp", jars / "*", "io.strimzi.crdgenerator.CrdGenerator")
        run(java_home() / "bin" / "java", *generator, *_OPTIONS, *outputs, cwd=folder, timeout=300)

    return cached("strimzi-crds", (versions.STRIMZI, _MODELS, _OPTIONS), generate)


def chart() -> Path:
    """A chart that installs the CRDs and nothing else, whatever its values."""

    def build(folder: Path) -> None:
        shutil.copytree(crds(), folder / "crds")
        description = f"apiVersion: v2\nname: strimzi-kafka-operator\nversion: {versions.STRIMZI}\n"
        (folder / "Chart.yaml").write_text(description)

    return cached("strimzi-chart", crds().name, build)
