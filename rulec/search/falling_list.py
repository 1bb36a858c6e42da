"""The search for a falling rule list (Wang and Rudin): rules whose values fall down to the default.

It adds the rule that saves most loss for its length, then refits each split of each rule in turn, until nothing
pays. One histogram scores every split that could join a rule, at every place that the rule could take in the list.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import product

import numpy as np

from rulec.core.arrays import Floats, Integers, Mask
from rulec.core.constraints import Constraints
from rulec.core.progress import Progress
from rulec.core.rules import Condition
from rulec.data.bins import CoarseBinner
from rulec.data.table import Table
from rulec.evaluate.match import matches
from rulec.search.binned_rows import DIGIT_LENGTH, BinnedRows
from rulec.search.histogram import BinSplit, Conjunction, Scans, newton_steps

_LONGEST = 4
_RETRIES = 6  # The best splits by the teacher's values may fail by the real rows' own.
_REMEMBERED = 2000
_NOISE = 1e-7  # Of a penalty. A smaller gain may be one of rounding, and differ between machines.


@dataclass(frozen=True)
class CandidateSplits:
    """Splits that could join a rule. `totals` are what each takes, by statistic, split and rule of the list."""

    totals: Floats
    lengths: Floats
    _scans: Scans
    _places: tuple[Integers, ...]

    def split(self, at: int) -> BinSplit:
        scan, stop = (each[at] for each in self._places)
        return self._scans.split(scan, slice(stop + 1), self.lengths[at])

    def sums(self, histogram: Floats) -> Floats:
        """What each split takes of another histogram, by statistic."""
        return self._scans.along(histogram).cumsum(axis=2)[:, self._places[0], self._places[1]]


class _Runs:
    """The stops of all scans without padding: the first of each, the second of each, and so on, the longest scan first.

    So each of the `steps` of a running sum adds one slice to another, which is several times faster than `cumsum`.
    """

    def __init__(self, is_stop: Mask) -> None:
        order = np.argsort(-is_stop.sum(axis=1), kind="stable")
        self.stops, ranks = np.nonzero(is_stop[order].T)
        self.scans = order[ranks]
        self.by_scan = np.lexsort((self.stops, self.scans))
        starts = [0, *is_stop.sum(axis=0).cumsum().tolist()]
        self.steps = [
            (slice(before, before + end - start), slice(start, end))
            for before, start, end in zip(starts, starts[1:], starts[2:], strict=False)
        ]


class SplitFinder:
    """Numbers are scanned both ways, with and without their missing values, and categories from the highest down.

    If it `is_two_way`, they are also scanned from the lowest up.
    """

    def __init__(self, rows: BinnedRows, *, is_two_way: bool = False) -> None:
        self.rows, self.cover = rows, cache(self._cover)
        ways = [1, -1] if is_two_way else [1]
        scans: list[tuple[int, list[int], list[float]]] = []
        for at, each in enumerate(rows.inputs):
            rising, lengths = list(range(1, each.size)), [1 + DIGIT_LENGTH * (digits - 1) for digits in each.digits]
            if not each.is_ordered:
                scans += [(at, [0, *rising], [1.0] * each.size)] * len(ways)
                continue
            for way in (way for way in (1, -1) if way != rows.direction(at)):
                order, ends = rising[::way], lengths[::way]
                scans.append((at, order, [*ends, 1.0]))
                scans += [(at, [0, *order], [1.0, *ends])] if rows.sizes[at, 0] else []
        inputs, shape = np.array([at for at, _, _ in scans], np.intp), (len(scans), rows.width)
        orders, self._lengths = np.zeros(shape, np.intp), np.full(shape, np.inf)
        for at, (_, order, ends) in enumerate(scans):
            orders[at, : len(order)], self._lengths[at, : len(ends)] = order, ends
        self._scans = Scans(inputs, orders, rows.is_ordered[inputs])
        self._runs = _Runs(np.isfinite(self._lengths))
        self._ways = np.resize(ways, len(self._scans.nominal_inputs))[:, None]

    def lengthen_sets(self, extra: Callable[[CoarseBinner, int], float]) -> None:
        """Adds to the length of each set of so many bins of categories."""
        for scan in np.flatnonzero(~self._scans.is_ordered):
            binner = self.rows.inputs[self._scans.inputs[scan]]
            self._lengths[scan, : binner.size] += [extra(binner, bins + 1) for bins in range(binner.size)]

    def length_of(self, split: BinSplit) -> float:
        scans, stop = np.flatnonzero(self._scans.inputs == split.input), len(split.bins) - 1
        own = (each for each in scans if sorted(self._scans.orders[each, : stop + 1]) == list(split.bins))
        return float(self._lengths[next(own, scans[0]), stop])

    def _cover(self, rule: Conjunction) -> Mask:
        if len(rule) == 1:
            return self.rows.passing(rule[0])
        return np.asarray(np.logical_and.reduce([self.cover((split,)) for split in rule]))

    def deciding(self, rules: Sequence[Conjunction]) -> Integers:
        passed = np.zeros(self.rows.count, np.min_scalar_type(len(rules)))
        undecided = np.ones(self.rows.count, np.bool_)
        for rule in rules:
            undecided &= ~self.cover(rule)
            passed += undecided.view(np.uint8)
        return passed.astype(np.intp)

    def conditions(self, rule: Conjunction) -> tuple[Condition, ...]:
        masks: dict[int, Mask] = {}
        for split in rule:
            masks[split.input] = masks.get(split.input, np.True_) & self.rows.mask(split)
        return tuple(self.rows.condition(at, mask) for at, mask in masks.items())

    def nearest(self, conditions: Sequence[Condition], table: Table) -> Conjunction:
        """For each condition, the splits that come nearest to it on the real rows, which the table has."""
        rows, found = self.rows, []
        places = {each.feature.name: at for at, each in enumerate(rows.inputs)}
        for condition in (each for each in conditions if each.feature in places):
            at = places[condition.feature]
            for clause in condition.clauses:
                passing = np.where(matches(clause.values, table.columns[condition.feature]), rows.real[0], 0)
                lead = 2 * np.bincount(rows.bins[at, : table.rows], passing, rows.width) - rows.sizes[at]
                scans = np.flatnonzero(self._scans.inputs == at)
                orders = self._scans.orders[scans] if rows.is_ordered[at] else np.argsort(-lead, kind="stable")[None]
                merit = np.where(np.isfinite(self._lengths[scans]), lead[orders].cumsum(axis=1), -np.inf)
                scan, stop = np.unravel_index(merit.argmax(), merit.shape)
                found.append(BinSplit(at, tuple(sorted(orders[scan, : stop + 1].tolist())), 1.0))
        return tuple(found)

    def real_rows(self, options: CandidateSplits, base: Conjunction, among: Mask) -> Floats:
        """How many real rows of those each split takes, in a rule that has the splits of `base`."""
        real = self.rows.real[:1]
        rows = np.flatnonzero((among & self.cover(base) if base else among)[: real.shape[1]])
        return np.asarray(options.sums(self.rows.histogram(rows, real))[0])

    def candidates(self, base: Conjunction, deciding: Integers, values: Floats) -> CandidateSplits:
        """For a rule that has the splits of `base`. `values` are those of the rules that `deciding` numbers."""
        covered = np.flatnonzero(self.cover(base)) if base else slice(None)
        sums = self.rows.grouped_histogram(covered, self.rows.soft, deciding, len(values))
        nominal = sums[:, self._scans.nominal_inputs]
        steps = newton_steps(*(each.sum(axis=2) for each in self.rows.loss.derivatives(nominal, values)))
        scans = self._scans.sorted_by(np.where(nominal[0].any(axis=2), steps * self._ways, -np.inf))
        runs = self._runs
        scanned = sums.transpose(1, 2, 0, 3)[scans.inputs[runs.scans], scans.orders[runs.scans, runs.stops]]
        kept = runs.by_scan[np.asarray(scanned[:, 0].any(axis=1))[runs.by_scan]]
        for before, stop in runs.steps:
            scanned[stop] += scanned[before]
        places = runs.scans[kept], runs.stops[kept]
        return CandidateSplits(scanned[kept].swapaxes(0, 1).copy(), self._lengths[places], scans, places)


@dataclass(frozen=True)
class FallingList:
    """`cost` is the loss, and the penalty of the splits."""

    rules: tuple[Conjunction, ...]
    cost: float


def from_each_on(values: Floats | Mask) -> Floats:
    """The sum of each column and all that follow it."""
    return np.asarray(values[..., ::-1].cumsum(axis=-1)[..., ::-1])


class FallingSearch:
    must_fall = True

    def __init__(self, rows: BinnedRows, constraints: Constraints, brevity: float) -> None:
        self._set_up(SplitFinder(rows), constraints, rows.penalty * brevity)

    def _set_up(self, splits: SplitFinder, constraints: Constraints, penalty: float) -> None:
        self.rows, self.splits, self.penalty = splits.rows, splits, penalty
        self.constraints, self.longest = constraints, constraints.max_conditions or _LONGEST
        self.offered: list[Conjunction] = []
        # Different starts and edits often lead to the same list.
        self._lengthened, self._totals = lru_cache(_REMEMBERED)(self._lengthen), lru_cache(_REMEMBERED)(self._sum_up)
        self._deciding = lru_cache(4)(self.splits.deciding)

    def run(self, progress: Progress, start: tuple[Conjunction, ...] = ()) -> FallingList:
        now = self.judged(start)
        assert now
        now = self._refitted(now)
        while not self.constraints.is_full(len(now.rules)):
            progress("Adding rules", len(now.rules), len(now.rules) + 1)
            if (longer := self._best(now, self._additions(now))) is now:
                break
            now = self._refitted(longer)
        return now

    def judged(self, rules: tuple[Conjunction, ...]) -> FallingList | None:
        """None unless the values fall, both the teacher's and the real rows' own."""
        (soft, real), loss = self._totals(rules), self.rows.loss
        if (np.diff(loss.value(soft)) >= 0).any() or (np.diff(loss.value(real)) > 0).any():
            return None
        return self.costed(rules)

    def costed(self, rules: tuple[Conjunction, ...]) -> FallingList | None:
        """None if a rule decides too few rows."""
        soft, real = self._totals(rules)
        if rules and real[0].min() < self.rows.fewest:
            return None
        return self._penalised(rules, float(self._losses(soft, self.rows.loss.value(soft)).sum()))

    def _penalised(self, rules: tuple[Conjunction, ...], loss: float) -> FallingList:
        return FallingList(rules, loss + self.penalty * sum(split.length for rule in rules for split in rule))

    def _losses(self, totals: Floats, values: Floats) -> Floats:
        return self.rows.loss.of_groups(totals, values)

    def _sum_up(self, rules: tuple[Conjunction, ...]) -> tuple[Floats, Floats]:
        return self.rows.by_group(self._deciding(rules), len(rules) + 1)

    def _best(self, now: FallingList, options: Iterable[FallingList | None]) -> FallingList:
        for each in options:
            now = each if each and each.cost < now.cost - self.penalty * _NOISE else now
        return now

    def _refitted(self, now: FallingList) -> FallingList:
        at = unchanged = 0
        while unchanged < len(now.rules):
            at %= len(now.rules)
            edited = self._best(now, self._edits(now, at))
            now, at, unchanged = edited, at + 1, unchanged + 1 if edited is now else 0
        return now

    def _edits(self, now: FallingList, at: int) -> Iterator[FallingList | None]:
        rule, others = now.rules[at], now.rules[:at] + now.rules[at + 1 :]
        yield self.judged(others)
        for base in (rule[:place] + rule[place + 1 :] for place in range(len(rule))):
            yield self.judged((*others[:at], base, *others[at:])) if base else None
            yield self._lengthened(others, base)[1]
        if len(rule) < self.longest:
            yield self._lengthened(others, rule)[1]

    def _additions(self, now: FallingList) -> Iterator[FallingList | None]:
        for rule, place in product(self.offered, range(len(now.rules) + 1)):
            yield self.judged((*now.rules[:place], rule, *now.rules[place:])) if 0 < len(rule) <= self.longest else None
        for seed in self._seeds(now):
            yield from self._grown_from(seed, now)

    def _seeds(self, now: FallingList) -> list[Conjunction]:
        """New rules start from nothing, and from each of the list's own splits."""
        return [(), *dict.fromkeys((split,) for each in now.rules for split in each)]

    def _grown_from(self, rule: Conjunction, now: FallingList) -> Iterator[FallingList]:
        """The list with a new rule, which takes one split after another while that lowers the cost."""
        cost = np.inf
        while len(rule) < self.longest:
            rule, found = self._lengthened(now.rules, rule)
            if not found or found.cost >= cost:
                return
            cost = found.cost
            yield found

    def _lengthen(self, others: tuple[Conjunction, ...], base: Conjunction) -> tuple[Conjunction, FallingList | None]:
        """The best rule that has one split more than `base`, and the list that it makes with the `others`."""
        for _, (rule, place, loss) in zip(range(_RETRIES), self._ranked(others, base), strict=False):
            if found := self._confirmed((*others[:place], rule, *others[place:]), loss):
                return rule, found
        return base, None

    def _confirmed(self, rules: tuple[Conjunction, ...], loss: float) -> FallingList | None:
        """A list that has this loss by the histogram, which knows only the soft statistics."""
        return self.judged(rules)

    def _ranked(self, others: tuple[Conjunction, ...], base: Conjunction) -> Iterator[tuple[Conjunction, int, float]]:
        """Rules of one split more than `base`, the best first, each with its best place among the `others` and loss."""
        totals, _ = self._totals(others)
        options = self.splits.candidates(base, self._deciding(others), self.rows.loss.value(totals))
        losses = self._placed(totals, options.totals)
        costs = (losses / self.penalty + options.lengths[:, None]).round(7)
        for at in np.argsort(best := costs.min(axis=1), kind="stable").tolist():
            if best[at] == np.inf:
                return
            place = int(costs[at].argmin())
            yield (*base, options.split(at)), place, float(losses[at, place])

    def _placed(self, totals: Floats, covered: Floats) -> Floats:
        """The loss of a list with these totals and one rule more, by new rule and place. Infinite if not allowed.

        `covered` is what each new rule covers of each old one. It takes that from the rules at its place and below.
        """
        loss, fewest = self.rows.loss, self.rows.fewest
        values, taken, left = loss.value(totals), from_each_on(covered), totals[:, None] - covered
        own_values, left_values, losses = loss.value(taken), loss.value(left), self._losses(totals, values)
        costs = losses.cumsum() - losses + self._losses(taken, own_values)
        costs += from_each_on(self._losses(left, left_values))
        is_allowed = taken[0] >= fewest
        if not self.must_fall:
            is_allowed &= from_each_on((left[0] < fewest) & (covered[0] > 0)) == 0
        else:
            is_allowed &= own_values > left_values
            is_spoiled = left[0] < fewest
            is_spoiled[:, :-1] |= left_values[:, :-1] <= left_values[:, 1:]
            above = np.append(np.inf, values[:-1])
            falls_above = np.append(True, np.logical_and.accumulate(values < above)[:-1])
            is_allowed &= (from_each_on(is_spoiled) == 0) & (own_values < above) & falls_above
        return np.where(is_allowed, costs, np.inf)
