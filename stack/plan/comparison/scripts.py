"""Jobs that Flink cannot compile to a plan. All that can be compared is their text."""

import re
from collections.abc import Sequence

from stack.plan.comparison.context import changed_settings
from stack.plan.model import Program
from stack.script.lexer import Token, tokenize
from stack.script.source import Source

# A script's operators get their ids from the shape of the job graph, which even parallelism can change.
_HARMLESS = re.compile(r"pipeline\.name|execution\.checkpointing\.|restart-strategy\.|(job|task)manager\.")
_CLAUSES = ("PRIMARY", "WATERMARK", "CONSTRAINT", "PERIOD", "UNIQUE", "INCLUDING", "EXCLUDING", "OVERWRITING")


def is_same_script(old: Program, new: Program) -> bool:
    tables = [[(table.role, table.options) for table in program.plan.tables()] for program in (old, new)]
    return _words(old) == _words(new) and tables[0] == tables[1]


def reshaping_settings(old: Program, new: Program) -> list[str]:
    return [key for key in changed_settings(old.settings, new.settings) if not _HARMLESS.match(key)]


def _words(program: Program) -> list[list[str]]:
    """Case counts in strings and in the names of columns, which formats look up, and nowhere else."""
    statements = [tokenize(Source("", text)) for text in (*program.setup, program.script or "")]
    columns = {name for tokens in statements for name in _column_names(tokens)}
    return [
        [token.keyword if token.keyword and token.keyword not in columns else token.text for token in tokens]
        for tokens in statements
    ]


def _column_names(tokens: Sequence[Token]) -> set[str]:
    if not any(token.keyword == "TABLE" for token in tokens[:4]):
        return set()
    return {
        name.value.upper()
        for before, name, after in zip(tokens, tokens[1:], tokens[2:], strict=False)
        if before.keyword in ("(", ",", "<", "ADD", "MODIFY")
        and after.kind == "word"
        and name.keyword not in _CLAUSES
    }
