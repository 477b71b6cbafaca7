import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from stack.engine.cache import cached_folder


def test_an_interrupted_build_is_never_used(tmp_path):
    def interrupted(folder):
        (folder / "half").touch()
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        cached_folder("tool", interrupted, tmp_path)
    folder = cached_folder("tool", lambda folder: (folder / "whole").touch(), tmp_path)

    assert [path.name for path in folder.iterdir()] == ["whole"]


def test_users_at_once_share_one_build_and_wait_for_its_end(tmp_path):
    builds = []

    def build(folder):
        builds.append(folder)
        time.sleep(0.2)
        (folder / "tool").write_text("ready")

    with ThreadPoolExecutor(4) as pool:
        seen = list(
            pool.map(lambda _: (cached_folder("tool", build, tmp_path) / "tool").read_text(), range(4))
        )

    assert (len(builds), seen) == (1, ["ready"] * 4)
