"""Container images as lists of cached layers, put together without a Docker engine."""

import hashlib
import inspect
import io
import json
import platform
import tarfile
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO, Any

from .cache import cached

_MEDIA_TYPE = "application/vnd.oci.image"
_ARCHITECTURE = {"x86_64": "amd64", "aarch64": "arm64"}
_COPY_BUFFER = 1 << 20


@dataclass(frozen=True)
class Layer:
    """An uncompressed tar file: loading it is faster, and it never crosses a network."""

    path: Path
    digest: str


class LayerWriter:
    def __init__(self, archive: tarfile.TarFile) -> None:
        self._archive = archive

    def copy(self, source: Path, target: str, *, owner: int = 0, without: Collection[str] = ()) -> None:
        """Add a file or a folder. `without` holds patterns of paths to leave out."""

        def adjust(entry: tarfile.TarInfo) -> tarfile.TarInfo | None:
            if any(PurePosixPath(entry.name).match(pattern) for pattern in without):
                return None
            entry.uid = entry.gid = owner
            entry.uname = entry.gname = ""
            entry.mode = 0o755 if entry.isdir() or entry.mode & 0o100 else 0o644
            entry.mtime = int(entry.mtime)
            return entry

        self._archive.add(source.resolve(), target, filter=adjust)

    def write(self, target: str, content: bytes, *, mode: int = 0o644, owner: int = 0) -> None:
        _add_bytes(self._archive, target.lstrip("/"), content, mode=mode, owner=owner)

    def folder(self, target: str, *, owner: int = 0) -> None:
        entry = tarfile.TarInfo(target.lstrip("/"))
        entry.type, entry.mode, entry.uid, entry.gid = tarfile.DIRTYPE, 0o755, owner, owner
        self._archive.addfile(entry)


def layer_from_archive(name: str, key: object, write: Callable[[Path], object]) -> Layer:
    """A cached layer, whose tar file `write` creates."""

    def build(folder: Path) -> None:
        write(folder / "layer.tar")
        with (folder / "layer.tar").open("rb") as stream:
            (folder / "digest").write_text(f"sha256:{hashlib.file_digest(stream, 'sha256').hexdigest()}")

    folder = cached(f"layer-{name}", key, build)
    return Layer(folder / "layer.tar", (folder / "digest").read_text())


def layer(name: str, key: object, fill: Callable[[LayerWriter], object]) -> Layer:
    """A cached layer. The key names what `fill` reads; an edit to `fill` itself also counts."""

    def write(path: Path) -> None:
        with tarfile.open(path, "w") as archive:
            fill(LayerWriter(archive))

    return layer_from_archive(name, (key, inspect.getsource(fill)), write)


@dataclass(frozen=True)
class Image:
    repository: str
    layers: tuple[Layer, ...]
    settings: Mapping[str, Any]
    """The `config` object of an OCI image: Entrypoint, Env, User and so on."""
    tag: str | None = None
    """By default, taken from the content."""

    @property
    def name(self) -> str:
        return f"{self.repository}:{self.tag or self.digest.removeprefix('sha256:')[:12]}"

    @property
    def digest(self) -> str:
        return _digest(self._manifest())

    def write(self, stream: IO[bytes], *, without: Collection[str] = ()) -> None:
        """Write an archive that both containerd and Docker load, less the layers with these digests."""
        config, manifest = self._config(), self._manifest()
        named = {**_descriptor("manifest", manifest), "annotations": {"io.containerd.image.name": self.name}}
        for_docker = {
            "Config": _blob_path(_digest(config)),
            "RepoTags": [self.name],
            "Layers": [_blob_path(each.digest) for each in self.layers],
        }
        files = {
            "oci-layout": _json({"imageLayoutVersion": "1.0.0"}),
            "index.json": _json({"schemaVersion": 2, "manifests": [named]}),
            "manifest.json": _json([for_docker]),
            _blob_path(_digest(config)): config,
            _blob_path(_digest(manifest)): manifest,
        }
        with tarfile.TarFile(fileobj=stream, mode="w", copybufsize=_COPY_BUFFER) as archive:
            for path, content in files.items():
                _add_bytes(archive, path, content)
            for each in set(self.layers):
                if each.digest not in without:
                    archive.add(each.path, _blob_path(each.digest))

    def _config(self) -> bytes:
        return _json(
            {
                "architecture": _ARCHITECTURE[platform.machine()],
                "os": "linux",
                "config": self.settings,
                "rootfs": {"type": "layers", "diff_ids": [each.digest for each in self.layers]},
                # Docker cannot build on an image that has fewer history entries than layers.
                "history": [{"created": "1970-01-01T00:00:00Z"} for _ in self.layers],
            }
        )

    def _manifest(self) -> bytes:
        layers = [
            {
                "mediaType": f"{_MEDIA_TYPE}.layer.v1.tar",
                "digest": each.digest,
                "size": each.path.stat().st_size,
            }
            for each in self.layers
        ]
        return _json(
            {
                "schemaVersion": 2,
                "mediaType": f"{_MEDIA_TYPE}.manifest.v1+json",
                "config": _descriptor("config", self._config()),
                "layers": layers,
            }
        )


def _add_bytes(
    archive: tarfile.TarFile, path: str, content: bytes, mode: int = 0o644, owner: int = 0
) -> None:
    entry = tarfile.TarInfo(path)
    entry.size, entry.mode, entry.uid, entry.gid = len(content), mode, owner, owner
    archive.addfile(entry, io.BytesIO(content))


def _descriptor(kind: str, content: bytes) -> dict[str, object]:
    return {"mediaType": f"{_MEDIA_TYPE}.{kind}.v1+json", "digest": _digest(content), "size": len(content)}


def _blob_path(digest: str) -> str:
    return f"blobs/{digest.replace(':', '/')}"


def _digest(content: bytes) -> str:
    return f"sha256:{hashlib.sha256(content).hexdigest()}"


def _json(value: object) -> bytes:
    return json.dumps(value, sort_keys=True).encode()
