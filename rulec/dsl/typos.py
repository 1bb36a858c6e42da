"""Words that are valid where they stand, but were probably meant as something else."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator

from lark import Token

from rulec.core.errors import shown
from rulec.core.schema import Kind, Schema
from rulec.dsl.header import all_tests, operands
from rulec.dsl.literals import Mistake, kind_of, text_of
from rulec.dsl.printer import quoted
from rulec.dsl.syntax import SyntaxNode, outcome_nodes, span_of, subtree, subtrees, tokens

_WORD = re.compile(r"[A-Z]{2,}(?![a-z])|[^\W\d_][^\W\d_A-Z]*")
_JOINT = re.compile(r"(?<=[^\W\d_])[ _-]+(?=[^\W\d_])")
_LONGEST_NAME = 100
# Shorter words are often a letter apart by right, as rent and rest are, or car and card.
_SHORT_WORD, _LONG_WORD = 4, 6
# Among more names than this, some differ in one letter by chance.
_MANY_NAMES = 200


def input_as_text(token: Token, name: str) -> Mistake:
    message = f"{shown(name)} is compared with the text {shown(str(token))}, not with the input of that name"
    advice = (
        f"If the text is meant, quote it: {quoted(token)}. Two inputs can be compared only as numbers or dates: "
        "name their difference with LET, and test that."
    )
    return Mistake(token, message, advice)


def misspellings(root: SyntaxNode, schema: Schema) -> Iterator[Mistake]:
    """Where the header does not declare them, every new spelling makes a new input, category or class."""
    if not subtree(root, "input"):
        names = [each for node in subtrees(root, "let") for each in tokens(node) if each.type in ("WORD", "BACKTICKED")]
        categories: dict[str, list[Token]] = defaultdict(list)
        for test in all_tests(root):
            names.append(tokens(test)[0])
            categories[text_of(names[-1])] += (each for each in operands(test) if kind_of(each) is Kind.TEXT)
        yield from _near(names, "input", "INPUT lines", {each.name for each in schema.derived})
        for listed in categories.values():
            yield from _near(listed, "category", "INPUT lines")
    if not subtree(root, "target"):
        answers = (label for each in outcome_nodes(root) for label in tokens(each)[1:])
        labels = [*(tokens(each)[0] for each in subtrees(root, "rank")), *answers]
        yield from _near([each for each in labels if kind_of(each) is Kind.TEXT], "class", "a TARGET line")


def _near(words: Iterable[Token], what: str, header: str, defined: Collection[str] = ()) -> Iterator[Mistake]:
    """Of two spellings, the typo is the rarer, then the padded, the shorter or the later. A `defined` one is not."""
    uses: dict[str, list[Token]] = defaultdict(list)
    for word in words:
        uses[text_of(word)].append(word)
    reported = set()

    def standing(name: str) -> tuple[bool, int, bool, int, int]:
        return name in defined, len(uses[name]), name == name.strip(), len(name), -span_of(uses[name][0]).start

    for pair in near_pairs(uses):
        typo, usual = sorted(pair, key=standing)
        if typo not in defined and typo not in reported:
            reported.add(typo)
            message = f"the {what} {shown(typo)} is spelled almost like {shown(usual)}, but counts as another"
            advice = f"Did you mean {shown(usual)}? If both are meant, declare them with {header}."
            yield Mistake(uses[typo][0], message, advice, str(uses[usual][0]))


def near_pairs(names: Collection[str]) -> Iterator[tuple[str, str]]:
    """Names that are one typo apart, found by symmetric deletion (Garbe's SymSpell) in linear time.

    Names that differ in a digit, a sign, a first letter or a short word are members of a family, and no pair.
    """
    by_key: dict[str, str] = {}
    for name in names:
        key = _JOINT.sub("", unicodedata.normalize("NFC", name).casefold().strip())
        if by_key.setdefault(key, name) != name:
            yield by_key[key], name
    known = {name.lower(): name for name in by_key.values() if len(name.lower()) == len(name) <= _LONGEST_NAME}
    blanked: dict[tuple[str, str], list[str]] = defaultdict(list)
    for lower, name in known.items():
        for at, length, is_last in _letters(name):
            before, letter, after = lower[:at], lower[at], lower[at + 1 :]
            is_doubled = letter == before[-1]
            if length >= (_LONG_WORD if is_last and not is_doubled else _SHORT_WORD) and before + after in known:
                yield name, known[before + after]
            swapped = before[:-1] + letter + before[-1] + after
            if not is_doubled and swapped in known:
                yield name, known[swapped]
            if length >= _LONG_WORD and not is_last and len(known) <= _MANY_NAMES:
                blanked[before, after].append(name)
    yield from ((each[0], each[1]) for each in blanked.values() if len(each) == 2)


def _letters(name: str) -> Iterator[tuple[int, int, bool]]:
    """The place of each letter that may be a typo, the length of its word, and whether it ends that word."""
    for word in _WORD.finditer(name):
        # In capitals, a short word is a code or a Roman numeral.
        if len(word[0]) >= (_LONG_WORD if word[0].isupper() else _SHORT_WORD):
            yield from ((at, len(word[0]), at == word.end() - 1) for at in range(word.start() + 1, word.end()))
