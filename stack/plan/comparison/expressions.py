"""From the expressions of a plan to traced values."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count

from stack.plan.comparison import wording
from stack.plan.comparison.context import LEGACY_CAST, TIME_ZONE, Context
from stack.plan.comparison.datatypes import is_zoned, nullable, row_fields, type_text
from stack.plan.comparison.model import Fact, Value, identity
from stack.plan.model import Json

_UNORDERED = ("AND", "OR", "=", "<>", "+", "*")
_MIRRORED = {">": "<", ">=": "<="}
_CASTS = ("CAST", "TRY_CAST", "REINTERPRET")
_ZONED = re.compile(r"UNIX_TIMESTAMP|FROM_UNIXTIME|DATE_FORMAT|LOCALTIME.*|CURRENT_(DATE|TIME)")
_VOLATILE = re.compile(r"RAND.*|UUID|NOW|LOCALTIME.*|CURRENT_.*|UNIX_TIMESTAMP")
_INTERNAL_NAMES = {"$SUM0": "SUM", "UNNEST_ROWS": "UNNEST", "PROCTIME_MATERIALIZE": "PROCTIME"}
# The keys that say which function is called, or that are traced on their own.
_READ_KEYS = {"kind", "syntax", "operands", "expr", "type", "catalogName", "systemName"}


def source_column(path: str, type_: str, position: int | None = None) -> Value:
    """A format finds a column by its `position`, if one is given, or else by its name."""
    exact = identity("column", path if position is None else position, nullable(type_))
    found_by = path if position is None else ""
    return Value(exact, identity("column", path), path, type_, frozenset([path]), path=found_by)


def function_of(call: Json, context: Context) -> tuple[str, object, set[Fact]]:
    """A function's name for the user, what identifies it, and what its results depend on."""
    if written := call.get("catalogName") or call.get("systemName"):
        name = re.split(r"`\.`", written)[-1].strip("`")
        definition = context.function(name)
        return name, [call.get("class"), definition.key], {definition, *context.function_surroundings}
    written = call.get("internalName") or call.get("sqlKind") or call.get("class") or call.get("kind", "")
    name = re.sub(r"^\$(.*)\$\d+$", r"\1", written)
    return _INTERNAL_NAMES.get(name, name), written, set()


class Scope:
    """Traces expressions over one row."""

    def __init__(
        self, columns: Sequence[Value], context: Context, names: Sequence[str] = (), occasion: str = ""
    ) -> None:
        """`occasion` stands for the place where the expressions are computed: RAND() differs from RAND()."""
        self._columns, self._context, self._names, self._occasion = columns, context, names, occasion
        self._volatile_calls = count()

    def value(self, expression: Json) -> Value:
        # A long sum nests too deeply for recursion. In reverse, this order has each operand ready in time.
        order = [expression]
        for parent in order:
            order.extend(_children(parent))
        traced: dict[int, Value] = {}
        for part in reversed(order):
            traced[id(part)] = self._one(part, [traced[id(child)] for child in _children(part)])
        return traced[id(expression)]

    def filters(self, condition: Json | None) -> set[Fact]:
        """One fact for each ANDed condition, so that their order does not count."""
        facts: set[Fact] = set()
        for part in _conjuncts(condition):
            value = self.value(part)
            facts |= {Fact("filter", value.exact, value.text), *value.facts}
        return facts

    def _one(self, part: Json, operands: list[Value]) -> Value:
        type_ = type_text(part.get("type", ""))
        match part["kind"]:
            case "INPUT_REF":
                return replace(self._columns[part["inputIndex"]], type=type_)
            case "PATTERN_INPUT_REF":
                column = self._columns[part["inputIndex"]]
                return replace(
                    Value.of(part["alpha"], [column], f"{part['alpha']}.{column.text}"), type=type_
                )
            case "FIELD_ACCESS" if part["expr"]["kind"] == "CORREL_VARIABLE" and part["name"] in self._names:
                return self._columns[self._names.index(part["name"])]
            case "FIELD_ACCESS":
                return _field(operands[0], part["name"])
            case "LITERAL":
                text = wording.literal_text(part.get("value"), type_)
                return replace(Value.of({**part, "type": nullable(type_)}, [], text), type=type_)
        return replace(self._call(part, operands, type_), type=type_)

    def _call(self, call: Json, operands: list[Value], type_: str) -> Value:
        name, function, facts = function_of(call, self._context)
        if name in _CASTS and nullable(operands[0].type) == nullable(type_):
            return operands[0]  # It only marks a time attribute, or drops a NOT NULL.
        if name in _CASTS:
            facts.add(self._context.fact(LEGACY_CAST))
        if _ZONED.fullmatch(name) or (operands and any(map(is_zoned, [type_, *(o.type for o in operands)]))):
            facts.add(self._context.fact(TIME_ZONE))
        if _VOLATILE.fullmatch(name) and not (name == "UNIX_TIMESTAMP" and operands):
            key = identity(self._occasion, next(self._volatile_calls))
            facts.add(
                Fact("detail", key, f"the expressions around {name}(), whose results cannot be compared")
            )

        is_operation = wording.is_operation(name, call.get("syntax", ""))
        text = _call_text(call, name, operands, nullable(type_), is_operation)
        details = {key: value for key, value in call.items() if key not in _READ_KEYS}
        if name in _MIRRORED:
            function, operands = str(function).replace(name, _MIRRORED[name]), operands[::-1]
        elif name in _UNORDERED:
            operands = sorted(operands, key=lambda operand: operand.formula)
        operator = [function, {**details, "internalName": None}, nullable(type_)]
        return replace(Value.of(operator, operands, text, facts), is_operation=is_operation)


def _call_text(call: Json, name: str, operands: list[Value], type_: str, is_operation: bool) -> str:
    if not is_operation:
        return wording.call_text(name, [operand.text for operand in operands], type_)
    texts = [f"({operand.text})" if operand.is_operation else operand.text for operand in operands]
    if name == "SEARCH":
        return wording.search_text(texts[0], call["operands"][1]["sarg"], operands[1].type)
    if name in ("IS TRUE", "FINAL"):
        return operands[0].text
    return wording.operation_text(name, call.get("syntax", ""), texts)


def _field(row: Value, name: str) -> Value:
    type_ = dict(row_fields(row.type)).get(name, "")
    if row.path and type_:
        return source_column(f"{row.path}.{name}", type_)
    return replace(Value.of(["field", name], [row], f"{row.text}.{name}"), type=type_)


def _children(expression: Json) -> list[Json]:
    return [expression["expr"]] if "expr" in expression else expression.get("operands", [])


def _conjuncts(condition: Json | None) -> Iterator[Json]:
    pending = [condition] if condition else []
    while pending:
        part = pending.pop()
        if part.get("internalName", "").startswith("$AND$"):
            pending += part["operands"]
        else:
            yield part
