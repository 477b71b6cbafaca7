"""The test cluster's command line."""

import argparse
import contextlib
import os
import signal
import subprocess
import sys
import traceback
from collections.abc import Iterator
from pathlib import Path

import psutil

from . import node, prepare
from .cache import lock
from .cluster import Cluster
from .commands import HarnessError, report
from .pulumi_build import pulumi_programs

_COMMAND_TIMEOUT = 6 * 3600
# Time for an interrupted command to clean up and print its summary.
_INTERRUPT_GRACE = 20


def main() -> int:
    arguments = _parser().parse_args()
    if os.geteuid() != 0:
        raise HarnessError("the test cluster needs root, for its namespaces and containers")
    for ending in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, signal.default_int_handler)

    if arguments.action == "stop":
        with lock("node"):
            node.stop()
        return 0
    prepare.tools()
    if arguments.action == "tools":
        return 0
    with _running_node(keep=arguments.action == "start") as running:
        cluster = prepare.cluster(running)
        return _run_inside(running, cluster, arguments.command) if arguments.action == "run" else 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog=f"python -m {__package__}", description=__doc__)
    actions = parser.add_subparsers(dest="action", required=True)
    actions.add_parser("tools", help="fetch and build all that does not depend on Weir's own code")
    run = actions.add_parser("run", help="run a command inside the node, which is started if need be")
    run.add_argument("command", nargs="+", help="the command, after --")
    actions.add_parser("start", help="leave a node running for later calls of run")
    actions.add_parser("stop", help="stop the node and remove its data")
    return parser


@contextlib.contextmanager
def _running_node(*, keep: bool) -> Iterator[node.Node]:
    """Use the running node, or else start one, which is stopped afterwards unless it is to be kept."""
    with contextlib.ExitStack() as cleanup:
        with lock("node"):
            running = node.find()
            if running is None:
                cleanup.callback(node.stop)
                running = node.start()
        yield running
        if keep:
            cleanup.pop_all()


def _run_inside(running: node.Node, cluster: Cluster, command: list[str]) -> int:
    variables = node.environment() | cluster.to_environment()
    variables |= {
        "PATH": f"{pulumi_programs()}:{variables['PATH']}",
        "PULUMI_HOME": str(node.HOME / "pulumi-home"),
        "PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION": "true",
        "PULUMI_IGNORE_AMBIENT_PLUGINS": "false",
        "PULUMI_SKIP_UPDATE_CHECK": "true",
    }
    # nsenter ignores Ctrl-C, so that it stays to report how the command itself ended.
    inside = running.enter("env", "--default-signal=INT", f"--chdir={Path.cwd()}", *command)
    process = subprocess.Popen(["env", "--ignore-signal=INT", *inside], env=variables)
    try:
        status = process.wait(_COMMAND_TIMEOUT)
    except KeyboardInterrupt:
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(_INTERRUPT_GRACE)
        raise
    return status if status >= 0 else 128 - status


def _abandon(status: int) -> None:
    """Exit now, without waiting for builds on other threads. The cache knows them as unfinished."""
    for child in psutil.Process().children(recursive=True):
        with contextlib.suppress(psutil.NoSuchProcess):
            child.terminate()
    os._exit(status)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        _abandon(128 + signal.SIGINT)
    except HarnessError as error:
        report(f"error: {error}")
        _abandon(1)
    except Exception:
        traceback.print_exc()
        _abandon(1)
