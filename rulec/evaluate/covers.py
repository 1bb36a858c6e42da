"""The rows that conditions hold on, as bitsets."""

from collections.abc import Iterator
from functools import lru_cache
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from rulec.core.arrays import Bits, Floats, Integers, Mask
from rulec.core.rules import Condition, RuleList
from rulec.data.table import Column, Dataset
from rulec.evaluate.match import matches

_CACHE_BYTES = 1 << 27
_Item = TypeVar("_Item", bound=np.generic)


class Covers:
    """Rows are laid out class by class, each class starting on a new word, so that a word counts for one class."""

    def __init__(self, data: Dataset) -> None:
        self.data = data
        sizes = np.bincount(data.labels, minlength=len(data.schema.classes))
        words = np.maximum(1, -(-sizes // 64))
        self._class_starts = np.cumsum(words) - words
        # The row behind each bit; -1 for padding.
        self._rows = np.full(64 * words.sum(), -1, np.int32)
        shift = np.repeat(64 * self._class_starts - (np.cumsum(sizes) - sizes), sizes)
        self._rows[np.arange(data.rows) + shift] = np.argsort(data.labels, kind="stable")
        self.everything = pack(self._rows >= 0)
        self._weights = None if data.weights is None else data.weights[self._rows].reshape(-1, 64)
        self._columns: dict[str, Column] = {}
        self.of_condition = lru_cache(_CACHE_BYTES // self.everything.nbytes + 1)(self._of_condition)

    def laid_out(self, by_row: NDArray[_Item]) -> NDArray[_Item]:
        """With an item for each bit along the last axis, and 0 for padding."""
        by_bit = by_row.take(self._rows, axis=-1)
        by_bit[..., self._rows < 0] = 0
        return by_bit

    def column(self, name: str) -> Column:
        """With a value for each bit."""
        if name not in self._columns:
            self._columns[name] = self.data.table.columns[name].take(self._rows)
        return self._columns[name]

    def _of_condition(self, condition: Condition) -> Bits:
        return pack(matches(condition.values, self.column(condition.feature))) & self.everything

    def of(self, conditions: tuple[Condition, ...]) -> Bits:
        cover = self.everything.copy()
        for condition in conditions:
            cover &= self.of_condition(condition)
        return cover

    def class_counts(self, covers: Bits) -> Floats:
        """Weighted counts of one cover, or of each in a stack."""
        if self._weights is None:
            per_word = np.bitwise_count(covers)
            return np.add.reduceat(per_word, self._class_starts, axis=-1, dtype=np.uint32).astype(np.float64)
        used = covers.nonzero()  # Most words of a narrow rule are empty.
        weighted = np.zeros(covers.shape)
        weighted[used] = np.einsum("wb,wb->w", _unpack(covers[used]).reshape(-1, 64), self._weights[used[-1]])
        return np.add.reduceat(weighted, self._class_starts, axis=-1)

    def rule_counts(self, rules: RuleList) -> Iterator[tuple[Floats, Floats]]:
        undecided = self.everything
        for rule in rules.with_default:
            cover = self.of(rule.conditions) if rule.conditions else undecided
            yield self.class_counts(cover), self.class_counts(cover & undecided)
            undecided = undecided & ~cover

    def rows(self, cover: Bits) -> Integers:
        return self._rows[places(cover)]


def places(cover: Bits) -> Integers:
    """The positions of the bits that are set."""
    return _unpack(cover).nonzero()[0]


def pack(mask: Mask) -> Bits:
    return np.packbits(mask).view(np.uint64)


def _unpack(bits: Bits) -> Mask:
    return np.unpackbits(bits.view(np.uint8), axis=-1).view(np.bool_)
