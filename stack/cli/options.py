"""Options that several commands take."""

from typing import Annotated

import typer

Stack = Annotated[
    str | None, typer.Option("--stack", "-s", help="Whose settings to use.", show_default="dev")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON on standard output.")]
