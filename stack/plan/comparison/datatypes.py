"""Types as a plan writes them: SQL text where that says everything, otherwise an object."""

import json
import re
from typing import NamedTuple

from stack.plan.model import Json

_PIECE = re.compile(r"`(?:[^`]|``)*`|'(?:[^']|'')*'|[^`'<>(),]+|.")
_FIELD = re.compile(r"\s*`((?:[^`]|``)*)` (.*?)(?: '(?:[^']|'')*')?", re.DOTALL)
_TIMESTAMPS = {
    "TIMESTAMP_WITHOUT_TIME_ZONE": "TIMESTAMP({})",
    "TIMESTAMP_WITH_LOCAL_TIME_ZONE": "TIMESTAMP({}) WITH LOCAL TIME ZONE",
}


class Field(NamedTuple):
    name: str
    type: str


def type_text(written: str | Json) -> str:
    """Equal where Flink's row serializer takes two types as equal: NOT NULL counts, and ROWTIME does not."""
    if isinstance(written, str):
        return written
    if form := _TIMESTAMPS.get(written["type"]):
        return form.format(written["precision"]) + ("" if written.get("nullable", True) else " NOT NULL")
    return json.dumps(written, sort_keys=True)


def nullable(type_: str) -> str:
    return type_.removesuffix(" NOT NULL")


def is_zoned(type_: str) -> bool:
    return "LOCAL TIME ZONE" in type_.replace("_", " ")


def row_fields(written: str | Json) -> list[Field]:
    """The fields of a ROW type. Any other type has none."""
    if not isinstance(written, str):
        return [Field(field["name"], type_text(field["fieldType"])) for field in written.get("fields", ())]
    if not written.startswith("ROW<"):
        return []
    fields, depth = [""], 0
    for piece in _PIECE.findall(nullable(written)[len("ROW<") : -1]):
        depth += (piece in ("<", "(")) - (piece in (">", ")"))
        if piece == "," and not depth:
            fields.append("")
        else:
            fields[-1] += piece
    matches = filter(None, map(_FIELD.fullmatch, fields))
    return [Field(match[1].replace("``", "`"), match[2]) for match in matches]
