"""A list under search: which rule decides each row, kept up to date as rules come and go."""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulec.core.arrays import Bits, Floats, Integers
from rulec.core.rules import Rule
from rulec.evaluate.covers import first_holding, pack, places, size_of, unpack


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
        self._covers: Bits = np.empty((0, loss.shape[1] // 64), np.uint64)
        self._left_at: dict[int, Bits] = {}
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
        wrong, wrong_then = self._wrong_among(candidate.cover & self.reaching(candidate), candidate.label)
        return float(size_of(wrong) - size_of(wrong_then))

    def _wrong_among(self, cover: Bits, label: int) -> tuple[Bits, Bits]:
        """As the list stands, and with this answer."""
        if self._wrong is None:
            self._wrong = pack(self.cost)
        return cover & self._wrong, cover & self._wrong_if[label]

    def gains_in_place(self, candidate: Candidate) -> Callable[[Integers], NDArray[Any]]:
        """As `gains`, but 0 for a row that a rule above takes."""
        if not self._is_counted:
            is_reached = unpack(self.reaching(candidate))
            return lambda rows: np.where(is_reached.take(rows), self.gains(candidate, rows), 0)
        wrong, wrong_then = map(unpack, self._wrong_among(self.reaching(candidate), candidate.label))
        return np.subtract(wrong.view(np.int8), wrong_then.view(np.int8)).take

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
        position = bisect_left(self._keys, candidate.key)
        if position not in self._left_at:
            known = max((each for each in self._left_at if each < position), default=0)
            left = ~np.bitwise_or.reduce(self._covers[known:position])
            self._left_at[position] = left & self._left_at[known] if known else left
        return self._left_at[position]

    def add(self, candidate: Candidate) -> None:
        position, end = bisect_left(self._keys, candidate.key), len(self.chosen)
        self._answer(places(candidate.cover & self.reaching(candidate)), candidate.label)
        if end == len(self._covers):
            self._covers = np.resize(self._covers, (2 * end + 8, self._covers.shape[1]))
        self._covers[position + 1 : end + 1] = self._covers[position:end]
        self._covers[position] = candidate.cover
        self.chosen.insert(position, candidate)
        self._keys.insert(position, candidate.key)
        self._changed(position)

    def remove(self, candidate: Candidate) -> None:
        position, freed = bisect_left(self._keys, candidate.key), candidate.cover & self.reaching(candidate)
        del self.chosen[position], self._keys[position]
        below = self._covers[position : len(self.chosen)]
        below[:] = self._covers[position + 1 : len(self.chosen) + 1]
        rows = places(freed)
        heirs = np.array([*(each.label for each in self.chosen[position:]), self.default])
        self._answer(rows, heirs.take(first_holding(below, rows)))
        self._changed(position)

    def _answer(self, rows: Integers, labels: Integers | int) -> None:
        self._answers[rows], self.cost[rows] = labels, self.loss[labels, rows]

    def _changed(self, position: int) -> None:
        self._left_at = {at: rows for at, rows in self._left_at.items() if at <= position}
        self._answered_otherwise.clear()
        self._wrong = None
