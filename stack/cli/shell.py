import sys
from contextlib import closing, suppress

from stack.cli.options import Local, Stack, plain_console


def shell(local: Local = False, stack: Stack = None) -> None:
    """Try SQL on the stack's session cluster. Statements piped in run as a script."""
    from stack.engine.compiler import Compiler
    from stack.project.project import Project
    from stack.shell.connection import connect
    from stack.shell.interpreter import Interpreter
    from stack.shell.prompt import converse

    project, console, typed = Project.here(), plain_console(), sys.stdin.isatty()
    with (
        connect(project, stack, local=local, start=True) as connection,
        Compiler() as compiler,
        closing(Interpreter(project, connection, compiler, console, live=typed)) as interpreter,
    ):
        if typed:
            converse(interpreter, project, connection.name, console)
            return
        with suppress(EOFError), open(sys.stdin.fileno(), encoding="utf-8-sig", closefd=False) as script:
            interpreter.run(script.read(), "<stdin>")
