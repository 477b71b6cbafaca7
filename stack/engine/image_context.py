"""Build contexts for the images. Each folder's name changes with its content."""

import shutil
from pathlib import Path

from stack.digest import digest, digest_files
from stack.engine import toolchain
from stack.engine.cache import cached_folder
from stack.engine.java import IMAGES, runner_jar, runner_version


def runner_context() -> Path:
    """The runner's Dockerfile, beside the very jars that the planner uses."""

    def stage(folder: Path) -> None:
        shutil.copy(IMAGES / "runner" / "Dockerfile", folder)
        shutil.copytree(toolchain.connector_jars(), folder / "connectors")
        shutil.copy(runner_jar(), folder)

    return cached_folder(f"image-runner-{digest([runner_version(), digest_files(IMAGES / 'runner')])}", stage)


def generator_context() -> Path:
    def stage(folder: Path) -> None:
        ignored = shutil.ignore_patterns("__pycache__")
        shutil.copytree(IMAGES / "generator", folder, ignore=ignored, dirs_exist_ok=True)

    return cached_folder(f"image-generator-{digest_files(IMAGES / 'generator')}", stage)
