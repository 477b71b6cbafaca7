"""Plans that the planner at hand does not write: other nodes, users' functions, and very large jobs.

Each starts from a real plan, and alters its JSON.
"""

import json
import sys
from copy import deepcopy
from dataclasses import replace

import pytest

from stack.plan.comparison import compare
from stack.plan.model import Plan
from stack.plan.state import has_keyed_state
from tests.comparison.jobs import COPY, SUM, compile_job, with_tables


@pytest.fixture
def summing(compiler):
    return compile_job(compiler, with_tables(SUM.replace("SUM(amount)", "SUM(ABS(amount))"))).program


def altered(program, kind, **fields):
    plan = Plan(deepcopy(program.plan.json))
    next(node for number, node in plan.nodes.items() if plan.kind(number) == kind).update(fields)
    return replace(program, plan=Plan(plan.json))


def configured(program, key, value):
    return replace(program, settings={**program.settings, key: value})


def named(program):
    """An edit that changes nothing but has to be looked into."""
    return configured(program, "pipeline.name", "other")


def test_an_unknown_node_is_stateful_and_safe_only_while_nothing_about_it_changes(compiler):
    copying = compile_job(compiler, with_tables(COPY)).program
    unknown = altered(copying, "calc", type="stream-exec-invention_1")

    assert has_keyed_state(unknown) and not has_keyed_state(copying)
    assert len(compare(unknown, named(unknown)).inherited(None)) == 3
    assert compare(unknown, altered(unknown, "invention", condition={})).verdict == "breaking"
    assert compare(unknown, configured(unknown, "table.exec.state.ttl", "1 h")).verdict == "mixed"
    assert compare(copying, unknown).verdict == "mixed"


@pytest.mark.parametrize(
    ("kind", "fields", "verdict"),
    [
        ("group-aggregate", {"invention": 1}, "breaking"),
        ("group-aggregate", {"type": "stream-exec-group-aggregate_2"}, "breaking"),
        ("group-aggregate", {"grouping": {"keys": [0]}}, "breaking"),
        ("group-aggregate", {"configuration": {"table.exec.invention": "on"}}, "breaking"),
        ("calc", {"invention": 1}, "mixed"),
        ("table-source-scan", {"invention": 1}, "mixed"),
        ("sink", {"invention": 1}, "mixed"),
    ],
)
def test_an_unknown_field_or_version_is_never_safe(summing, kind, fields, verdict):
    unusual = altered(summing, kind, **fields)
    assert compare(summing, unusual).verdict == verdict
    assert compare(unusual, named(unusual)).verdict == "safe"


def test_an_unknown_table_setting_may_change_any_row(summing):
    comparison = compare(summing, configured(summing, "table.exec.invention", "on"))
    assert comparison.verdict == "mixed"
    assert "'table.exec.invention'" in comparison.reasons[0]


def test_a_function_is_known_by_its_definition_and_not_its_name(summing):
    def calling(name, definition, *other_setup):
        call = f'"catalogName": "`default_catalog`.`default_database`.`{name}`"'
        plan = json.dumps(summing.plan.json).replace('"internalName": "$ABS$1"', call)
        setup = (*other_setup, f"CREATE TEMPORARY FUNCTION {name} AS {definition}")
        return replace(summing, plan=Plan(json.loads(plan)), setup=setup)

    old = calling("weigh", "'com.example.Weigh'")
    assert compare(old, calling("mass", "'com.example.Weigh'")).verdict == "safe"
    assert compare(old, calling("weigh", "'com.example.Weigh' USING JAR 'two.jar'")).verdict == "mixed"
    assert compare(old, calling("weigh", "'com.example.Weigh'", "ADD JAR 'two.jar'")).verdict == "mixed"
    assert compare(old, calling("weigh", "'com.example.Other'")).reasons == (
        "SUM(weigh(amount)) by customer holds totals built before the change to the function weigh.",
    )


@pytest.mark.parametrize(
    ("fields", "keeps_state"),
    [({}, False), ({"asyncOptions": {"capacity": 100}}, True), ({"requireUpsertMaterialize": True}, True)],
)
def test_a_lookup_join_feeds_state_and_may_hold_some(summing, fields, keeps_state):
    def looking_up(url):
        table = {"identifier": "`rates`", "resolvedTable": {"options": {"connector": "jdbc", "url": url}}}
        lookup = {"temporalTable": {"lookupTableSource": {"table": table}}, "joinType": "INNER", **fields}
        return altered(summing, "exchange", type="stream-exec-lookup-join_1", **lookup)

    old = looking_up("jdbc:one")
    assert len(compare(old, named(old)).inherited(None)) == 3 + keeps_state
    assert compare(old, looking_up("jdbc:two")).verdict == ("breaking" if keeps_state else "mixed")


def ladder(program, rungs):
    """Each rung reads the one before twice, so the plan has 2 ** rungs paths."""
    source, calc, _, aggregate, sink = program.plan.json["nodes"]
    key, value = ({"kind": "INPUT_REF", "inputIndex": at, "type": "BIGINT"} for at in (0, 1))
    doubled = {"kind": "CALL", "syntax": "BINARY", "internalName": "$+$1", "operands": [value, value]}
    union = {"type": "stream-exec-union_1", "outputType": calc["outputType"]}
    rung = [calc | {"projection": [key, doubled | {"type": "BIGINT"}]}, union, aggregate]
    nodes = [node | {"id": at} for at, node in enumerate([source, calc, *rung * rungs, sink], 1)]
    edges = [{"source": node["id"] - 1, "target": node["id"]} for node in nodes[1:]]
    edges += [{"source": n["id"] - 2, "target": n["id"]} for n in nodes if n["type"] == union["type"]]
    return replace(program, plan=Plan({"nodes": nodes, "edges": edges}))


def function_calls(work):
    calls = 0

    def count(_frame, event, _argument):
        nonlocal calls
        calls += event == "call"

    sys.setprofile(count)
    try:
        work()
    finally:
        sys.setprofile(None)
    return calls


def test_work_grows_with_the_size_of_a_plan_and_not_with_its_paths_or_depth(summing):
    def judge(rungs):
        old = ladder(summing, rungs)
        assert compare(old, named(old)).verdict == "safe"
        assert compare(old, altered(old, "calc", invention=1)).verdict == "mixed"

    assert function_calls(lambda: judge(400)) < 5 * function_calls(lambda: judge(100))


def test_a_long_expression_is_traced_without_recursion(summing):
    key, total = next(node for node in summing.plan.nodes.values() if "projection" in node)["projection"]
    for _ in range(400):
        total = {"kind": "CALL", "internalName": "$ABS$1", "operands": [total], "type": "BIGINT"}
    (reason,) = compare(summing, altered(summing, "calc", projection=[key, total])).reasons
    assert len(reason) < 400
