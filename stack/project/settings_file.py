"""Reads a stack's settings, and places each fault in `Pulumi.<stack>.yaml`."""

import re
import typing
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml
from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from stack.config import Settings
from stack.errors import Fault, Place, WeirError, did_you_mean, refusal
from stack.script.source import Source, read_source

PREFIX = "weir:"


@dataclass(frozen=True)
class SettingsFile:
    source: Source
    config: yaml.Node | None
    """The file's `config` mapping."""
    name: str
    """In Pulumi.yaml, the project's."""

    @classmethod
    def read(cls, path: Path) -> "SettingsFile":
        source = read_source(path) if path.exists() else Source(path.name, "")
        try:
            document = yaml.compose(source.text, yaml.BaseLoader)
        except yaml.YAMLError as error:
            mark = getattr(error, "problem_mark", None)
            cause = f"this is not YAML: {getattr(error, 'problem', 'it holds a control character')}"
            hint = "indent with spaces, and put odd values in quotes"
            raise refusal(cause, hint, source.place(mark.index if mark else 0)) from None
        for key, _ in document.value if isinstance(document, yaml.MappingNode) else ():
            if str(key.value).startswith(PREFIX):
                place = source.place(key.start_mark.index)
                raise refusal(
                    f"'{key.value}' is outside config, so it has no effect", "indent it under config:", place
                )
        if blank := re.search(r"^[ \w:.-]*\u00a0", source.text, re.MULTILINE):
            raise refusal("a no-break space (U+00A0) is not YAML", "retype it", source.place(blank.end() - 1))
        return cls(source, _entry(document, "config")[1], _text(document, "name") or "")

    def values(self) -> dict[str, Any]:
        """Scalars stay as they were typed: YAML 1.1 would read `no` as false, and 1.20 as 1.2."""
        config = yaml.BaseLoader("").construct_document(self.config) if self.config else {}
        entries = config.items() if isinstance(config, dict) else ()
        return {
            key.removeprefix(PREFIX): value
            for key, value in entries
            if key.startswith(PREFIX) or ":" not in key
        }

    def text_of(self, key: str) -> str | None:
        """A plain value of another namespace, such as `kubernetes:context`."""
        return _text(self.config, key)

    def place(self, *path: str | int) -> Place:
        """Where a setting is written, or the nearest thing to it that is."""
        node, offset = self.config, 0
        for depth, part in enumerate(path):
            key, value = _entry(node, f"{PREFIX}{part}") if depth == 0 else (None, None)
            key, node = (key, value) if key else _entry(node, part)
            offset = key.start_mark.index if key else offset
        place = self.source.place(offset)
        return Place(place.path, place.line, place.column) if path[:1] == ("secrets",) else place

    def validate(self, values: Mapping[str, Any]) -> Settings:
        faults = [
            Fault(
                "only values under weir:secrets can be secret",
                "move it there, or set it in plain",
                self.place(*path),
            )
            for path in _encrypted(self.values())
            if path[0] != "secrets"
        ]
        if isinstance(secrets := self.values().get("secrets"), dict):
            hint = "run: pulumi config set --secret --path 'weir:secrets.{}'"
            faults += [
                Fault(f"the secret '{name}' is not encrypted", hint.format(name), self.place("secrets", name))
                for name, value in secrets.items()
                if isinstance(value, str)
            ]
        try:
            if not faults:
                return Settings.model_validate(values)
        except ValidationError as error:
            faults = [self._fault(details) for details in error.errors()]
        raise WeirError(*faults)

    def settings(self, defaults: Mapping[str, Any]) -> Settings:
        """Without Pulumi, which alone can decrypt them, secrets are known only by name."""
        values = {**defaults, **self.values()}
        if isinstance(values.get("secrets"), dict):
            values["secrets"] = dict.fromkeys(values["secrets"], "")
        return self.validate(values)

    def _fault(self, details: ErrorDetails) -> Fault:
        path = [part for part in details["loc"] if part != "[key]"]
        name, place = PREFIX + ".".join(map(str, path)), self.place(*path)
        if details["type"] == "extra_forbidden":
            known = _keys_at(path[:-1])
            hint = did_you_mean(str(path[-1]), known, f"the settings here are {', '.join(known)}")
            return Fault(f"unknown setting '{name}'", hint, place)
        hint = details["msg"].removeprefix("Value error, ").replace("Input should be", "give")
        if details["type"] in ("model_type", "dict_type"):
            hint = "give indented `key: value` lines"
        return Fault(f"'{name}' cannot take this value", hint, place)


def _entry(node: yaml.Node | None, key: str | int) -> tuple[yaml.Node | None, yaml.Node | None]:
    if isinstance(node, yaml.SequenceNode) and isinstance(key, int) and key < len(node.value):
        return node.value[key], node.value[key]
    pairs = node.value if isinstance(node, yaml.MappingNode) else ()
    return next((pair for pair in pairs if pair[0].value == key), (None, None))


def _text(node: yaml.Node | None, key: str) -> str | None:
    value = _entry(node, key)[1]
    return str(value.value) if isinstance(value, yaml.ScalarNode) else None


def _encrypted(value: object, path: tuple[str, ...] = ()) -> Iterator[tuple[str, ...]]:
    if isinstance(value, dict):
        if path and value.keys() == {"secure"}:
            yield path
        for key, inner in value.items():
            yield from _encrypted(inner, (*path, key))


def _keys_at(path: Sequence[str | int]) -> list[str]:
    model: type[BaseModel] = Settings
    for part in path:
        fields = {field.alias: field for field in model.model_fields.values()}
        # A part that is no field is a name that the user chose, such as a topic's.
        model = _model_in(fields[str(part)].annotation) or model if part in fields else model
    return [field.alias or name for name, field in model.model_fields.items()]


def _model_in(annotation: Any) -> type[BaseModel] | None:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(_model_in, typing.get_args(annotation))), None)
