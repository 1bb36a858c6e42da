"""A first-match list as branches: one after another, or nested so that a row meets few tests."""

from collections import Counter
from dataclasses import dataclass

from rulec.analysis.space import Box, Space
from rulec.core.rules import Condition, RuleList

_CANDIDATES = 12
# Rules on both sides of a test are written twice. This bounds the growth, as a multiple of the list's length.
_MOST_GROWTH = 4.0
_COPY_PENALTY = 0.5


@dataclass(frozen=True)
class Branch:
    """`then` is a rule's position, or more branches."""

    conditions: tuple[Condition, ...]
    then: "Block | int"


@dataclass(frozen=True)
class Block:
    """The first branch that holds is taken."""

    branches: tuple[Branch, ...]
    otherwise: int


def flat(rules: RuleList) -> Block:
    return Block(tuple(Branch(rule.conditions, index) for index, rule in enumerate(rules.rules)), len(rules.rules))


def nested(rules: RuleList, depth: int) -> Block:
    """Every row is decided by the same rule as in the list, through at most `depth` levels of blocks."""
    nester = _Nester(rules)
    return nester.block(nester.space.everything, list(range(len(rules.with_default))), depth, _MOST_GROWTH)


class _Nester:
    def __init__(self, rules: RuleList) -> None:
        self.space = space = Space.of(rules)
        self.boxes = [space.box(rule.conditions) for rule in rules.with_default]
        # Each test once, by number, so that counting them hashes no long integers.
        numbers: dict[Condition, int] = {}
        self.tests_of = [
            [
                numbers.setdefault(Condition(each.feature, clause.values), len(numbers))
                for each in rule.conditions
                for clause in each.clauses
            ]
            for rule in rules.with_default
        ]
        self.tests = list(numbers)
        # Where it is known how many rows each rule decides, the busy ones get the short paths.
        rows = [sum(rule.statistics.decided) if rule.statistics else 0.0 for rule in rules.rules]
        self.traffic = [each + (sum(rows) or 1) / len(rows) / 10 for each in rows] + [0.0]
        self.failing = [space.everything & ~space.of_condition(test) for test in self.tests]

    def block(self, region: Box, candidates: list[int], depth: int, growth: float) -> Block:
        branches = []
        live = self._live(region, candidates)
        while depth > 1 and len(live) > 2 and (found := self._best_test(region, live, growth)):
            test, inside, outside = found
            # A test that missing values fail is the cheaper one; nesting the smaller side saves depth.
            cramped = depth <= len(live).bit_length() + 1
            if len(inside) > len(outside) if cramped else test.values.missing:
                test, inside, outside = Condition(test.feature, ~test.values), outside, inside
            growth *= (len(live) - 1) / (len(inside) + len(outside) - 2)
            inner = self.block(region & self.space.of_condition(test), inside, depth - 1, growth)
            branches.append(Branch((test,), inner if inner.branches else inner.otherwise))
            region &= self.space.of_condition(Condition(test.feature, ~test.values))
            live = self._live(region, outside)
        branches += [Branch(tuple(self.tests[each] for each in self._open(region, rule)), rule) for rule in live[:-1]]
        return Block(tuple(branches), live[-1])

    def _live(self, region: Box, candidates: list[int]) -> list[int]:
        """The rules that meet the region, up to the first that holds on all of it."""
        live = []
        for rule in candidates:
            shared = region & self.boxes[rule]
            if self.space.has_rows(shared):
                live.append(rule)
                if shared == region:
                    break
        return live

    def _open(self, region: Box, rule: int) -> list[int]:
        return [each for each in self.tests_of[rule] if region & self.failing[each]]

    def _best_test(self, region: Box, live: list[int], growth: float) -> tuple[Condition, list[int], list[int]] | None:
        """The test that leaves the fewest rules to try, with the rules on each side; the last rule is on both."""
        used = Counter(each for rule in live[:-1] for each in self._open(region, rule))
        spread = list(used)[:: len(used) // _CANDIDATES + 1]
        best, least, count = None, 1.0 + _COPY_PENALTY / 2, len(live) - 1
        traffic = sum(self.traffic[rule] for rule in live[:-1])
        masks: dict[str, list[int]] = {}
        for number in dict.fromkeys([*(each for each, _ in used.most_common(_CANDIDATES)), *spread]):
            name, values = self.tests[number].feature, self.tests[number].values
            if name not in masks:
                masks[name] = [self.space.mask(region & self.boxes[rule], name) for rule in live]
            # Merging a path's tests hides which way each sent missing values, so both are tried.
            for test in (Condition(name, values), Condition(name, values.with_missing(not values.missing))):
                passing = self.space.mask(self.space.of_condition(test), name)
                inside = [rule for rule, mask in zip(live, masks[name], strict=True) if mask & passing]
                outside = [rule for rule, mask in zip(live, masks[name], strict=True) if mask & ~passing]
                if not (inside and outside):
                    continue
                copied = (len(inside) + len(outside) - 2 - count) / count
                busy = [sum(self.traffic[rule] for rule in side[:-1]) for side in (inside, outside)]
                cost = (busy[0] ** 2 + busy[1] ** 2) / sum(busy) / traffic + _COPY_PENALTY * copied**0.5
                if 1 + copied <= growth and min(len(inside), len(outside)) <= count and cost < least:
                    best, least = (test, inside, outside), cost
        return best
