"""Regular, interval, temporal, window, multi-way and lookup joins."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from stack.plan.comparison.model import Fact, Stream, Value, identity
from stack.plan.comparison.node import Node
from stack.plan.comparison.stateless import multiplied
from stack.plan.comparison.windows import table_window
from stack.plan.comparison.wording import listed
from stack.plan.model import Json

_EVERY_ROW = "every row of its inputs"


def regular_join(node: Node) -> Stream:
    join = node.take("joinSpec")
    definition = {"unique keys": [node.take("leftUpsertKeys"), node.take("rightUpsertKeys")]}
    joined = _join(node, join, "JOIN", definition, facts=node.mini_batch(), growth=_EVERY_ROW)
    return replace(joined, is_updating=joined.is_updating or join["joinType"] not in ("INNER", "SEMI"))


def interval_join(node: Node) -> Stream:
    interval = dict(node.take("intervalJoinSpec"))
    join, bounds = interval.pop("joinSpec"), interval["windowBounds"]
    times = [
        node.inputs[0].columns[bounds["leftTimeIndex"]],
        node.inputs[1].columns[bounds["rightTimeIndex"]],
    ]
    return _join(node, join, "interval JOIN", {"time bounds": interval}, times, waits=bounds["isEventTime"])


def temporal_join(node: Node) -> Stream:
    positions = [node.json["leftTimeAttributeIndex"], node.json["rightTimeAttributeIndex"]]
    times = [side.columns[at] for side, at in zip(node.inputs, positions, strict=True) if at >= 0]
    growth = f"the latest row for every key of {node.inputs[1].name}"
    joined = _join(
        node, node.take("joinSpec"), "temporal JOIN", {}, times, waits=True, takes_job_ttl=True, growth=growth
    )
    return replace(joined, is_updating=node.input.is_updating)


def window_join(node: Node) -> Stream:
    left, right = table_window(node, "leftWindowing"), table_window(node, "rightWindowing", side=1)
    definition = {"window": [left.definition, right.definition]}
    times = [*left.columns, *right.columns]
    name = f"{left.text} JOIN"
    return _join(node, node.take("joinSpec"), name, definition, times, [left.zone], waits=left.is_event_time)


def _join(
    node: Node,
    join: Json,
    name: str,
    definition: Mapping[str, object],
    times: Sequence[Value] = (),
    facts: Iterable[Fact] = (),
    *,
    waits: bool = False,
    takes_job_ttl: bool = False,
    growth: str = "",
) -> Stream:
    join, (left, right), columns = dict(join), node.inputs, _side_by_side(node)
    kind, conditions = join.pop("joinType"), node.scope(columns).filters(join.pop("nonEquiCondition", None))
    left_keys, right_keys = left.at(join["leftKeys"]), right.at(join["rightKeys"])
    pairs = zip(left_keys, right_keys, strict=True)
    on = listed(a.text if a.text == b.text else f"{a.text} = {b.text}" for a, b in pairs)
    # An inner join stores every row, whatever the rest of its condition. Others also note which rows matched.
    is_inner = kind == "INNER"
    step = node.keep(
        "join",
        f"the {'' if is_inner else kind + ' '}{name} of {left.name} and {right.name}{on and ' on '}{on}",
        {**definition, "join kind": kind, "join keys": join},
        keys=[*left_keys, *right_keys, *times],
        facts=[*facts, *(() if is_inner else conditions)],
        waits_for_watermarks=waits,
        takes_job_ttl=takes_job_ttl,
        growth=growth,
    )
    return node.emit(step, columns, is_updating=step.consumes_updates).given(conditions if is_inner else ())


def multi_join(node: Node) -> Stream:
    columns, kinds, links = _side_by_side(node), node.take("joinTypes"), node.take("joinAttributeMap")
    keys = [
        node.inputs[link[f"{side}InputId"]].columns[link[f"{side}FieldIndex"]]
        for level in sorted(links)
        for link in links[level]
        for side in ("left", "right")
        if link[f"{side}InputId"] >= 0
    ]
    scope = node.scope(columns)
    conditions = [
        replace(fact, key=identity(level, fact.key))
        for level, condition in enumerate([node.take("multiJoinCondition"), *node.take("joinConditions")])
        for fact in scope.filters(condition)
    ]
    step = node.keep(
        "join",
        f"the JOIN of {listed(side.name for side in node.inputs)}",
        {"join kind": kinds, "join keys": links, "unique keys": node.take("inputUniqueKeys")},
        keys=keys,
        facts=conditions,
        growth=_EVERY_ROW,
    )
    return node.emit(step, columns, is_updating=step.consumes_updates or set(kinds) != {"INNER"})


def lookup_join(node: Node) -> Stream:
    """Its fields point into both rows, and are compared as written: so every input column counts."""
    rows, source = node.input, node.take("temporalTable")["lookupTableSource"]
    node.take("inputChangelogMode")
    how = [source["table"].get("resolvedTable"), source.get("abilities"), node.context.all_functions.key]
    title = f"the lookup JOIN of {rows.name}"
    found = [
        Value.of(["lookup", at], [], name) for at, (name, _) in enumerate(node.output[len(rows.columns) :])
    ]
    materializes = node.json.get("requireUpsertMaterialize", False)
    if materializes or node.json.get("asyncOptions"):  # Lookups that are under way are part of a checkpoint.
        growth = "the last match for every row" * materializes
        step = node.keep("join", title, {"lookup table": how}, keys=[], growth=growth)
        return node.emit(step, rows.columns, found, is_updating=rows.is_updating)
    fact = multiplied(rows, [how, node.take_rest(), [column.exact for column in rows.columns]], title)
    return replace(rows.given([fact]), columns=(*rows.columns, *(value.made_by(fact) for value in found)))


def _side_by_side(node: Node) -> list[Value]:
    """The inputs' columns, told apart even where a table is joined with itself."""
    return [
        replace(Value.of(["side", side], [column], column.text), type=column.type)
        for side, stream in enumerate(node.inputs)
        for column in stream.columns
    ]
