"""A grammar's parser. To build its tables takes longer than a small job, so they are kept with the bytecode.

They are a pickle, and to load one is to run code. Whoever can write there can change rulec's own code already, which is
not so of a temporary folder, where Lark would keep them.
"""

import hashlib
import shutil
from contextlib import suppress
from importlib.util import cache_from_source
from pathlib import Path

import lark
from lark import Lark, Token, Tree

from rulec.core.errors import RulecError
from rulec.data.files import replacing

_BYTECODE = Path(cache_from_source(__file__))


def lalr_parser(grammar: str) -> Lark:
    recipe = hashlib.sha256(f"{lark.__version__} {grammar}".encode() + Path(__file__).read_bytes())
    kept = _BYTECODE.with_suffix(f".{recipe.hexdigest()[:16]}.pickle")
    with suppress(Exception), kept.open("rb") as stream:  # A damaged pickle may raise anything.
        return Lark.load(stream)
    parser = Lark(grammar, parser="lalr", propagate_positions=True, tree_class=_node)
    # The installation may be read-only, or have no bytecode.
    with suppress(RulecError), replacing(kept) as draft:
        shutil.copymode(__file__, draft.name)  # Whatever the umask, it is no more open than the code.
        parser.save(draft)
    return parser


def _node(name: str, children: list[Token | Tree[Token]]) -> Tree[Token]:
    """Lark names a node with a Token, which is many times slower to compare than plain text."""
    return Tree(str(name), children)
