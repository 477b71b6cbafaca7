"""What a single plan keeps in state."""

import pytest

from stack.plan.comparison.trace import Graph
from stack.plan.state import Growth, has_keyed_state, is_updating, unbounded_state
from tests.comparison.jobs import QUERIES, TTL, compile_job, edit

STATELESS = {"copy", "upsert copy", "two copies", "two readers"}
CLEARED = {
    *(
        "sum with ttl",
        "tumble",
        "one-phase tumble",
        "hop",
        "cumulate",
        "session",
        "session rows",
        "group window",
    ),
    *("interval join", "window join", "limit", "sort limit", "window top-n", "window last row", "sort"),
}


def program(compiler, query, **edits):
    return compile_job(compiler, edit(query, "", "", **edits).new).program


@pytest.mark.parametrize("query", QUERIES)
def test_state_and_its_growth_are_read_from_the_plan(compiler, query):
    compiled = program(compiler, query)
    graph = Graph(compiled)

    assert has_keyed_state(compiled) == (query not in STATELESS)
    assert bool(unbounded_state(compiled)) == (query not in STATELESS | CLEARED)
    unread = [step for step in graph.trace(dict.fromkeys(graph.sources)).steps if " step" in step.title]
    assert unread == []


def test_growth_is_described_with_a_way_out(compiler):
    assert unbounded_state(program(compiler, "sum")) == [
        Growth(
            "SUM(amount) by customer keeps a row for every customer for ever",
            "group by a window too, or SET 'table.exec.state.ttl' to forget keys that have gone quiet",
            "totals",
        )
    ]


@pytest.mark.parametrize("query", ["join", "over", "temporal join"])
def test_a_ttl_bounds_state(compiler, query):
    assert unbounded_state(program(compiler, query, add=TTL)) == []


@pytest.mark.parametrize(
    ("query", "updating"), [("copy", False), ("upsert copy", True), ("printed sum", True)]
)
def test_a_sink_is_updating_if_it_gets_updates_or_has_a_key(compiler, query, updating):
    plan = program(compiler, query).plan
    assert [is_updating(plan, table.node) for table in plan.tables() if table.role == "sink"] == [updating]
