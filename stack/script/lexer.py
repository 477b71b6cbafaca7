"""Cuts SQL into tokens, by the rules of Flink's parser. It knows no grammar."""

import re
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

from stack.errors import WeirError, refusal
from stack.script.source import Source

MAX_NESTING = 100

_TOKEN = re.compile(
    r"""(?P<skip>[ \t\r\n\f]+ | (?:--|//)[^\n]* | /\*(?!\+).*?\*/)
      | (?P<string>'(?:[^']|'')*+' | [eE]'(?:[^'\\]|''|\\.)*+')
      | (?P<name>`(?:[^`\n]|``)*+`)
      | (?P<word>[\w$]+)
      | (?P<unclosed>['`] | /\*(?!\+))
      | (?P<symbol>/\*\+ | "[^"\n]*" | .)""",
    re.VERBOSE | re.DOTALL,
)
_UNCLOSED = {"'": ("string", "'"), "`": ("quoted name", "`"), "/*": ("comment", "*/")}
# Word processors and web pages bring these in, and they look like their plain twins.
_LOOKALIKE_CATEGORIES = {"Pi", "Pf", "Pd", "Zs", "Zl", "Zp", "Cf", "Cc"}


class Token(NamedTuple):
    kind: str
    """`word`, `name` (in backticks), `string` or `symbol`."""
    text: str
    start: int

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @property
    def keyword(self) -> str:
        """The text to compare with a keyword or a symbol."""
        return self.text.upper() if self.kind in ("word", "symbol") else ""

    @property
    def value(self) -> str:
        """The text without its quotes."""
        if self.kind not in ("string", "name"):
            return self.text
        quote = self.text[-1]
        return self.text[self.text.index(quote) + 1 : -1].replace(quote * 2, quote)


def quote_string(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def quote_name(text: str) -> str:
    return "`" + text.replace("`", "``") + "`"


def tokenize(source: Source) -> list[Token]:
    """Every token but blanks and comments. A hint is not a comment: its tokens are kept."""
    tokens: list[Token] = []
    depth = 0
    for token in _scan(source.text):
        if token.kind == "unclosed":
            raise _never_closed(source, token, tokens)
        if token.kind == "symbol":
            _refuse_lookalike(source, token)
            depth += (token.text == "(") - (token.text == ")")
            if depth > MAX_NESTING:
                cause = f"brackets are nested more than {MAX_NESTING} deep"
                raise refusal(cause, "move the inner part into a view", source.place(token.start))
            if token.text == ";":
                depth = 0
        tokens.append(token)
    return tokens


def _scan(text: str) -> Iterator[Token]:
    offset, in_hint = 0, False
    while match := _TOKEN.match(text, offset):
        token = Token(match.lastgroup or "", match.group(), offset)
        if in_hint and text.startswith("*/", offset):
            token, in_hint = Token("symbol", "*/", offset), False
        in_hint = in_hint or token.text == "/*+"
        if token.kind != "skip":
            yield token
        offset = token.end


def _never_closed(source: Source, opening: Token, before: list[Token]) -> WeirError:
    what, closing = _UNCLOSED[opening.text]
    if what == "string":
        # One missing quote pairs all later ones wrongly. The first string to run over a line shows where.
        opening = next((t for t in before if t.kind == "string" and "\n" in t.text), opening)
    return refusal(f"this {what} is never closed", f"end it with {closing}", source.place(opening.start))


def _refuse_lookalike(source: Source, token: Token) -> None:
    character = token.text[0]
    if character == "\0":
        cause = "the file holds NUL characters, so it is probably UTF-16"
        raise refusal(cause, "save it as UTF-8", Source(source.path, "").place(0))
    if character != "-" and unicodedata.category(character) in _LOOKALIKE_CATEGORIES:
        name = unicodedata.name(character, "control character").lower()
        hint = "retype it as a plain space, quote or hyphen"
        raise refusal(f"{name} (U+{ord(character):04X}) is not SQL", hint, source.place(token.start))
