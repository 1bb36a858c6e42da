"""A grammar's parser. To build its tables takes longer than a small job, so they are kept with the bytecode.

They are a pickle, and to load one is to run code. Whoever can write there can change rulec's own code already, which is
not so of a temporary folder, where Lark would keep them.
"""

import hashlib
import shutil
from contextlib import suppress
from importlib.util import cache_from_source
from pathlib import Path
from typing import NamedTuple

import lark
from lark import Lark, Token

from rulec.core.errors import RulecError
from rulec.data.files import replacing

_BYTECODE = Path(cache_from_source(__file__))
_PUNCTUATION = frozenset({"LPAR", "RPAR", "LSQB", "RSQB", "COMMA", "COLON", "EQUAL"})


class SyntaxNode:
    """It is sorted and spanned as it is made, which is quicker than Lark's own tree with its lines and columns.

    Keywords whose terminals start with _, and punctuation, count for the span and are then dropped.
    """

    __slots__ = ("data", "end_pos", "nodes", "start_pos", "tokens")

    def __init__(self, name: str, children: "list[Token | SyntaxNode]") -> None:
        self.data = name
        self.start_pos: int | None = children[0].start_pos
        self.end_pos: int | None = children[-1].end_pos
        self.tokens: list[Token] = []
        self.nodes: list[SyntaxNode] = []
        for child in children:
            if isinstance(child, SyntaxNode):
                self.nodes.append(child)
            elif name == "operator" or not (child.type[0] == "_" or child.type in _PUNCTUATION):
                self.tokens.append(child)


class _Inlined(NamedTuple):
    """Of a rule whose name starts with _. Lark hands its children to its parent."""

    children: list[Token | SyntaxNode]


def _node(name: str, children: list[Token | SyntaxNode]) -> SyntaxNode | _Inlined:
    """Lark names a node with a Token, which is many times slower to compare than plain text."""
    return _Inlined(children) if name[0] == "_" else SyntaxNode(str(name), children)


def lalr_parser(grammar: str) -> Lark:
    recipe = hashlib.sha256(f"{lark.__version__} {grammar}".encode() + Path(__file__).read_bytes())
    kept = _BYTECODE.with_suffix(f".{recipe.hexdigest()[:16]}.pickle")
    with suppress(Exception), kept.open("rb") as stream:  # A damaged pickle may raise anything.
        return Lark.load(stream)
    parser = Lark(grammar, parser="lalr", keep_all_tokens=True, tree_class=_node)
    # The installation may be read-only, or have no bytecode.
    with suppress(RulecError), replacing(kept) as draft:
        shutil.copymode(__file__, draft.name)  # Whatever the umask, it is no more open than the code.
        parser.save(draft)
    return parser
