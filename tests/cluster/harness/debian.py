"""Debian's packages: those that the node runs on, and the root file system of every image."""

import os
import platform
import shutil
import tempfile
from pathlib import Path

from .cache import lock
from .commands import HarnessError, report, run

CNI_PLUGINS = Path("/usr/lib/cni")
SYSTEM_PATH = f"{os.environ['PATH']}:/usr/sbin:/sbin"

# Looked up by program, so that a Docker from elsewhere is used instead of being replaced.
_PACKAGE_OF = {
    "containerd": "containerd",
    "runc": "runc",
    str(CNI_PLUGINS / "bridge"): "containernetworking-plugins",
    "iptables": "iptables",
    "conntrack": "conntrack",
    "ip": "iproute2",
    "dockerd": "docker.io",
    "mmdebstrap": "mmdebstrap",
    "openssl": "openssl",
}
_UNUSED_FOLDERS = ("doc", "info", "locale", "man")


def install_missing_packages() -> None:
    with lock("apt"):
        missing = [
            name for program, name in _PACKAGE_OF.items() if not shutil.which(program, path=SYSTEM_PATH)
        ]
        if not missing:
            return
        if not shutil.which("apt-get"):
            raise HarnessError(f"the test cluster needs Debian, and its packages {', '.join(missing)}")
        report(f"installing {', '.join(missing)}")
        apt = ("apt-get", "--quiet", "--yes", "--option", "DPkg::Lock::Timeout=300")
        # An unrelated source that is out of reach fails the update, but not the install.
        run(*apt, "update", timeout=300, check=False)
        quiet = {"DEBIAN_FRONTEND": "noninteractive"}
        run(*apt, "install", "--no-install-recommends", *missing, env=quiet, timeout=900)


def release() -> str:
    return platform.freedesktop_os_release()["VERSION_CODENAME"]


def write_root_file_system(archive: Path, packages: list[str], added_lines: dict[str, str]) -> None:
    """Write a minimal system of this machine's release as a tar file, with a line added to some files."""
    install_missing_packages()
    with tempfile.NamedTemporaryFile("w") as settings:
        # mmdebstrap ignores this machine's apt settings, proxies included.
        settings.write(run("apt-config", "dump", "Acquire", timeout=30))
        settings.flush()
        run(
            "mmdebstrap",
            "--variant=essential",
            f"--include={','.join(packages)}",
            f"--aptopt={settings.name}",
            "--dpkgopt=force-unsafe-io",
            *(f"--dpkgopt=path-exclude=/usr/share/{name}/*" for name in _UNUSED_FOLDERS),
            *(f"--customize-hook=echo '{line}' >> \"$1{path}\"" for path, line in added_lines.items()),
            release(),
            archive,
            timeout=900,
        )
