"""The `weir` command, run as a user runs it."""

import os
import subprocess
import sys
from pathlib import Path

CHECKOUT = Path(__file__).parents[1]
CASES = CHECKOUT / "tests" / "cases"
WEIR = Path(sys.executable).with_name("weir")


def weir(*arguments, cwd, env=None, stdin=""):
    result = subprocess.run(
        [WEIR, *arguments],
        cwd=cwd,
        env=os.environ | (env or {}),
        input=stdin,
        capture_output=True,
        encoding="utf-8",
        timeout=600,
        check=False,
    )
    assert "Traceback" not in result.stderr, result.stderr
    return result


def write_files(folder, files):
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder
