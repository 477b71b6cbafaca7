"""The state folder. Each snapshot is tied to the version that wrote it, so its plan is never in doubt.

jobs/<lineage>/current.json                the job and version that started last
jobs/<lineage>/session.json                for a job from the shell: its id, and whether it was handed over
jobs/<lineage>/<version>/version.json.gz   the plan
jobs/<lineage>/<version>/topics.json       what its topics were when it first started
jobs/<lineage>/<version>/checkpoints/<Flink's job id>/chk-<n>/
jobs/<lineage>/<version>/finished          a bounded job ran to its end
jobs/<lineage>/savepoints/<name>/          written by the current version, unless its writer.json says
topics/<topic>.json                        who created the topic, and the last rebuild to empty it
"""

import json
import shutil
import struct
import uuid
from contextlib import suppress
from pathlib import Path, PurePath
from typing import NamedTuple

from stack.keeper import Json

VERSION_FILE = "version.json.gz"
_WRITER_FILE = "writer.json"
# A snapshot's _metadata starts with a magic number, its format's version and the checkpoint's id.
_HEADER = struct.Struct(">IIq")
_MAGIC = 0x4960672D


class Snapshot(NamedTuple):
    """A completed checkpoint or savepoint. Newer ones sort later."""

    sequence: int
    checkpoint_id: int
    version: str
    path: Path

    @property
    def is_savepoint(self) -> bool:
        return self.path.parent.name == "savepoints"

    @property
    def folder(self) -> Path:
        """Everything that it is made of. Incremental checkpoints of one run share files."""
        return self.path if self.is_savepoint else self.path.parent


def savepoint_folder(root: PurePath, lineage: str) -> str:
    """One for all versions: the operator puts the old version's savepoint where the new one's spec says."""
    return f"file://{(root / 'jobs' / lineage).as_posix()}/savepoints"


def state_settings(root: PurePath, lineage: str, version: str) -> dict[str, str]:
    folder = (root / "jobs" / lineage).as_posix()
    return {
        "execution.checkpointing.dir": f"file://{folder}/{version}/checkpoints",
        "execution.checkpointing.savepoint-dir": savepoint_folder(root, lineage),
    }


def read_json(path: Path) -> Json:
    """Empty where the file is not there yet."""
    value: Json = json.loads(path.read_bytes()) if path.exists() else {}
    return value


def write_whole(path: Path, content: bytes | Json) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    part = path.with_name(f".{uuid.uuid4().hex}")
    part.write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
    part.replace(path)


def topic_file(root: Path, topic: str) -> Path:
    return root / "topics" / f"{topic}.json"


class Lineage:
    """One job's state through all its versions. It keeps its name when the job is renamed."""

    def __init__(self, root: Path, name: str) -> None:
        self.name = name
        self.folder = root / "jobs" / name
        self.current_file = self.folder / "current.json"
        self.session_file = self.folder / "session.json"

    def snapshots(self) -> list[Snapshot]:
        found, current = [], read_json(self.current_file)
        for pattern in ("*/checkpoints/*/chk-*/_metadata", "savepoints/*/_metadata"):
            for metadata in self.folder.glob(pattern):
                # A running job removes each checkpoint when the next completes.
                with suppress(FileNotFoundError, struct.error), metadata.open("rb") as file:
                    magic, _, checkpoint_id = _HEADER.unpack(file.read(_HEADER.size))
                    version = metadata.relative_to(self.folder).parts[0]
                    if version == "savepoints":
                        version = (read_json(metadata.with_name(_WRITER_FILE)) or current)["version"]
                    if magic == _MAGIC:
                        found.append(Snapshot(_sequence(version), checkpoint_id, version, metadata.parent))
        return sorted(found)

    def make_current(self, current: Json) -> None:
        """Savepoints that name no writer are those of the version that is making way."""
        for savepoint in self.folder.glob("savepoints/*/"):
            if not (savepoint / _WRITER_FILE).exists():
                write_whole(savepoint / _WRITER_FILE, read_json(self.current_file))
        write_whole(self.current_file, current)

    def newest_snapshot(self) -> Snapshot | None:
        # One listing can miss both the checkpoint that is going and the one that is coming.
        return max([*self.snapshots(), *self.snapshots()], default=None)

    def holder(self) -> str | None:
        """The version that wrote the newest state, or the bounded version that finished last."""
        newest = self.newest_snapshot()
        finished = [marker.parent.name for marker in self.folder.glob("*/finished")]
        return max([*finished, newest.version] if newest else finished, key=_sequence, default=None)

    def prune(self, kept: int) -> None:
        """Keep the newest checkpoint, the `kept` newest savepoints, and the plans that wrote them."""
        snapshots, holder = self.snapshots(), self.holder()
        savepoints = [snapshot for snapshot in snapshots if snapshot.is_savepoint]
        checkpoints = [snapshot for snapshot in snapshots if not snapshot.is_savepoint]
        staying = [*savepoints[-kept:], *checkpoints[-1:]]
        needed = {snapshot.version for snapshot in staying} | {
            holder,
            read_json(self.current_file).get("version"),
        }
        for folder in {snapshot.folder for snapshot in snapshots} - {snapshot.folder for snapshot in staying}:
            shutil.rmtree(folder)
        for folder in self.folder.glob("[0-9]*-*"):
            if holder and folder.name not in needed and _sequence(folder.name) <= _sequence(holder):
                shutil.rmtree(folder)


def lineages(root: Path) -> list[Lineage]:
    return [Lineage(root, current.parent.name) for current in sorted(root.glob("jobs/*/current.json"))]


def _sequence(version: str) -> int:
    return int(version.partition("-")[0])
