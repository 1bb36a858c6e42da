"""A bottom-k sketch of a table's rows (Cohen and Kaplan, 2007), and how much of another table is made of those rows."""

import base64
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rulec.core.arrays import Bits, Floats, Integers

LEAST_SHARE = 0.05  # A sketch cannot tell less from none.
_KEPT_ROWS = 200
_MARKS = 1 << 24  # Each is three bytes, or four characters.
_WIDEST_STEP = (1 << 64) // _MARKS
_TEXT = re.compile(r"([1-9a-f][0-9a-f]{0,10})\.((?:[A-Za-z0-9+/]{4}){1,400})((?:\.[1-9][0-9]{0,8})*)")
_SHUFFLES = 2000
_MOST_OTHER_ROWS = 2000  # Different ones, to bound the work of shuffling.
_AMPLE_SINGLES = 30


@dataclass(frozen=True)
class Sketch:
    """A row's mark is its hash divided by `step`. The rows with the lowest hashes are a random sample that any other
    table can draw alike. `counts` says how often the table has each of the sorted `marks`."""

    step: int
    marks: Bits
    counts: Integers

    @classmethod
    def of(cls, hashes: Bits) -> "Sketch":
        """`hashes` are sorted, here and below."""
        distinct = hashes[np.flatnonzero(hashes[1:] != hashes[:-1])[:_KEPT_ROWS] + 1]
        return cls.at(max(int(distinct[-1]) // _MARKS, 1) if len(distinct) == _KEPT_ROWS else _WIDEST_STEP, hashes)

    @classmethod
    def at(cls, step: int, hashes: Bits) -> "Sketch":
        return cls(step, *np.unique(_below(step, hashes) // np.uint64(step), return_counts=True))

    def __str__(self) -> str:
        """The step, the marks with the commonest first, and the counts that are above 1."""
        order = np.argsort(-self.counts, kind="stable")
        packed = base64.b64encode(b"".join(mark.to_bytes(3) for mark in self.marks[order].tolist())).decode()
        return ".".join([f"{self.step:x}", packed, *(str(count) for count in self.counts[order] if count > 1)])

    @classmethod
    def read(cls, text: str) -> "Sketch | None":
        """None if there is none, or it was damaged."""
        if not (found := _TEXT.fullmatch(text)) or (step := int(found[1], 16)) > _WIDEST_STEP:
            return None
        packed, repeats = base64.b64decode(found[2]), list(map(int, found[3].split(".")[1:]))
        listed = [int.from_bytes(packed[at : at + 3]) for at in range(0, len(packed), 3)]
        marks, first = np.unique(np.array(listed, np.uint64), return_index=True)
        return cls(step, marks, np.array(repeats + [1] * len(listed))[first])

    def share_of(self, hashes: Bits) -> float:
        """How much of another table came from this one. Rows that are equal only by chance do not count."""
        other = Sketch.at(self.step, hashes)
        is_known = np.isin(other.marks, self.marks)
        others = other.counts[~is_known]
        ours, theirs = np.zeros((2, len(self.marks) + len(others)), np.int64)
        ours[: len(self.marks)], theirs[len(self.marks) :] = self.counts, others
        theirs[np.searchsorted(self.marks, other.marks[is_known])] = other.counts[is_known]
        at_most = float(np.minimum(ours, theirs).sum() / max(theirs.sum(), 1))
        kept = slice(len(self.marks) + _MOST_OTHER_ROWS)
        if at_most < LEAST_SHARE or not _are_closer_than_chance(ours[kept], theirs[kept]):
            return 0.0
        return max(min(at_most, _estimated_share(ours, theirs)), 0.0)


def _below(step: int, hashes: Bits) -> Bits:
    return hashes[: np.searchsorted(hashes, np.uint64(step * _MARKS - 1), side="right")]


def _chi_square(theirs: Integers, pooled: Integers) -> Floats:
    """Pearson's, between two tables' counts of each row."""
    part = theirs.sum(axis=-1, keepdims=True) / pooled.sum()
    return np.asarray(((theirs - part * pooled) ** 2 / (pooled * part * (1 - part))).sum(axis=-1))


def _are_closer_than_chance(ours: Integers, theirs: Integers) -> bool:
    """A permutation test: two separate samples of one population are no more alike than a shuffle of both."""
    pooled = ours + theirs
    if pooled.sum() >= 1e9:  # The most that numpy shuffles.
        return False
    shuffled = np.random.default_rng(0).multivariate_hypergeometric(pooled, int(theirs.sum()), _SHUFFLES)
    as_close = np.mean(_chi_square(shuffled, pooled) <= _chi_square(theirs, pooled) + 1e-9)
    # Where no row repeats, chance is a poor explanation to begin with.
    return bool(as_close < (0.02 if ours.max() == 1 and ours.sum() > _KEPT_ROWS / 2 else 0.001))


def _estimated_share(ours: Integers, theirs: Integers) -> float:
    singles, size, other_size = np.sum(ours == 1), ours.sum(), theirs.sum()
    if singles >= min(_AMPLE_SINGLES, np.count_nonzero(ours) / 2):
        # A new row is unlike all of ours about as often as one of ours stands alone (Good and Turing).
        return float(1 - theirs[ours == 0].sum() / other_size / (singles / size))
    # Each shared row takes its part of both tables' noise out of the difference between their counts.
    noise = _chi_square(theirs, ours + theirs) / (len(ours) - 1)
    return float((1 - noise) * (size + other_size) / 2 / other_size)


def share_among(sketches: Sequence[Sketch], hashes: Bits) -> float:
    """How much of a table came from any of these, which may share rows themselves."""
    shares = [(each, share) for each in sketches if (share := each.share_of(hashes))]
    if not shares:
        return 0.0
    drawn = _below(min(each.step for each, _ in shares), hashes)
    in_any = np.any([np.isin(drawn // np.uint64(each.step), each.marks) for each, _ in shares], axis=0).mean()
    return max(*(share for _, share in shares), min(float(in_any), sum(share for _, share in shares)))
