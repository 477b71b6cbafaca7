"""Weir's own images, built from its Dockerfiles on the local base images."""

import json
import shutil
import tarfile
import tempfile
from pathlib import Path

from .cache import cached, lock
from .node import HOME, Node
from .oci import Image, Layer


def build(node: Node, name: str, context: Path, base: Image) -> Image:
    """Build with the node's Docker engine, and keep the new layers for later nodes."""

    def build_and_keep(folder: Path) -> None:
        with lock("docker"), tempfile.NamedTemporaryFile(dir=HOME) as archive:
            if not node.run("docker", "images", "--quiet", base.name, timeout=60):
                base.write(archive.file)
                archive.flush()
                node.run("docker", "load", "--input", archive.name, timeout=600)
            options = ("--network=none", f"--build-arg=BASE_IMAGE={base.name}", f"--tag={folder.name}")
            node.run("docker", "build", *options, context, timeout=900)
            node.run("docker", "save", "--output", archive.name, folder.name, timeout=600)
            _keep_new_layers(Path(archive.name), len(base.layers), folder)

    folder = cached(f"image-{name}", (context.name, base.digest), build_and_keep)
    description = json.loads((folder / "config.json").read_text())
    digests = description["rootfs"]["diff_ids"][len(base.layers) :]
    added = (Layer(folder / f"{index}.tar", digest) for index, digest in enumerate(digests))
    return Image(f"weir.test/{name}", (*base.layers, *added), description["config"])


def _keep_new_layers(saved: Path, inherited: int, folder: Path) -> None:
    with tarfile.open(saved) as archive:

        def extract(member: str, name: str) -> Path:
            source = archive.extractfile(member)
            assert source is not None
            with (folder / name).open("wb") as target:
                shutil.copyfileobj(source, target)
            return folder / name

        (manifest,) = json.loads(extract("manifest.json", "manifest.json").read_text())
        extract(manifest["Config"], "config.json")
        for index, member in enumerate(manifest["Layers"][inherited:]):
            extract(member, f"{index}.tar")
