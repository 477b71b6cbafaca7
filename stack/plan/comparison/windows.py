"""Window definitions, and the table functions that put rows into windows."""

from dataclasses import dataclass, replace

from stack.plan.comparison.context import TIME_ZONE
from stack.plan.comparison.datatypes import is_zoned, type_text
from stack.plan.comparison.model import Fact, Stream, Value
from stack.plan.comparison.node import Node, per
from stack.plan.comparison.stateless import multiplied
from stack.plan.comparison.wording import duration_text
from stack.plan.model import Json

_POSITIONS = ("timeAttributeIndex", "windowStart", "windowEnd", "sliceEnd")
_NAMES = {"tum": "TUMBLE", "hop": "HOP", "sli": "HOP", "cum": "CUMULATE", "ses": "SESSION"}
_LENGTHS = ("slide", "step", "size", "maxSize", "gap", "offset")


@dataclass(frozen=True)
class Window:
    shape: Json
    """The kind and lengths."""
    definition: object
    columns: tuple[Value, ...]
    """The time, or the bounds that an earlier step attached. For a session, its partition too."""
    is_event_time: bool
    zone: Fact

    @property
    def text(self) -> str:
        kind = str(self.shape.get("type") or self.shape.get("kind"))
        lengths = ", ".join(duration_text(self.shape[key]) for key in _LENGTHS if self.shape.get(key))
        return f"{_NAMES.get(kind[:3].lower(), kind)}({lengths})"

    def bound(self, name: str) -> Value:
        return Value.of([name, self.shape], self.columns, name, [self.zone])


def table_window(node: Node, key: str = "windowing", side: int = 0) -> Window:
    """A window as the TUMBLE, HOP, CUMULATE and SESSION table functions define it."""
    windowing = dict(node.take(key))
    shape = dict(windowing.pop("window"))
    positions = [windowing.pop(name, -1) for name in _POSITIONS] + shape.pop("partition_key_indices", [])
    columns = node.inputs[side].at(position for position in positions if position >= 0)
    return _window(node, shape, windowing, columns, windowing["timeAttributeType"])


def group_window(node: Node) -> Window:
    """A window in a GROUP BY clause."""
    shape = dict(node.take("window"))
    del shape["alias"]
    time = shape.pop("timeField")
    return _window(node, shape, time["fieldType"], node.input.at([time["fieldIndex"]]), time["fieldType"])


def _window(node: Node, shape: Json, details: Json, columns: list[Value], time_type: Json) -> Window:
    zone = node.context.fact(TIME_ZONE)
    # Over instants, the zone moves the windows' bounds, which state is filed under.
    definition = [shape, details, zone.key if is_zoned(type_text(time_type)) else None]
    return Window(shape, definition, tuple(columns), time_type.get("kind") != "PROCTIME", zone)


def window_table_function(node: Node) -> Stream:
    rows, window = node.input, table_window(node)
    bounds = [window.bound(name) for name in ("window_start", "window_end", "window_time")]
    if window.shape["type"] != "SessionWindow":
        fact = multiplied(rows, [window.shape, [column.exact for column in window.columns]], window.text)
        return replace(
            rows.given([fact]), columns=(*rows.columns, *(bound.made_by(fact) for bound in bounds))
        )
    step = node.keep(
        "other",
        f"the {window.text} of {rows.name}{per('by', window.columns[1:])}",
        {"window": window.definition},
        keys=window.columns,
        facts=[window.zone],
        waits_for_watermarks=window.is_event_time,
    )
    return node.emit(step, rows.columns, bounds, is_updating=rows.is_updating)
