"""Content hashes, for cache keys and resource names."""

import hashlib
import json
from pathlib import Path


def digest(value: object, length: int = 12) -> str:
    """Hash anything that JSON can hold. The order of a mapping's keys does not matter."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:length]


def digest_files(folder: Path, pattern: str = "*") -> str:
    """Hash the names and bytes of the matching files under a folder."""
    files = (path for path in folder.rglob(pattern) if path.is_file() and "__pycache__" not in path.parts)
    return digest(
        {path.relative_to(folder).as_posix(): hashlib.sha256(path.read_bytes()).hexdigest() for path in files}
    )
