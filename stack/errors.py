"""Faults that a user can fix, and how they are shown."""

import difflib
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

_EXCERPT_WIDTH = 120
# A line that may hold a credential is never quoted, whatever the fault on it is.
_SENSITIVE = re.compile(
    r"passw|pwd|secret|token|jaas|credential|user.?info|auth|keystore|[._-]key\b|://[^/\s]*@", re.IGNORECASE
)


@dataclass(frozen=True, order=True)
class Place:
    """A position in one of the user's files. Lines and columns count from 1."""

    path: str
    line: int = 1
    column: int = 1
    text: str = ""
    """The line itself, where it may be quoted."""

    def __str__(self) -> str:
        return f"{self.path}:{self.line}:{self.column}"

    def excerpt(self) -> list[str]:
        if not self.text.strip() or _SENSITIVE.search(self.text):
            return []
        start = max(0, self.column - _EXCERPT_WIDTH // 2) if len(self.text) > _EXCERPT_WIDTH else 0
        shown = self.text[start : start + _EXCERPT_WIDTH].replace("\t", " ")
        return [f"{self.line:>5} | {shown}", f"      | {' ' * (self.column - 1 - start)}^"]


@dataclass(frozen=True)
class Fault:
    """One thing that is wrong: its cause, the next step, and where it is."""

    cause: str
    hint: str = ""
    place: Place | None = None
    severity: Literal["error", "warning"] = "error"

    def __str__(self) -> str:
        head = f"{self.severity}: {self.cause}"
        lines = [f"{self.place}: {head}", *self.place.excerpt()] if self.place else [head]
        return "\n".join([*lines, f"  hint: {self.hint}"] if self.hint else lines)

    def as_json(self) -> dict[str, object]:
        place = self.place
        where = {"path": place.path, "line": place.line, "column": place.column} if place else {}
        return {**where, "severity": self.severity, "cause": self.cause, "hint": self.hint}


class WeirError(Exception):
    """All the faults that a step found. Shown without a traceback."""

    def __init__(self, *faults: Fault) -> None:
        # A fault in a shared file is met once for each job.
        self.faults = tuple(dict.fromkeys(faults))
        super().__init__("\n".join(map(str, self.faults)))


def refusal(cause: str, hint: str = "", place: Place | None = None) -> WeirError:
    return WeirError(Fault(cause, hint, place))


def did_you_mean(word: str, known: Iterable[str], otherwise: str) -> str:
    """A hint that names the nearest known word, if one is near."""
    by_folded = {name.casefold(): name for name in known if name != word}
    nearest = difflib.get_close_matches(word.casefold(), by_folded, n=1, cutoff=0.7)
    return f"did you mean '{by_folded[nearest[0]]}'?" if nearest else otherwise
