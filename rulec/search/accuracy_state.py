"""A list under search: which rule decides each row, kept up to date as rules come and go."""

from bisect import bisect_left, bisect_right
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulec.core.arrays import Bits, Floats, Integers
from rulec.core.rules import Rule
from rulec.evaluate.covers import first_holding, pack, places, size_of

SLACK = 1e-9  # Less than this gain is rounding.


class SortKey(NamedTuple):
    """Rules stand in rising order of this: the best estimate first, then the shortest, then the oldest."""

    pessimistic_error: float
    conditions: int
    serial: int


@dataclass(frozen=True, eq=False)
class Candidate:
    """A rule with the rows that it matches. `right` and `support` weigh the real ones."""

    rule: Rule
    label: int
    cover: Bits
    key: SortKey
    size: float
    right: float
    support: float


class ListState:
    """`chosen` is in deciding order. Rows are numbered as the bits of a cover are, and `cost` has each one's loss.

    Where every loss is 0 or 1, it is held in a byte, and sums of it are counts of bits.
    """

    def __init__(self, loss: Floats, default: int) -> None:
        self._is_counted = bool(((loss == 0) | (loss == 1)).all())
        self.loss: NDArray[Any] = loss.astype(np.int8) if self._is_counted else loss
        self.default = default
        self.chosen: list[Candidate] = []
        self.cost = self.loss[default].copy()
        self._answers = np.full(loss.shape[1], default, np.min_scalar_type(len(loss)))
        self._keys: list[SortKey] = []
        self._labels = [default]  # Of the rules, and then of the default.
        self._covers: Bits = np.empty((0, loss.shape[1] // 64), np.uint64)
        # Rising positions, and the rows that reach each.
        self._known, self._left = [0], [~np.zeros(loss.shape[1] // 64, np.uint64)]
        self._answered_otherwise: dict[int, Bits] = {}
        self._wrong_if = [pack(each) for each in self.loss] if self._is_counted else []
        self._wrong: Bits | None = None

    @property
    def unlocked(self) -> list[Candidate]:
        return [each for each in self.chosen if not each.rule.locked]

    def mended(self, candidate: Candidate) -> float:
        """What adding it would save."""
        if not self._is_counted:
            return float(self.gains(candidate, places(candidate.cover & self.at_stake(candidate))).sum())
        if self._wrong is None:
            self._wrong = pack(self.cost)
        taken = candidate.cover & self.reaching(candidate)
        return float(size_of(taken & self._wrong) - size_of(taken & self._wrong_if[candidate.label]))

    def gains(self, candidate: Candidate, rows: Integers) -> Floats:
        """What each of these rows would save by the rule's answer."""
        return np.asarray(self.cost.take(rows) - self.loss[candidate.label].take(rows), np.float64)

    def at_stake(self, candidate: Candidate) -> Bits:
        """The rows whose answer would change if the rule matched them."""
        if candidate.label not in self._answered_otherwise:
            self._answered_otherwise[candidate.label] = pack(self._answers != candidate.label)
        return self._answered_otherwise[candidate.label] & self.reaching(candidate)

    def reaching(self, candidate: Candidate) -> Bits:
        """The rows that no rule above its place takes."""
        return self._left_at(bisect_left(self._keys, candidate.key))

    @property
    def undecided(self) -> Bits:
        return self._left_at(len(self.chosen))

    def _left_at(self, position: int) -> Bits:
        at = bisect_right(self._known, position)
        known, left = self._known[at - 1], self._left[at - 1]
        if known < position:
            left = left & ~np.bitwise_or.reduce(self._covers[known:position])
            self._known.insert(at, position)
            self._left.insert(at, left)
        return left

    def add(self, candidate: Candidate) -> None:
        position, end = bisect_left(self._keys, candidate.key), len(self.chosen)
        self._answer(places(candidate.cover & self.reaching(candidate)), candidate.label)
        if end == len(self._covers):
            self._covers = np.resize(self._covers, (2 * end + 8, self._covers.shape[1]))
        self._covers[position + 1 : end + 1] = self._covers[position:end]
        self._covers[position] = candidate.cover
        self.chosen.insert(position, candidate)
        self._keys.insert(position, candidate.key)
        self._labels.insert(position, candidate.label)
        self._changed(position)

    def remove(self, candidate: Candidate) -> None:
        position = bisect_left(self._keys, candidate.key)
        self._answer(*self._heirs(candidate))
        del self.chosen[position], self._keys[position], self._labels[position]
        self._covers[position : len(self.chosen)] = self._covers[position + 1 : len(self.chosen) + 1]
        self._changed(position)

    def exchange(self, old: list[Candidate], new: list[Candidate]) -> None:
        for each in old:
            self.remove(each)
        for each in new:
            self.add(each)

    def saved_by(self, candidate: Candidate) -> float:
        """What removing it would cost."""
        rows, labels = self._heirs(candidate)
        return float((self.loss[labels, rows] - self.cost.take(rows)).sum())

    def length_with(self, candidate: Candidate) -> int:
        position = bisect_left(self._keys, candidate.key)
        return len(self.chosen) if candidate in self.chosen[position : position + 1] else len(self.chosen) + 1

    def _heirs(self, candidate: Candidate) -> tuple[Integers, Integers]:
        """The rows that a rule of the list decides, and the answers that they would get without it."""
        below, rows = bisect_left(self._keys, candidate.key) + 1, places(candidate.cover & self.reaching(candidate))
        return rows, np.take(self._labels[below:], first_holding(self._covers[below : len(self.chosen)], rows))

    def _answer(self, rows: Integers, labels: Integers | int) -> None:
        self._answers[rows], self.cost[rows] = labels, self.loss[labels, rows]

    def _changed(self, position: int) -> None:
        at = bisect_right(self._known, position)
        del self._known[at:], self._left[at:]
        self._answered_otherwise.clear()
        self._wrong = None
