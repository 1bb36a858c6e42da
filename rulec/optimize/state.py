"""A list under search: which rule decides each row, kept up to date as rules come and go."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rulec.core.arrays import Bits, Floats, Integers
from rulec.core.rules import Rule
from rulec.evaluate.covers import pack, places


@dataclass(frozen=True, eq=False)
class Candidate:
    """A rule with the rows that it matches. The higher its rank, the earlier it stands."""

    rule: Rule
    label: int
    cover: Bits
    rank: float
    size: float
    breadth: float  # Half of what its rows of its own class outweigh the others by.

    @cached_property
    def rows(self) -> Integers:
        return places(self.cover)


class Standing:
    """Each chosen rule has a slot, and each row a bit for every slot whose rule matches it. Slot 0 is the default.

    Rows are numbered as the bits of a cover are.
    """

    def __init__(self, loss: Floats, default: int) -> None:
        self.loss, self.default = loss, default
        self.slots: dict[Candidate, int] = {}
        self.rank = np.full(loss.shape[1], -np.inf)
        self.cost = loss[default].copy()
        self._answers = np.full(loss.shape[1], default, np.min_scalar_type(len(loss)))
        self._matching = np.ones((loss.shape[1], 1), np.uint8)
        self._ranks, self._labels = np.full(8, -np.inf), np.full(8, default)
        self._free = list(range(7, 0, -1))
        self._answered_otherwise: dict[int, Bits] = {}

    @property
    def size(self) -> float:
        return sum(each.size for each in self.slots)

    @property
    def chosen(self) -> list[Candidate]:
        return sorted(self.slots, key=lambda each: -each.rank)

    @property
    def unlocked(self) -> list[Candidate]:
        return [each for each in self.chosen if not each.rule.locked]

    def mended(self, candidate: Candidate) -> float:
        """What adding it would save."""
        rows = self._won(places(candidate.cover & self._other_than(candidate.label)), candidate)
        return float(self.cost.take(rows).sum() - self.loss[candidate.label].take(rows).sum())

    def at_stake(self, candidate: Candidate) -> Bits:
        """The rows whose answer would change if the rule matched them."""
        return self._other_than(candidate.label) & pack(self.rank < candidate.rank)

    def _other_than(self, label: int) -> Bits:
        if label not in self._answered_otherwise:
            self._answered_otherwise[label] = pack(self._answers != label)
        return self._answered_otherwise[label]

    def _won(self, rows: Integers, candidate: Candidate) -> Integers:
        return rows.compress(self.rank.take(rows) < candidate.rank)

    def add(self, candidate: Candidate) -> None:
        if not self._free:
            count = len(self._ranks)
            self._free = list(range(2 * count - 1, count - 1, -1))
            self._ranks, self._labels = np.tile(self._ranks, 2), np.tile(self._labels, 2)
            self._matching = np.hstack([self._matching, np.zeros_like(self._matching)])
        slot = self.slots[candidate] = self._free.pop()
        self._ranks[slot], self._labels[slot] = candidate.rank, candidate.label
        self._matching[candidate.rows, slot >> 3] |= 1 << (slot & 7)
        rows = self._won(candidate.rows, candidate)
        self._answers[rows] = candidate.label
        self._answered_otherwise.clear()
        self.rank[rows], self.cost[rows] = candidate.rank, self.loss[candidate.label].take(rows)

    def remove(self, candidate: Candidate) -> None:
        slot = self.slots.pop(candidate)
        self._free.append(slot)
        self._matching[candidate.rows, slot >> 3] &= 255 - (1 << (slot & 7))
        rows = candidate.rows[self.rank.take(candidate.rows) == candidate.rank]
        if len(rows):
            order = np.argsort(np.argsort(self._ranks, kind="stable")).astype(np.min_scalar_type(len(self._ranks)))
            bits = np.unpackbits(self._matching.take(rows, axis=0), axis=1, bitorder="little")
            slots = (bits * order).argmax(axis=1)
            self.rank[rows], self.cost[rows] = self._ranks[slots], self.loss[self._labels[slots], rows]
            self._answers[rows] = self._labels[slots]
            self._answered_otherwise.clear()
