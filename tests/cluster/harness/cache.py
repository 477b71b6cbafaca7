"""Folders that are built once and then reused, outside the checkout."""

import hashlib
import time
from collections.abc import Callable
from pathlib import Path

import platformdirs
from filelock import FileLock

from stack.engine.cache import cached_folder

from .commands import report

ROOT = platformdirs.user_cache_path("weir-tests")
FILES = Path(__file__).parent / "files"
CHECKOUT = Path(__file__).resolve().parents[3]

_LOCK_TIMEOUT = 1800


def content_of(folder: Path) -> list[tuple[str, bytes]]:
    """Every file under a folder, as part of a key."""
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    return [(str(path.relative_to(folder)), path.read_bytes()) for path in files]


def lock(name: str) -> FileLock:
    return FileLock(ROOT / "locks" / name, timeout=_LOCK_TIMEOUT)


def cached(name: str, key: object, build: Callable[[Path], object]) -> Path:
    """Return the folder for this name and key, which `build` fills on first use."""

    def timed(folder: Path) -> None:
        started = time.monotonic()
        report(f"preparing {name}")
        build(folder)
        report(f"prepared {name} in {time.monotonic() - started:.0f} s")

    return cached_folder(f"{name}-{hashlib.sha256(repr(key).encode()).hexdigest()[:12]}", timed, ROOT)
