"""Pairs of names that are one slip of the hand apart, found by symmetric deletion (Garbe's SymSpell) in linear time."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterator

_WORD = re.compile(r"[A-Z]{2,}(?![a-z])|[^\W\d_][^\W\d_A-Z]*")
_JOINT = re.compile(r"(?<=[^\W\d_])[ _-]+(?=[^\W\d_])")
_LONGEST_NAME = 100
# Shorter words are often a letter apart by right, as rent and rest are, or car and card.
_SHORT_WORD, _LONG_WORD = 4, 6
# Among more names than this, some differ in one letter by chance.
_MANY_NAMES = 200


def near_pairs(names: Collection[str]) -> Iterator[tuple[str, str]]:
    """Names that differ in a digit, a sign, a first letter or a short word are members of a family, and no pair."""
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
    """The place of each letter that may be a slip, the length of its word, and whether it ends that word."""
    for word in _WORD.finditer(name):
        # In capitals, a short word is a code or a Roman numeral.
        if len(word[0]) >= (_LONG_WORD if word[0].isupper() else _SHORT_WORD):
            yield from ((at, len(word[0]), at == word.end() - 1) for at in range(word.start() + 1, word.end()))
