"""A command in a real terminal, whose screen is read as a person would read it."""

import os
import time

import pexpect
import pyte

from tests.commands import WEIR


class Terminal:
    def __init__(self, *arguments, cwd, env=None):
        self._screen = pyte.HistoryScreen(140, 40, history=10_000)
        self._stream = pyte.ByteStream(self._screen)
        environment = os.environ | {"TERM": "xterm", "PROMPT_TOOLKIT_NO_CPR": "1"} | (env or {})
        self.process = pexpect.spawn(
            str(WEIR), list(arguments), cwd=cwd, env=environment, dimensions=(40, 140)
        )

    @property
    def text(self):
        return "\n".join(line.rstrip() for line in self._screen.display).rstrip()

    def wait_for(self, shown, timeout=240):
        """`shown` is text, or a test of the screen."""
        deadline = time.monotonic() + timeout
        while not (shown(self.text) if callable(shown) else shown in self.text):
            assert time.monotonic() < deadline, self.text
            try:
                self._stream.feed(self.process.read_nonblocking(1 << 16, 0.2))
            except pexpect.TIMEOUT:
                continue
            except pexpect.EOF:
                raise AssertionError(f"the command ended:\n{self.text}") from None
        return self.text

    def at_prompt(self):
        return self.wait_for(lambda text: text.endswith(">") and " " not in text.rpartition("\n")[2])

    def type(self, keys):
        self.process.send(keys.replace("\n", "\r"))

    def begin(self, statement):
        """On a cleared screen, so that what is read next is about this statement."""
        self.at_prompt()
        self.type("\x0c")
        self.wait_for(lambda text: text.endswith(">") and "\n" not in text)
        self.type(statement + "\n")
        self.wait_for(lambda text: ";" in text or "|" in text)

    def run(self, statement):
        self.begin(statement)
        return self.at_prompt()

    def close(self):
        self.type("QUIT;\n")
        self.process.expect(pexpect.EOF, timeout=60)
        self.process.close()
        assert self.process.exitstatus == 0
