"""Run a command, and kill it once standard input closes.

Weir holds the other end of that pipe, which closes however Weir ends: even SIGKILL leaves no orphan.
This file runs as a script, so it imports nothing of Weir's.
"""

import os
import subprocess
import sys
import threading


def main() -> int:
    child = subprocess.Popen(sys.argv[1:], stdin=subprocess.DEVNULL)

    def kill_when_abandoned() -> None:
        os.read(0, 1)
        child.kill()

    threading.Thread(target=kill_when_abandoned, daemon=True).start()
    return child.wait()


if __name__ == "__main__":
    sys.exit(main())
