"""What a program says outside its plan: settings and function definitions."""

import re
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property

from stack.plan.comparison.model import Fact, identity
from stack.plan.model import Program
from stack.script.lexer import tokenize
from stack.script.source import Source

TIME_ZONE = "table.local-time-zone"
LEGACY_CAST = "table.exec.legacy-cast-behaviour"
STATE_TTL = "table.exec.state.ttl"
IDLE_TIMEOUT = "table.exec.source.idle-timeout"
MINI_BATCH = "table.exec.mini-batch.enabled"
ASYNC_STATE = "table.exec.async-state.enabled"
MAX_PARALLELISM = "pipeline.max-parallelism"

_DEFAULTS = {LEGACY_CAST: "disabled", MINI_BATCH: "false", ASYNC_STATE: "false"}
# Each of these is read where it matters, shows in the plan, or changes only speed.
_ACCOUNTED_FOR = (
    r"table\.(optimizer\.|local-time-zone|sql-dialect|dynamic-table-options|generated-code\.|builtin-"
    r"|column-expansion|resources\.|rtas-ctas\.|catalog-modification)"
    r"|table\.exec\.(legacy-cast|state\.ttl|source\.|sink\.|mini-batch\.|async-|emit\.|rank\.|deduplicate\."
    r"|resource\.|sort\.|spill-|simplify-operator|window-agg\.|local-hash-agg\.|operator-fusion"
    r"|disabled-operators|unbounded-over\.|non-temporal-sort\.)"
)


def is_zero(duration: str) -> bool:
    return not re.search("[1-9]", duration)


def changed_settings(old: Mapping[str, str], new: Mapping[str, str]) -> list[str]:
    return sorted(key for key in {*old, *new} if old.get(key) != new.get(key))


class Context:
    def __init__(self, program: Program) -> None:
        self._program = program

    def setting(self, key: str) -> str:
        return self._program.settings.get(key, _DEFAULTS.get(key, "")).strip().lower()

    def fact(self, key: str) -> Fact:
        return Fact("dependency", identity(key, self.setting(key)), f"'{key}'")

    def facts(self, pattern: str) -> frozenset[Fact]:
        """One for each setting whose key starts with the pattern."""
        keys = (key for key in self._program.settings if re.match(pattern, key))
        return frozenset(replace(self.fact(key), kind="detail") for key in keys)

    @cached_property
    def unknown_settings(self) -> frozenset[Fact]:
        """Any of these might change any row."""
        return self.facts(rf"(?!{_ACCOUNTED_FOR})table\.")

    def function(self, name: str) -> Fact:
        """What stands behind the name of a user's function."""
        definition = self._definitions.get(name.lower(), name.lower())
        return Fact("dependency", identity(definition), f"the function {name}")

    @cached_property
    def function_surroundings(self) -> frozenset[Fact]:
        """What any user's function might depend on."""
        jars = Fact("dependency", identity(self._definitions.get("")), "the job's jars and modules")
        return self.facts(r"pipeline\.global-job-parameters") | {jars, self.fact(TIME_ZONE)}

    @cached_property
    def all_functions(self) -> Fact:
        return Fact("detail", identity(self._definitions), "the job's functions")

    @cached_property
    def _definitions(self) -> dict[str, list[list[str]]]:
        """For each function, what its statements say after its name. Other statements are under ''."""
        definitions: dict[str, list[list[str]]] = {}
        for statement in self._program.setup:
            tokens = tokenize(Source("", statement))
            keywords = [token.keyword for token in tokens]
            name, start = "", 0
            if "FUNCTION" in keywords[:4]:
                start = keywords.index("AS") if "AS" in keywords else len(tokens)
                name = tokens[start - 1].value.lower()
            definitions.setdefault(name, []).append([t.keyword or t.text for t in tokens[start:]])
        return definitions
