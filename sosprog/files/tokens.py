"""Splitting the text format into statements, and statements into a syntax tree."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from typing import NamedTuple

MAX_NESTING = 50
MAX_CHAIN = 400  # operators in a row with no + or - between terms
TOO_DEEP = "this expression is nested too deeply"

_TOKEN = re.compile(
    r"(?P<skip>[^\S\n]+|#.*)|(?P<end>\n)|(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?)"
    r"|(?P<name>[^\W\d²³¹⁰⁴-⁹][^\W²³¹⁰⁴-⁹]*)|(?P<symbol>\*\*|<<|>>|[<>=]=|[-+*/^@=()\[\],:−×·≤≥])|(?P<bad>.)"
)
_SPELLINGS = {"^": "**", "=": "==", "−": "-", "×": "*", "·": "*", "≤": "<=", "≥": ">="}
_CLOSERS = {"(": ")", "[": "]"}
_HINTS = {
    "<": "a relaxation cannot express < or >; write <= or >=",
    "!": "!= is no constraint; for p != 0, add a variable q with p*q == 1",
    ";": "write one statement a line, without ';'",
}
_STRIDE = 3  # characters that each token takes in the source that `ast` sees


class Token(NamedTuple):
    """`kind` is "number", "name" or "symbol"; lines and columns count from 1."""

    kind: str
    text: str
    line: int
    column: int

    def error(self, message: str) -> ValueError:
        """An error that points here."""
        return ValueError(f"line {self.line}, column {self.column}: {message}.")

    @property
    def ends_value(self) -> bool:
        """Whether an operator, rather than an operand, comes next."""
        return self.kind != "symbol" or self.text in ")]"


def statements(text: str) -> Iterator[list[Token]]:
    """The tokens of each line. A line goes on while a bracket is open, or after an operator."""
    tokens: list[Token] = []
    opened: list[Token] = []
    line, start = 1, 0
    for match in _TOKEN.finditer(text):
        if (kind := match.lastgroup or "") == "end":
            line, start = line + 1, match.end()
            if tokens and not opened and (tokens[-1].ends_value or tokens[-1].text == ":"):
                yield tokens
                tokens = []
        elif kind != "skip":
            token = Token(kind, _SPELLINGS.get(match[0], match[0]), line, match.start() - start + 1)
            if kind == "bad":
                raise token.error(
                    _HINTS.get(match[0].replace(">", "<"), f"unexpected {match[0]!r}")
                )
            if kind == "symbol":
                _match_brackets(token, opened)
            tokens.append(token)
    if opened:
        raise opened[-1].error(f"'{opened[-1].text}' is never closed")
    if tokens:
        yield tokens


def _match_brackets(token: Token, opened: list[Token]) -> None:
    if token.text in _CLOSERS:
        opened.append(token)
        if len(opened) > MAX_NESTING:
            raise token.error(f"brackets are nested past the limit of {MAX_NESTING}")
    elif token.text in ")]" and (not opened or _CLOSERS[opened.pop().text] != token.text):
        raise token.error(f"'{token.text}' closes no matching bracket")


class Tree:
    """The structure of one expression. `ast` never sees the user's own names and numbers.

    Python nests a + b + c, and gives up at a few thousand terms, but keeps a < b < c flat. So
    sums are handed over as comparisons: `<` stands for plus, and `>` for minus.
    """

    def __init__(self, tokens: list[Token]) -> None:
        self._tokens = tokens
        source = "".join(piece.ljust(_STRIDE) for piece in _pieces(tokens))
        try:
            self.root = ast.parse(source, mode="eval").body
        except SyntaxError as error:
            at = ((error.offset or 0) - 1) // _STRIDE
            if 0 <= at < len(tokens) and tokens[-1].ends_value:
                raise tokens[at].error(f"unexpected '{tokens[at].text[:40]}'") from None
            raise tokens[-1].error(f"something is missing after '{tokens[-1].text}'") from None
        except MemoryError:  # how Python's parser says that its stack is full
            raise tokens[0].error(TOO_DEEP) from None

    def first(self, node: ast.expr) -> Token:
        """The token at which a node starts."""
        return self._tokens[node.col_offset // _STRIDE]


def _pieces(tokens: list[Token]) -> Iterator[str]:
    after_value, chain, previous = False, 0, tokens[0]
    for token in tokens:
        starts_value = token.kind != "symbol" or (token.text == "(" and previous.text != "sum")
        if after_value and starts_value:
            raise token.error("an operator is missing here; write products with *, as in 2*x")
        if token.kind != "symbol":
            yield "a"
        elif after_value and token.text in ("+", "-", ","):
            chain = 0
            yield {"+": "<", "-": ">", ",": ","}[token.text]
        else:
            if (chain := chain + (token.text in ("*", "/", "@", "+", "-"))) > MAX_CHAIN:
                raise token.error(f"this product is past the limit of {MAX_CHAIN} factors")
            yield {">>": ">=", "<<": "<="}.get(token.text, token.text)
        after_value, previous = token.ends_value, token
