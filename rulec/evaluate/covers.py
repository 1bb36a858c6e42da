"""The rows that conditions hold on, as bitsets."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import compress, islice
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from rulec.core.arrays import Bits, Floats, Integers, Mask
from rulec.core.rules import Condition, RuleList
from rulec.core.threads import in_parallel
from rulec.core.values import Category
from rulec.data.samples import by_stratum
from rulec.data.table import CategoryColumn, Column, Dataset
from rulec.evaluate.match import matches

_CACHE_BYTES = 1 << 27
# In a long cover with at most so many bits to a word, it pays to pass over the empty bytes.
_SKIPS_FROM_WORDS, _SPARSE = 1000, 2
_FEW_LEVELS = 32
_Item = TypeVar("_Item", bound=np.generic)


class Covers:
    """Rows are laid out by the target's strata, each starting on a new word, so that a word counts for one stratum."""

    def __init__(self, data: Dataset) -> None:
        self.data, target = data, data.schema.target
        sizes = np.bincount(target.strata_of(data.labels), minlength=target.strata)
        words = np.maximum(1, -(-sizes // 64))
        self._stratum_starts = np.cumsum(words) - words
        self._stratum_words = list(map(slice, self._stratum_starts.tolist(), np.cumsum(words).tolist()))
        # The row behind each bit; -1 for padding.
        self._rows = np.full(64 * words.sum(), -1, np.int32)
        shift = np.repeat(64 * self._stratum_starts - (np.cumsum(sizes) - sizes), sizes)
        self._rows[np.arange(data.rows) + shift] = by_stratum(data)
        self.everything = pack(self._rows >= 0)
        amounts = target.amounts(data.labels, data.weights)
        self._amounts = [None if each is None else each[self._rows].reshape(-1, 64) for each in amounts]
        self._columns: dict[str, Column] = {}
        self._by_level: dict[str, Bits] = {}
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
        column = self.data.table.columns[condition.feature]
        if isinstance(column, CategoryColumn) and len(column.levels) <= _FEW_LEVELS:
            accepted = matches(condition.values, CategoryColumn(np.arange(-1, len(column.levels)), column.levels))
            cover: Bits = np.bitwise_or.reduce(self._of_levels(condition.feature)[accepted])
            return cover
        return pack(matches(condition.values, self.column(condition.feature))) & self.everything

    def _of_levels(self, name: str) -> Bits:
        """The cover of missing, and then of each category."""
        if name not in self._by_level:
            column = self.column(name)
            assert isinstance(column, CategoryColumn)
            codes = column.codes.astype(np.int8)
            self._by_level[name] = np.stack([pack(codes == each) for each in range(-1, len(column.levels))])
            self._by_level[name] &= self.everything
        return self._by_level[name]

    def present_levels(self, name: str, cover: Bits) -> tuple[Category, ...]:
        """The categories that the covered rows have."""
        column = self.column(name)
        assert isinstance(column, CategoryColumn)
        if len(column.levels) > _FEW_LEVELS:
            return column.take(places(cover)).present_levels()
        return tuple(compress(column.levels, np.bitwise_or.reduce(self._of_levels(name)[1:] & cover, axis=1)))

    def prepare(self, conditions: Iterable[Condition]) -> None:
        """Works out as many of their covers as the cache holds, a column to a thread."""
        by_column = defaultdict(list)
        for condition in islice(dict.fromkeys(conditions), self.of_condition.cache_info().maxsize):
            by_column[condition.feature].append(condition)
        in_parallel(lambda alike: list(map(self.of_condition, alike)), by_column.values(), self.data.rows)

    def of(self, conditions: tuple[Condition, ...]) -> Bits:
        cover = self.everything.copy()
        for condition in conditions:
            cover &= self.of_condition(condition)
        return cover

    def stack(self, conditions: Iterable[Condition]) -> Bits:
        return np.array([self.of_condition(each) for each in conditions])

    def sizes(self, cover: Bits, stratum: int) -> tuple[int, int]:
        """The covered rows of this stratum, and of all."""
        per_word = np.bitwise_count(cover)
        own = per_word[self._stratum_words[stratum]]
        return int(np.add.reduce(own, dtype=np.uint32)), int(np.add.reduce(per_word, dtype=np.uint32))

    def statistics(self, covers: Bits) -> Floats:
        """The sufficient statistics of one cover, or a column of them for each in a stack."""
        return np.concatenate([self._by_stratum(covers, each) for each in self._amounts], axis=-1).T

    def _by_stratum(self, covers: Bits, amounts: Floats | None) -> Floats:
        if amounts is None:
            per_word = np.bitwise_count(covers)
            return np.add.reduceat(per_word, self._stratum_starts, axis=-1, dtype=np.uint32).astype(np.float64)
        used = covers.nonzero()  # Most words of a narrow rule are empty.
        weighted = np.zeros(covers.shape)
        weighted[used] = np.einsum("wb,wb->w", unpack(covers[used]).reshape(-1, 64), amounts[used[-1]])
        return np.add.reduceat(weighted, self._stratum_starts, axis=-1)

    def rule_statistics(self, rules: RuleList) -> Iterator[tuple[Floats, Floats]]:
        self.prepare(rules.conditions)
        undecided = self.everything
        for rule in rules.with_default:
            cover = self.of(rule.conditions) if rule.conditions else undecided
            yield self.statistics(cover), self.statistics(cover & undecided)
            undecided = undecided & ~cover

    def rows(self, cover: Bits) -> Integers:
        return self._rows[places(cover)]


def each_left_out(stack: Bits, within: Bits) -> Bits:
    """For each cover, the rows `within` that all the others have."""
    others = np.empty_like(stack)
    others[0] = within
    for index in range(1, len(stack)):
        np.bitwise_and(others[index - 1], stack[index - 1], out=others[index])
    after = stack[-1].copy()
    for index in range(len(stack) - 2, -1, -1):
        others[index] &= after
        after &= stack[index]
    return others


def first_holding(stack: Bits, rows: Integers) -> Integers:
    """For the bit at each of these places, the first cover that has it, or else the number of covers."""
    holds = np.ones((len(stack) + 1, len(rows)), np.bool_)
    holds[:-1] = stack.view(np.uint8).take(rows >> 3, axis=1) & (128 >> (rows & 7)).astype(np.uint8)
    return np.asarray(holds.argmax(axis=0))


def size_of(cover: Bits) -> int:
    return int(np.add.reduce(np.bitwise_count(cover), dtype=np.uint32))


def places(cover: Bits) -> Integers:
    """The positions of the bits that are set."""
    if len(cover) < _SKIPS_FROM_WORDS or size_of(cover) > _SPARSE * len(cover):
        return unpack(cover).nonzero()[0]
    used = (cover.view(np.uint8) != 0).nonzero()[0]
    found = np.unpackbits(cover.view(np.uint8).take(used)).view(np.bool_).nonzero()[0]
    return np.asarray(used.take(found >> 3) << 3 | found & 7)


def pack(mask: Mask) -> Bits:
    return np.packbits(mask).view(np.uint64)


def unpack(bits: Bits) -> Mask:
    return np.unpackbits(bits.view(np.uint8), axis=-1).view(np.bool_)
