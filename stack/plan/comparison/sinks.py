"""Sinks: where each writes, and what it has left there."""

from dataclasses import dataclass
from functools import cached_property

from stack.plan.comparison.datatypes import nullable, type_text
from stack.plan.comparison.model import Fact, Step, Value, facts_key, identity
from stack.plan.comparison.node import Node, texts
from stack.plan.comparison.tables import (
    DISPLAY_CONNECTORS,
    Location,
    locate,
    meaningful_options,
    option_facts,
    primary_key,
    table_text,
)
from stack.plan.model import Table


@dataclass(frozen=True)
class Sink:
    node: int
    name: str
    text: str
    location: Location
    is_updating: bool
    is_display: bool
    """It prints or discards its rows, so it shares them with no other sink and has no transactions."""
    file_layout: str
    """For a sink that writes files, which stay open across a restart: their format and partitioning."""
    columns: tuple[Value, ...]
    facts: frozenset[Fact]
    materializer: Step | None
    """Puts updates in order, where the query's own key is not the table's."""

    @cached_property
    def contents(self) -> str:
        """Equal only for sinks that have left the same rows."""
        return identity([column.exact for column in self.columns], facts_key(self.facts))


def read_sink(node: Node, table: Table, is_updating: bool) -> Sink:
    rows, sink = node.input, dict(node.take("dynamicTableSink"))
    definition = sink.pop("table")["resolvedTable"]
    schema = definition.get("schema", {})
    written = [c for c in schema.get("columns", ()) if c.get("kind") != "COMPUTED" and not c.get("isVirtual")]
    physical = [column for column in written if column.get("kind") != "METADATA"]
    names, key = [column["name"] for column in physical], primary_key(schema)
    is_display = table.connector in DISPLAY_CONNECTORS
    node.take("inputChangelogMode")
    upsert_key, materializes = node.take("inputUpsertKey"), node.take("requireUpsertMaterialize", False)

    materializer = None
    if materializes:
        keys = rows.at(map(names.index, key))
        materializer = node.keep(
            "other",
            f"the ordering of updates to {table.name}",
            {"stored columns": [type_text(c["dataType"]) for c in physical], "unique keys": upsert_key},
            keys=keys,
            values=rows.columns,
            growth=f"a row for every {texts(keys)}",
        )
    node.take("state")
    node.take("upsertMaterializeStrategy")

    enforcers = node.context.facts(r"table\.exec\.sink\..*enforcer")
    types = [type_text(column["dataType"]) for column in written]
    layout = [
        [[None if is_display else c["name"], c.get("kind"), c.get("metadataKey")] for c in written],
        # By default a NULL in a NOT NULL column fails the job, so the constraint has changed no row.
        types if enforcers else [nullable(type_) for type_ in types],
    ]
    facts = {
        Fact("detail", identity(layout, sink, node.take_rest()), f"the columns of {table.name}"),
        Fact("detail", identity([names.index(name) for name in key]), f"the primary key of {table.name}"),
        Fact("structure", identity(materializes), f"the ordering of updates to {table.name}"),
    }
    # A sink's option must not hide a change to a source's option of the same name.
    facts |= {Fact(fact.kind, identity("sink", fact.key), fact.text) for fact in option_facts(table)}
    facts = facts.union(enforcers, rows.facts, *(column.facts for column in rows.columns))
    return Sink(
        node.id,
        table.name,
        table_text(table),
        locate(table),
        is_updating,
        is_display,
        identity(meaningful_options(table), definition.get("partitionKeys"))
        if table.connector == "filesystem"
        else "",
        rows.columns,
        frozenset(facts),
        materializer,
    )
