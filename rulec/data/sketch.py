"""A count sketch of a table's rows (Charikar, Chen and Farach-Colton, 2002), of which only the signs are kept.

Each different row votes for or against in one bucket, as its hash decides, and the sketch has each bucket's majority.
A row of the table sides with its majority a little more often than a stranger does. That says next to nothing of one
row, and adds up over many.
"""

import re
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rulec.core.arrays import Bits, Integers, Mask
from rulec.core.fingerprint import TablePrint
from rulec.core.threads import in_blocks

# With so many rows to a bit, one of them sides with it 64 times in 100, and a stranger 50 times.
_ROWS_PER_BIT = 8
_MOST_BYTES = 256
_MOST_REPEATS = 0.9
_TEXT = re.compile(r"s([1-9][0-9]{0,3})\.([0-8]?[0-9])\.((?:[0-9a-f]{2}){1,1000})")


class Share(NamedTuple):
    estimate: float
    standard_error: float


@dataclass(frozen=True)
class Sketch:
    """`lead` is how much more often the table's own rows side with their majority than against it.

    `repeats` is the share of its rows that have a twin. A new row equals an old one about as often (Good and Turing).
    """

    salt: int
    majorities: Mask
    lead: float
    repeats: float

    @classmethod
    def of(cls, hashes: Bits, values: str) -> "Sketch | None":
        """None for too few different rows. `values` is the table's own hash. It salts the votes, or else two tables
        that differ in one row would show that row's bucket."""
        distinct, copies = np.unique(hashes, return_counts=True)
        size = min(len(distinct) // (8 * _ROWS_PER_BIT), _MOST_BYTES)
        repeats = round(1 - np.count_nonzero(copies == 1) / max(len(hashes), 1), 2)
        if not size or repeats >= _MOST_REPEATS:
            return None
        salt, buckets = int(values, 16), 8 * size
        blocks = in_blocks(lambda rows: np.bincount(*_votes(distinct[rows], salt, buckets), buckets), len(distinct))
        sums = np.sum(blocks, axis=0)
        return cls(salt, sums > 0, float(np.abs(sums).sum()) / len(distinct), repeats)

    def __str__(self) -> str:
        packed = np.packbits(self.majorities).tobytes().hex()
        return f"s{max(round(10_000 * self.lead), 1)}.{round(100 * self.repeats)}.{packed}"

    @classmethod
    def read(cls, table: TablePrint) -> "Sketch | None":
        """None if there is none, or it is damaged."""
        found = _TEXT.fullmatch(table.sketch)
        if not (found and re.fullmatch("[0-9a-f]{16}", table.values)):
            return None
        majorities = np.unpackbits(np.frombuffer(bytes.fromhex(found[3]), np.uint8)) > 0
        return cls(int(table.values, 16), majorities, int(found[1]) / 10_000, int(found[2]) / 100)

    def share_of(self, hashes: Bits) -> Share:
        """How much of another table came from this one. Rows that are equal only by chance do not count."""
        distinct, copies = np.unique(hashes, return_counts=True)
        buckets, votes = _votes(distinct, self.salt, len(self.majorities))
        weights = copies / len(hashes) / self.lead
        equal = float(weights @ np.where(self.majorities[buckets], votes, -votes))
        return Share((equal - self.repeats) / (1 - self.repeats), float(np.linalg.norm(weights)) / (1 - self.repeats))


def _votes(hashes: Bits, salt: int, buckets: int) -> tuple[Integers, Integers]:
    """Each row's bucket, and its vote of 1 or -1. The mixing is that of SplitMix64."""
    mixed = hashes ^ np.uint64(salt)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        mixed = (mixed ^ mixed >> np.uint64(shift)) * np.uint64(factor)
    halves = (mixed >> np.uint64(32)).astype(np.int64)
    return (halves >> 1) % buckets, (halves & 1) * 2 - 1


def without_telling_sketches(prints: str) -> str:
    """Format 2 sketched a table by the hashes of single rows, from which those rows can be read back."""
    tables = map(TablePrint.read, prints.split())
    return " ".join(str(each if Sketch.read(each) else each._replace(sketch="")) for each in tables)
