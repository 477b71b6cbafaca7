"""A test file as YAML nodes. Scalars stay text: only a column's type says what `no` or 007 means."""

from copy import copy
from dataclasses import dataclass
from typing import Any, Self

import yaml

from stack.errors import Place, WeirError, refusal
from stack.script.source import Source

NULLS = ("", "~", "null", "Null", "NULL")

Entries = dict[str, tuple[yaml.Node, yaml.Node]]
"""A mapping's key nodes and value nodes, by key."""


class _Loader(yaml.BaseLoader):
    def compose_node(self, parent: Any, index: Any) -> Any:
        """An alias gets its own position, so that recording replaces it and not its anchor."""
        event = self.peek_event()  # type: ignore[no-untyped-call]
        node: Any = super().compose_node(parent, index)
        if isinstance(event, yaml.AliasEvent):
            node = copy(node)
            node.start_mark, node.end_mark, node.flow_style = event.start_mark, event.end_mark, True
        return node


@dataclass(frozen=True)
class Document:
    source: Source
    root: yaml.Node | None

    @classmethod
    def parse(cls, source: Source) -> Self:
        try:
            return cls(source, yaml.compose(source.text, _Loader))
        except yaml.MarkedYAMLError as error:
            cause = f"this is not YAML: {error.problem}"
            offset = error.problem_mark.index if error.problem_mark else 0
        except yaml.reader.ReaderError as error:
            cause, offset = "this is not YAML: it holds a control character", error.position
        except RecursionError:
            cause, offset = "the file is nested too deeply", 0
        hint = "indent with spaces, close each bracket, and put odd values in quotes"
        raise refusal(cause, hint, source.place(offset))

    def place(self, node: yaml.Node) -> Place:
        return self.source.place(node.start_mark.index)

    def refusal(self, node: yaml.Node, cause: str, hint: str) -> WeirError:
        return refusal(cause, hint, self.place(node))

    def entries(self, node: yaml.Node, what: str, hint: str) -> Entries:
        if not isinstance(node, yaml.MappingNode):
            raise self.refusal(node, f"{what} must be a mapping", hint)
        entries: Entries = {}
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise self.refusal(key, "a key must be a name", hint)
            if key.value in entries:
                raise self.refusal(key, f"'{key.value}' is here twice", "rename or remove one of them")
            entries[key.value] = key, value
        return entries

    def items(self, node: yaml.Node, what: str, hint: str) -> list[yaml.Node]:
        if not isinstance(node, yaml.SequenceNode):
            raise self.refusal(node, f"{what} must be a list", hint)
        return list(node.value)


def is_null(node: yaml.Node) -> bool:
    return isinstance(node, yaml.ScalarNode) and node.style is None and node.value in NULLS
