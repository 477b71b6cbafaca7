"""The user's cache: folders that are built once, whole or not at all."""

import os
import shutil
from collections.abc import Callable
from pathlib import Path

import platformdirs

from stack.engine.progress import step


def cache_root() -> Path:
    return Path(os.environ.get("WEIR_CACHE") or platformdirs.user_cache_path("weir")).absolute()


def cached_folder(name: str, build: Callable[[Path], object], root: Path | None = None) -> Path:
    """Return the folder `name`, which `build` fills on first use.

    It is built in place, because conda packages record their path. A marker written last tells a
    finished folder from an interrupted one, and a lock makes a second Weir wait for the first.
    """
    root = root or cache_root()
    folder, finished = root / name, root / f"{name}.finished"
    if finished.exists() and folder.is_dir():
        return folder

    from filelock import FileLock, Timeout

    root.mkdir(parents=True, exist_ok=True)
    lock = FileLock(root / f"{name}.lock")
    try:
        held = lock.acquire(timeout=1)
    except Timeout:
        with step(f"Waiting for another Weir to prepare {name}"):
            held = lock.acquire()
    with held:
        if not (finished.exists() and folder.is_dir()):
            finished.unlink(missing_ok=True)
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir(exist_ok=True)
            build(folder)
            finished.touch()
    return folder
