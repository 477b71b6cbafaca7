"""What a stack has stored: each job's newest state, and its topics."""

import base64
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self

from stack.plan.model import Json
from stack.rollout.version import Version

# No file gives a job a name with an underscore.
SESSION_PREFIX = "session_"


@dataclass(frozen=True)
class Record:
    """One lineage of state."""

    lineage: str
    job: str
    """The job that last started on it."""
    holder: Version | None = None
    """The version that wrote its newest checkpoint or savepoint."""
    marks: Mapping[str, Json] = field(default_factory=dict)
    """The holder's topics, as they were when it started."""
    finished: bool = False
    session: Json = field(default_factory=dict)
    """Set while the state is that of a job from the shell."""


@dataclass(frozen=True)
class Inventory:
    records: tuple[Record, ...] = ()
    topics: Mapping[str, Json] | None = None
    """The topics as they are now, or None where Kafka could not be asked."""

    @classmethod
    def from_keeper(cls, reply: Json) -> Self:
        records = tuple(
            Record(
                lineage,
                record["job"],
                Version.unpack(base64.b64decode(record["version"])) if "version" in record else None,
                record.get("marks", {}),
                record.get("finished", False),
                record.get("session", {}) if record["job"].startswith(SESSION_PREFIX) else {},
            )
            for lineage, record in reply["records"].items()
        )
        return cls(records, reply["topics"])
