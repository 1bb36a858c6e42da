"""A list under search: which rule decides each row, kept up to date as rules come and go."""

from bisect import bisect_left
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rulec.core.arrays import Bits, Floats
from rulec.core.rules import Rule
from rulec.evaluate.covers import pack, places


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
    """`chosen` is in deciding order. Rows are numbered as the bits of a cover are, and `cost` has each one's loss."""

    def __init__(self, loss: Floats, default: int) -> None:
        self.loss, self.default = loss, default
        self.chosen: list[Candidate] = []
        self.cost = loss[default].copy()
        self._answers = np.full(loss.shape[1], default, np.min_scalar_type(len(loss)))
        self._keys: list[SortKey] = []
        self._covers: Bits = np.empty((0, loss.shape[1] // 64), np.uint64)
        self._left_at: dict[int, Bits] = {}
        self._answered_otherwise: dict[int, Bits] = {}

    @property
    def unlocked(self) -> list[Candidate]:
        return [each for each in self.chosen if not each.rule.locked]

    def mended(self, candidate: Candidate) -> float:
        """What adding it would save."""
        rows = places(candidate.cover & self.at_stake(candidate))
        return float(self.cost.take(rows).sum() - self.loss[candidate.label].take(rows).sum())

    def at_stake(self, candidate: Candidate) -> Bits:
        """The rows whose answer would change if the rule matched them."""
        if candidate.label not in self._answered_otherwise:
            self._answered_otherwise[candidate.label] = pack(self._answers != candidate.label)
        return self._answered_otherwise[candidate.label] & self.reaching(candidate)

    def reaching(self, candidate: Candidate) -> Bits:
        """The rows that no rule above its place takes."""
        position = bisect_left(self._keys, candidate.key)
        if position not in self._left_at:
            self._left_at[position] = ~np.bitwise_or.reduce(self._covers[:position])
        return self._left_at[position]

    def add(self, candidate: Candidate) -> None:
        position, rows = bisect_left(self._keys, candidate.key), places(candidate.cover & self.at_stake(candidate))
        self._answers[rows], self.cost[rows] = candidate.label, self.loss[candidate.label].take(rows)
        self.chosen.insert(position, candidate)
        self._keys.insert(position, candidate.key)
        self._changed(np.vstack([self._covers[:position], candidate.cover, self._covers[position:]]), position)

    def remove(self, candidate: Candidate) -> None:
        position, freed = bisect_left(self._keys, candidate.key), candidate.cover & self.reaching(candidate)
        del self.chosen[position], self._keys[position]
        self._changed(np.delete(self._covers, position, axis=0), position)
        for later in np.flatnonzero((self._covers[position:] & freed).any(axis=1)).tolist():
            heir = self.chosen[position + later]
            self._answer(freed & heir.cover, heir.label)
            freed &= ~heir.cover
        self._answer(freed, self.default)

    def _answer(self, cover: Bits, label: int) -> None:
        if cover.any():
            rows = places(cover)
            self._answers[rows], self.cost[rows] = label, self.loss[label].take(rows)

    def _changed(self, covers: Bits, position: int) -> None:
        self._covers = covers
        self._left_at = {at: rows for at, rows in self._left_at.items() if at <= position}
        self._answered_otherwise.clear()
