"""Binds a statement's tables for a query, which Flink runs from text rather than from a plan."""

from dataclasses import replace

from stack.config import Aliases
from stack.plan.aliases import resolve_options
from stack.plan.bind import Identity, Target, bind_table
from stack.plan.model import Table
from stack.script.lexer import quote_string
from stack.script.options import option_lists
from stack.script.statement import Statement

_SHELL = Identity("shell", "weir-session")
_AUTO_COMMIT = "properties.enable.auto.commit"


def bound_for_reading(statement: Statement, aliases: Aliases, target: Target) -> Statement:
    rewritten = dict(statement.rewritten)
    for listed in option_lists(statement):
        options = {key.value: statement.value_of(value) for key, value in listed}
        resolve_options(options, aliases.kafka, aliases.registry)
        bind_table(Table(0, "source", "", options), target, _SHELL)
        # A query has no checkpoints either, so it never moves a group's offsets.
        options |= {_AUTO_COMMIT: "false"} if _AUTO_COMMIT in options else {}
        for key, value in listed:
            rewritten[value.start] = quote_string(options[key.value])
        for added in options.keys() - {key.value for key, _ in listed}:
            rewritten[listed[-1].value.start] += f", {quote_string(added)} = {quote_string(options[added])}"
    return replace(statement, rewritten=rewritten)
