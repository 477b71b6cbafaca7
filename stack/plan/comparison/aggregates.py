"""GROUP BY in one phase or several, with or without windows, and OVER."""

from collections.abc import Sequence
from dataclasses import replace

from stack.plan.comparison.context import Context
from stack.plan.comparison.datatypes import nullable, type_text
from stack.plan.comparison.expressions import function_of
from stack.plan.comparison.model import Aggregation, Stream, Value
from stack.plan.comparison.node import Node, per, texts
from stack.plan.comparison.windows import Window, group_window, table_window
from stack.plan.model import Json

_PLAIN = ("SUM", "COUNT", "MIN", "MAX", "AVG")
_COLLECTING = ("COLLECT", "LISTAGG", "ARRAY_AGG", "JSON_ARRAYAGG", "JSON_OBJECTAGG", "PERCENTILE")
_TRACED_KEYS = ("name", "argList", "filterArg", "type", "catalogName", "systemName")
_EVERY_ROW = Value.of("every row", [], "every row")
_EMIT_SETTINGS = r"table\.exec\.emit\."


def aggregation(
    calls: Sequence[Json], columns: Sequence[Value], context: Context, retracts: bool
) -> Aggregation:
    results: list[Value] = []
    inputs: list[Value] = []
    accumulators: list[object] = []
    distinct_lists = [call["argList"] for call in calls if call["distinct"]]
    collects = bool(distinct_lists)
    for call in calls:
        name, function, facts = function_of(call, context)
        arguments = [columns[position] for position in call["argList"]]
        condition = columns[call["filterArg"]] if call["filterArg"] >= 0 else _EVERY_ROW
        text = f"{name}({'DISTINCT ' * call['distinct']}{texts(arguments) or '*'})"
        text += "" if condition is _EVERY_ROW else f" FILTER (WHERE {condition.text})"
        operator = [function, {key: value for key, value in call.items() if key not in _TRACED_KEYS}]
        results.append(Value.of(operator, [*arguments, condition], text, facts))
        inputs += [replace(value, facts=value.facts | facts) for value in (*arguments, condition)]
        collects |= name in _COLLECTING

        types = [type_text(call["type"]), *(argument.type for argument in arguments)]
        if name in _PLAIN and not (retracts or call["distinct"] or "DECIMAL" in "".join(types)):
            types = [nullable(type_) for type_ in types]  # Their accumulators always allow NULL.
        # DISTINCT calls over the same columns share one set, and a bare COUNT(*) doubles as the row count.
        shared_set = distinct_lists.index(call["argList"]) if call["distinct"] else None
        accumulators.append([operator, types, shared_set, not arguments and condition is _EVERY_ROW])
    return Aggregation(tuple(results), tuple(inputs), accumulators, collects=collects)


def first_phase(node: Node) -> Stream:
    """It flushes before each checkpoint. The second phase's state holds what it added up."""
    window_columns = table_window(node).columns if "windowing" in node.json else ()
    calls = replace(_calls(node), window_columns=window_columns)
    node.take("aggCallNeedRetractions")
    node.take("needRetraction")
    return replace(node.input, columns=tuple(node.input.at(node.take("grouping"))), partial=calls)


def incremental_aggregate(node: Node) -> Stream:
    """The middle phase of a split COUNT(DISTINCT), which holds the sets of values."""
    calls = _calls(node, "partialOriginalAggCalls")
    node.take("partialLocalAggInputRowType")
    final_keys = node.input.at(node.json["finalAggGrouping"])
    step = node.keep(
        "aggregate",
        f"the distinct values for {_title(calls, final_keys)}",
        _definition(node, calls, "partialAggCallNeedRetractions", "partialAggNeedRetraction"),
        keys=node.input.at(node.take("partialAggGrouping")),
        values=calls.arguments,
        growth="every distinct value",
    )
    return replace(node.emit(step, final_keys, is_updating=node.input.is_updating), partial=calls)


def group_aggregate(node: Node) -> Stream:
    keys, calls = node.input.at(node.take("grouping")), _calls(node)
    node.take("generateUpdateBefore")  # It changes what is sent, not what is kept.
    step = node.keep(
        "aggregate",
        _title(calls, keys),
        _definition(node, calls, "aggCallNeedRetractions", "needRetraction"),
        keys=keys,
        values=calls.arguments,
        facts=node.mini_batch(),
        growth=f"a row for every {texts(keys)}" if keys else "every value" * calls.collects,
    )
    return node.emit(step, keys, calls.results, is_updating=True)


