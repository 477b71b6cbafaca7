"""Runs one Pulumi operation on the project in the current folder, with `__main__.py` inline.

Pulumi's Python language host cannot be built from the registries, so the Automation API takes
its place. The engine and the provider are the real ones.
"""

import json
import runpy
import sys
from pathlib import Path

from pulumi import automation
from pulumi.runtime.settings import SETTINGS


def main(operation: str, stack_name: str, options: str, steps_file: str) -> int:
    root = Path.cwd()

    def program() -> None:
        # The language host would set this; the Automation API leaves it out.
        SETTINGS.root_directory = str(root)
        runpy.run_path(str(root / "__main__.py"), run_name="__main__")

    def record(event: automation.EngineEvent) -> None:
        if event.resource_pre_event:
            step = event.resource_pre_event.metadata
            with Path(steps_file).open("a") as steps:
                print(json.dumps({"op": step.op.value, "urn": step.urn}), file=steps)

    workspace = automation.LocalWorkspace(work_dir=str(root), program=program)
    stack = automation.Stack.select(stack_name, workspace)
    try:
        getattr(stack, operation)(on_output=print, on_error=print, on_event=record, **json.loads(options))
    except automation.CommandError:
        # Its text only repeats what was printed line by line.
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
