"""The shell's prompt: several lines, history, highlighting and completion."""

import re
from contextlib import suppress

from prompt_toolkit import PromptSession
from prompt_toolkit.completion import WordCompleter
from prompt_toolkit.history import FileHistory
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.lexers import PygmentsLexer
from pygments.lexers.sql import SqlLexer
from rich.console import Console

from stack.errors import WeirError
from stack.project.project import Project
from stack.script.credentials import inline_credentials
from stack.script.lexer import quote_name, tokenize
from stack.script.source import Source
from stack.script.statement import split_statements
from stack.shell.interpreter import Interpreter


class _HistoryWithoutCredentials(FileHistory):
    def store_string(self, string: str) -> None:
        with suppress(WeirError):
            if not any(any(inline_credentials(s)) for s in split_statements(Source("", string))):
                super().store_string(string)


def is_complete(text: str) -> bool:
    """Whether Enter should run this, rather than begin another line."""
    try:
        tokens = tokenize(Source("", text))
        split_statements(Source("", text))
    except WeirError as error:
        return not re.search("never closed|has no END", error.faults[0].cause)
    return (
        not tokens or tokens[-1].text == ";" or [t.keyword for t in tokens] in (["QUIT"], ["EXIT"], ["HELP"])
    )


def converse(interpreter: Interpreter, project: Project, name: str, console: Console) -> None:
    keys = KeyBindings()

    @keys.add("enter")
    def run_or_go_on(event: KeyPressEvent) -> None:
        if is_complete(event.current_buffer.text):
            event.current_buffer.validate_and_handle()
        else:
            event.current_buffer.insert_text("\n")

    def words() -> list[str]:
        names = {*interpreter.workspace.names(), *interpreter.schemas}
        return sorted(
            word if word.isidentifier() else quote_name(word) for word in names if not word.isdigit()
        )

    session: PromptSession[str] = PromptSession(
        f"{name}> ",
        multiline=True,
        key_bindings=keys,
        lexer=PygmentsLexer(SqlLexer),
        completer=WordCompleter(words, ignore_case=True, pattern=re.compile(r"(`[^`]*|\w+)")),
        complete_while_typing=False,
        history=_HistoryWithoutCredentials(project.private / "history"),
    )
    console.out("Flink SQL, ending with ; . HELP; says more.")
    while True:
        try:
            interpreter.run(session.prompt())
        except KeyboardInterrupt:
            continue
        except EOFError:
            return
        except WeirError as error:
            console.out(str(error), style="red")