def window_aggregate(node: Node) -> Stream:
    window = table_window(node)
    if node.input.partial:
        window = replace(window, columns=node.input.partial.window_columns)
    return _windowed(node, window, fires_again=False)


def group_window_aggregate(node: Node) -> Stream:
    return _windowed(node, group_window(node), fires_again=bool(node.context.facts(_EMIT_SETTINGS)))


def _windowed(node: Node, window: Window, *, fires_again: bool) -> Stream:
    keys, calls = node.input.at(node.take("grouping")), _calls(node)
    kinds = [named["property"]["kind"] for named in node.take("namedWindowProperties")]
    bounds = [window.bound(f"window_{kind.removeprefix('Window').lower()}") for kind in kinds]
    firing = sorted(fact.key for fact in node.context.facts(_EMIT_SETTINGS)) if fires_again else []
    step = node.keep(
        "aggregate",
        f"{_title(calls, keys)} in {window.text}",
        {**_definition(node, calls, "needRetraction"), "window": [window.definition, firing]},
        keys=[*keys, *window.columns],
        values=calls.arguments,
        facts=[window.zone],
        waits_for_watermarks=window.is_event_time,
        takes_job_ttl=fires_again,
    )
    return node.emit(step, keys, [*calls.results, *bounds], is_updating=fires_again)


def over_aggregate(node: Node) -> Stream:
    rows, over = node.input, dict(node.take("overSpec"))
    columns = [*rows.columns, *map(node.scope().value, over.get("constants", ()))]
    groups = over.pop("groups")
    calls = aggregation([c for group in groups for c in group["aggCalls"]], columns, node.context, True)
    partition = rows.at(over["partition"]["fields"])
    order = rows.at(field["index"] for group in groups for field in group["orderBy"]["fields"])
    frames = [{**group, "aggCalls": None} for group in groups]
    # Only a frame that is bounded in time clears a key that has gone quiet.
    clears = all(not g["isRows"] and g["lowerBound"]["kind"] == "BOUNDED_WINDOW" for g in groups)
    # Flink computes SUM from a COUNT and a sum that starts at zero.
    helpers = {r.text.replace("SUM", "COUNT", 1) for r in calls.results if r.text.startswith("SUM(")}
    written = texts(result for result in calls.results if result.text not in helpers)
    step = node.keep(
        "over",
        f"{written} OVER ({(per('PARTITION BY', partition) + per('ORDER BY', order)).strip()})",
        {
            "aggregates": [calls.accumulators, [c["argList"] for g in groups for c in g["aggCalls"]]],
            "frame": [over, frames],
        },
        keys=[*partition, *order],
        facts=[fact for result in calls.results for fact in result.facts],
        waits_for_watermarks=True,
        takes_job_ttl=True,
        growth=f"a row for every {texts(partition)}" if partition and not clears else "",
    )
    # Ordered by anything but time, a late row changes the results of those after it.
    is_updating = rows.is_updating or not all(value.type.startswith("TIMESTAMP") for value in order)
    return node.emit(step, rows.columns, calls.results, is_updating=is_updating)


def _calls(node: Node, key: str = "aggCalls") -> Aggregation:
    calls = node.take(key)
    if not node.input.partial:
        return aggregation(calls, node.input.columns, node.context, node.json.get("needRetraction", False))
    # These calls point into a row that only the first phase saw, and that phase has traced them.
    node.take("localAggInputRowType")
    merging = [function_of(call, node.context)[1] for call in calls]
    return replace(node.input.partial, accumulators=[node.input.partial.accumulators, merging])


def _definition(node: Node, calls: Aggregation, *retraction_flags: str) -> dict[str, object]:
    return {
        "aggregates": calls.accumulators,
        "handling of updates": [node.take(flag) for flag in retraction_flags],
    }


def _title(calls: Aggregation, keys: Sequence[Value]) -> str:
    return texts(calls.results) + per("by", keys) if calls.results else f"DISTINCT {texts(keys)}"
