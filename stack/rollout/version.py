"""A version of a job: what is shipped to the cluster, and kept beside the state that it writes."""

import gzip
import json
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Self

from stack.digest import digest
from stack.errors import refusal
from stack.keeper.start import FORMAT
from stack.plan.comparison import Decision
from stack.plan.model import Json, Program


@dataclass(frozen=True)
class Version:
    """This is a stored format. A change needs a new FORMAT, and a way to read the old one."""

    job: str
    lineage: str
    """Names the job's state, groups and transactions. It is the job's first name."""
    program: Program
    """Unbound, with the node ids that the state is stored under."""
    launch: Json
    """The program as bound to the stack."""
    kafka: Json
    """What the keeper needs to know of the job's topics and transactions."""
    next_node: int
    """No earlier version had a node id from here on."""
    base: str | None = None
    """The version whose state this one was judged against."""
    decision: Decision | None = None
    transition: str = ""
    lost: tuple[int, ...] = ()
    """The nodes of `base` whose state Flink may drop."""
    id: str = ""

    def sealed(self) -> Self:
        """With its id: a number that orders it after its base, and a hash of its content."""
        sequence = int(self.base.partition("-")[0]) + 1 if self.base else 1
        return replace(self, id=f"{sequence}-{digest(self._as_json(), 10)}")

    @cached_property
    def packed(self) -> bytes:
        return gzip.compress(json.dumps(self._as_json(), sort_keys=True).encode(), mtime=0)

    @classmethod
    def unpack(cls, packed: bytes) -> Self:
        stored = json.loads(gzip.decompress(packed))
        if stored.pop("format") != FORMAT:
            raise refusal("the stack's state was written by a later release of Weir", "upgrade Weir")
        return cls(
            **stored | {"program": Program.from_json(stored["program"]), "lost": tuple(stored["lost"])}
        )

    def _as_json(self) -> Json:
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        return values | {"format": FORMAT, "program": self.program.as_json()}
