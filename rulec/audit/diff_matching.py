"""Which old rule each new rule is. An id such as r3 may be only a position, so logic counts for more."""

import re
from bisect import bisect_left
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterator, Sequence
from itertools import count

from rulec.core.rules import Condition, Rule

Tests = dict[str, int]  # By input. Equal tests have one number, which is quicker to compare.
_NEIGHBOURS = 25  # On either side, so that two long and unrelated files do not take quadratic time.
_SAME_INPUT = 0.6  # What a test counts for if only its values differ.
_SAME_SCORE, _SAME_ID, _SAME_OUTCOME, _SAME_REASON = 0.2, 0.15, 0.1, 0.3
_ALIKE = 0.5


def is_named(rule: Rule) -> bool:
    """Lines of points have ids such as age.2."""
    return not re.fullmatch(r"(?s:r|.*\.)[0-9]+", rule.id)


def matched(old: Sequence[Rule], new: Sequence[Rule]) -> dict[int, int]:
    """By each new rule's position, that of the old rule, if it has one."""
    found: dict[int, int] = {}

    def left() -> tuple[list[int], list[int]]:
        taken = set(found.values())
        return [at for at in range(len(old)) if at not in taken], [at for at in range(len(new)) if at not in found]

    keys: list[Callable[[Rule], Hashable]] = [
        lambda rule: rule.id if is_named(rule) else None,
        lambda rule: (frozenset(rule.conditions), rule.answer),
        lambda rule: frozenset(rule.conditions),
    ]
    for key in keys:
        olds, news = left()
        waiting: dict[Hashable, deque[int]] = defaultdict(deque)
        for at in (each for each in olds if key(old[each]) is not None):
            waiting[key(old[at])].append(at)
        found |= {at: same.popleft() for at in news if (same := waiting.get(key(new[at])))}
    taken = set(found.values())
    for _, _, before, after in sorted(_candidates(old, new, *left())):
        if after not in found and before not in taken:
            found[after] = before
            taken.add(before)
    return dict(sorted(found.items()))


def _candidates(
    old: Sequence[Rule], new: Sequence[Rule], olds: Sequence[int], news: Sequence[int]
) -> Iterator[tuple[float, int, int, int]]:
    """Pairs that are alike, in a form that sorts the most alike first, and then the nearest."""
    old_tests, new_tests = _numbered_tests([old[at] for at in olds], [new[at] for at in news])
    for rank, before in enumerate(olds):
        middle = rank * len(news) // len(olds)
        near = slice(max(middle - _NEIGHBOURS, 0), middle + _NEIGHBOURS)
        for after, tests in zip(news[near], new_tests[near], strict=True):
            if (likeness := _likeness(old[before], new[after], old_tests[rank], tests)) >= _ALIKE:
                yield -likeness, abs(after - before), before, after


def _numbered_tests(*lists: Sequence[Rule]) -> list[list[Tests]]:
    numbers: dict[Condition, int] = defaultdict(count().__next__)
    return [[{test.feature: numbers[test] for test in rule.conditions} for rule in each] for each in lists]


def _likeness(one: Rule, other: Rule, mine: Tests, theirs: Tests) -> float:
    """Jaccard's index of their tests, and more for all else that they share. Nothing without an input in common."""
    if not (shared := mine.keys() & theirs.keys()):
        return 0.0
    equal = len(mine.items() & theirs.items())
    signs = (
        (_SAME_SCORE, one.score is not None and one.score == other.score),
        (_SAME_ID, one.id == other.id),
        (_SAME_OUTCOME, one.outcome == other.outcome),
        (_SAME_REASON, one.reason is not None and one.reason == other.reason),
    )
    tests = (equal + _SAME_INPUT * (len(shared) - equal)) / len(mine.keys() | theirs.keys())
    return tests + sum(weight for weight, holds in signs if holds)


def in_order(positions: Sequence[int]) -> set[int]:
    """The most that can count as not moved: a longest increasing subsequence, by patience sorting."""
    tops: list[int] = []
    previous: dict[int, int | None] = {}
    for position in positions:
        pile = bisect_left(tops, position)
        previous[position] = tops[pile - 1] if pile else None
        tops[pile : pile + 1] = [position]
    kept, last = set(), tops[-1] if tops else None
    while last is not None:
        kept.add(last)
        last = previous[last]
    return kept
