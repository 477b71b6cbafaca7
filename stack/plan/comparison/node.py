"""One node of a plan, while it is read."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from stack.plan.comparison.context import ASYNC_STATE, MINI_BATCH, STATE_TTL, Context, is_zero
from stack.plan.comparison.datatypes import row_fields
from stack.plan.comparison.expressions import Scope
from stack.plan.comparison.model import Fact, Family, Step, Stream, Value, facts_key, identity
from stack.plan.comparison.wording import listed, shortened
from stack.plan.model import Json, Plan

_NO_MEANING = ("id", "type", "description", "inputProperties", "outputType")
# The plan repeats these from the job's settings, where they are read if they matter.
_REPEATED = ("table.exec.mini-batch.", "table.exec.rank.", "table.exec.sink.", "table.local-time-zone")


class Node:
    """Readers `take` the fields that they understand. Whatever is left is compared as written."""

    def __init__(self, plan: Plan, node_id: int, inputs: Sequence[Stream], context: Context) -> None:
        self.id, self.kind, self.json = node_id, plan.kind(node_id), plan.nodes[node_id]
        self.inputs, self.context = inputs, context
        self.output = row_fields(self.json.get("outputType", ""))
        self.rewind()

    def rewind(self) -> None:
        """Forget what has been read."""
        self.kept: Step | None = None
        self._unread = {key: value for key, value in self.json.items() if key not in _NO_MEANING}
        configuration = self._unread.pop("configuration", {})
        self._unread |= {key: value for key, value in configuration.items() if not key.startswith(_REPEATED)}

    @property
    def input(self) -> Stream:
        return self.inputs[0]

    def take(self, key: str, default: Any = None) -> Any:
        return self._unread.pop(key, default)

    def take_rest(self) -> Json:
        rest, self._unread = self._unread, {}
        return rest

    def scope(self, columns: Sequence[Value] | None = None) -> Scope:
        """For expressions over the input's columns, unless others are given."""
        watermarks = [facts_key(stream.watermarks) for stream in self.inputs]
        written = {key: value for key, value in self.json.items() if key not in _NO_MEANING}
        columns = self.input.columns if columns is None else columns
        occasion = identity(written, [column.exact for column in columns], watermarks)
        return Scope(columns, self.context, [field.name for field in self.input.fields], occasion)

    def mini_batch(self) -> set[Fact]:
        """Buffering drops updates that later steps would have seen. Its size only changes how many."""
        return {self.context.fact(MINI_BATCH)}

    def keep(
        self,
        family: Family,
        title: str,
        definition: Mapping[str, object],
        *,
        keys: Iterable[Value],
        values: Iterable[Value] | None = None,
        facts: Iterable[Fact] = (),
        waits_for_watermarks: bool = False,
        takes_job_ttl: bool = False,
        growth: str = "",
    ) -> Step:
        """Record this node's state. Without `values`, it stores its input rows whole."""
        keys = tuple(keys)
        if values is None:
            values = [column for stream in self.inputs for column in stream.columns]
            stored = [[column.type for column in stream.columns] for stream in self.inputs]
            definition = {**definition, "stored columns": stored}
        values = tuple(values)
        ttls = [state["ttl"] for state in self.take("state") or ()]
        ttls += [self.context.setting(STATE_TTL)] * takes_job_ttl
        expiries = [None if is_zero(ttl) else ttl for ttl in ttls]
        shaping = {*facts, Fact("detail", identity("ttl", expiries), "the state's TTL")}
        shaping.update(*(value.facts for value in (*keys, *values)))
        if waits_for_watermarks:
            shaping.update(*(stream.watermarks for stream in self.inputs))
        definition = {
            **definition,
            "keys": [key.type for key in keys],
            "TTL": [expiry is not None for expiry in expiries],
            "definition": self.take_rest(),
        }
        self.kept = Step(
            self.id,
            family,
            shortened(title),
            identity(self.json["type"], self.context.setting(ASYNC_STATE)),
            definition,
            keys,
            values,
            feeds=(*(stream.facts for stream in self.inputs), frozenset(shaping)),
            consumes_updates=any(stream.is_updating for stream in self.inputs),
            growth="" if expiries and all(expiries) else growth,
        )
        return self.kept

    def emit(
        self, step: Step, passed: Iterable[Value], made: Iterable[Value] = (), *, is_updating: bool
    ) -> Stream:
        """The stream that comes out of a step: the columns that it passes on, then those that it makes."""
        fact = step.fact
        return self.merged(
            [*passed, *(value.made_by(fact) for value in made)], [fact], is_updating=is_updating
        )

    def merged(self, columns: Iterable[Value], facts: Iterable[Fact], *, is_updating: bool) -> Stream:
        return Stream(
            tuple(columns),
            frozenset(facts),
            shortened(listed(stream.name for stream in self.inputs)),
            frozenset[Fact]().union(*(stream.watermarks for stream in self.inputs)),
            is_updating,
        )


def texts(values: Iterable[Value]) -> str:
    return ", ".join(dict.fromkeys(value.text for value in values))


def per(word: str, values: Sequence[Value]) -> str:
    """` by a, b`, or nothing where there are no values."""
    return f" {word} {texts(values)}" if values else ""
