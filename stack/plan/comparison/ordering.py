"""Steps that pick rows by their order: top-N, LIMIT, deduplication, sorting and MATCH_RECOGNIZE."""

from stack.plan.comparison.model import Stream, Value
from stack.plan.comparison.node import Node, per, texts
from stack.plan.comparison.windows import table_window
from stack.plan.model import Json

_ROW_NUMBER = Value.of("row number", [], "ROW_NUMBER()")


def top_n(node: Node) -> Stream:
    rows, order, limit = node.input, node.take("orderBy"), node.take("rankRange")
    partition, strategy = rows.at(node.take("partition")["fields"]), node.take("rankStrategy")
    node.take("generateUpdateBefore")
    growth = f"rows for every {texts(partition)}" if partition else ""
    step = node.keep(
        "selection",
        _top_title(rows, limit, order, partition),
        {
            "order": order,
            "limit": limit,
            "handling of updates": strategy,
            "row number": node.take("outputRowNumber"),
        },
        keys=[*partition, *_sorted_by(rows, order), *_variable_limit(rows, limit)],
        growth="every row of its input" if strategy["type"] == "Retract" else growth,
    )
    is_updating = rows.is_updating or node.kind != "limit"
    return node.emit(step, rows.columns, [_ROW_NUMBER], is_updating=is_updating)


def window_top_n(node: Node) -> Stream:
    rows, window = node.input, table_window(node)
    order, limit = node.take("sortSpec"), node.take("rankRange")
    partition = rows.at(node.take("partitionSpec")["fields"])
    node.take("outputRowNumber")  # Rows are numbered only as the window closes.
    step = node.keep(
        "selection",
        f"{_top_title(rows, limit, order, partition)} in {window.text}",
        {"order": order, "limit": limit, "window": window.definition},
        keys=[*partition, *_sorted_by(rows, order), *window.columns],
        facts=[window.zone],
        waits_for_watermarks=window.is_event_time,
    )
    return node.emit(step, rows.columns, [_ROW_NUMBER], is_updating=False)


def deduplicate(node: Node) -> Stream:
    rows, keys = node.input, node.input.at(node.take("uniqueKeys"))
    keeps_last, is_event_time = node.take("keepLastRow"), node.take("isRowtime")
    is_insert_only = node.json.get("outputInsertOnly", not (keeps_last or is_event_time))
    # With neither of these, the last row by processing time is passed on without being stored.
    remembers = node.take("generateUpdateBefore") | (
        node.take("table.exec.deduplicate.insert-update-after-sensitive-enabled") != "false"
    )
    times = [rows.columns[at] for at, is_time in enumerate(_event_times(node)) if is_time and is_event_time]
    step = node.keep(
        "selection",
        f"the {'last' if keeps_last else 'first'} row of {rows.name}{per('per', keys)}",
        {"order": [keeps_last, is_event_time], "handling of updates": remembers},
        keys=[*keys, *times],
        # For the first row by processing time, Flink only notes that the key was seen.
        values=None if keeps_last or is_event_time else [],
        facts=node.mini_batch(),
        waits_for_watermarks=is_event_time and is_insert_only,
        growth=f"a row for every {texts(keys)}" if keys else "",
    )
    return node.emit(step, rows.columns, is_updating=not is_insert_only)


def window_deduplicate(node: Node) -> Stream:
    rows, window = node.input, table_window(node)
    keys, keeps_last = rows.at(node.take("partitionKeys")), node.take("keepLastRow")
    step = node.keep(
        "selection",
        f"the {'last' if keeps_last else 'first'} row of {rows.name}{per('per', keys)} in {window.text}",
        {"order": keeps_last, "window": window.definition},
        keys=[*keys, rows.columns[node.take("orderKey")], *window.columns],
        facts=[window.zone],
        waits_for_watermarks=window.is_event_time,
    )
    return node.emit(step, rows.columns, is_updating=False)


def changelog_normalize(node: Node) -> Stream:
    rows, keys = node.input, node.input.at(node.take("uniqueKeys"))
    node.take("generateUpdateBefore")
    step = node.keep(
        "selection",
        f"the current row of {rows.name}{per('per', keys)}",
        {},
        keys=keys,
        facts=node.scope().filters(node.take("filterCondition")) | node.mini_batch(),
        growth=f"a row for every {texts(keys)} that is not deleted",
    )
    return node.emit(step, rows.columns, is_updating=True)


def temporal_sort(node: Node) -> Stream:
    rows, order = node.input, node.take("orderBy")
    keys = _sorted_by(rows, order)
    title = f"the ORDER BY {texts(keys)} of {rows.name}"
    step = node.keep("other", title, {"order": order}, keys=keys, waits_for_watermarks=True)
    return node.emit(step, rows.columns, is_updating=False)


def match_recognize(node: Node) -> Stream:
    rows, match, scope = node.input, dict(node.take("matchSpec")), node.scope()
    partition, order = rows.at(match.pop("partition")["fields"]), match.pop("orderBy")
    # MEASURES are computed from a finished match, so they are no part of the state.
    measures = {name: scope.value(measure) for name, measure in sorted(match.pop("measures").items())}
    conditions = {name: scope.value(test) for name, test in sorted(match.pop("patternDefinitions").items())}
    step = node.keep(
        "pattern",
        f"the MATCH_RECOGNIZE of {rows.name}{per('by', partition)}",
        {"pattern": match, "order": order, "DEFINE clause": {n: c.formula for n, c in conditions.items()}},
        keys=[*partition, *_sorted_by(rows, order), *conditions.values()],
        waits_for_watermarks=True,
        growth="" if match.get("interval") else "every unfinished match",
    )
    results = [measures[field.name] for field in node.output[len(partition) :]]
    return node.emit(step, partition, results, is_updating=False)


def _sorted_by(rows: Stream, order: Json) -> list[Value]:
    return rows.at(field["index"] for field in order["fields"])


def _variable_limit(rows: Stream, limit: Json) -> list[Value]:
    return rows.at([limit["endIndex"]] if "endIndex" in limit else [])


def _event_times(node: Node) -> list[bool]:
    written = node.json["outputType"]
    types = [field["fieldType"] for field in written["fields"]] if isinstance(written, dict) else []
    return [isinstance(type_, dict) and type_.get("kind") == "ROWTIME" for type_ in types]


def _top_title(rows: Stream, limit: Json, order: Json, partition: list[Value]) -> str:
    by = ", ".join(
        rows.columns[field["index"]].text + ("" if field["isAscending"] else " DESC")
        for field in order["fields"]
    )
    title = f"the {'top' if by else 'first'} {limit.get('end', 'rows')} of {rows.name}"
    return title + (by and f" by {by}") + per("per", partition)
