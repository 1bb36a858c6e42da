"""What the rows behind a rule set looked like, for new rows to be held against. Each row counts once."""

from dataclasses import dataclass
from typing import NamedTuple

from rulec.core.schema import Label, Value


@dataclass(frozen=True)
class Spread:
    """One input's rows: in bands, by category, or only as present and missing.

    `bands` has the rows up to each of the `cuts`, and then those above the last. The cuts of dates are day numbers.
    `rare` rows have a category that no other row has, or that the input does not declare. They foretell how many new
    rows will have an unseen one (Good and Turing). `derivation` is how a derived input was worked out.
    """

    name: str
    derivation: str = ""
    cuts: tuple[float, ...] = ()
    bands: tuple[int, ...] = ()
    are_dates: bool = False
    categories: tuple[tuple[Value, int], ...] = ()
    other: int = 0
    rare: int = 0
    missing: int = 0

    @property
    def present(self) -> int:
        return sum(self.bands) + sum(count for _, count in self.categories) + self.other + self.rare


@dataclass(frozen=True)
class Tally:
    """The weight of events and of other rows in each band, or None where it is among those `withheld` together."""

    logic: str
    bands: tuple[tuple[float, float] | None, ...]
    withheld: tuple[float, float]


@dataclass(frozen=True)
class Development:
    """How a ranked model did on the `rows` behind it, with their weights. `cuts` part a card's totals for `score`."""

    rows: str
    gini: float | None
    ks: float | None
    cuts: tuple[int, ...]
    score: Tally
    lists: tuple[Tally, ...]


class Bias(NamedTuple):
    """By how much the actual numbers of some rows exceed a model's answers, on average."""

    weight: float
    mean: float
    standard_error: float


@dataclass(frozen=True)
class Baseline:
    """`classes` counts the true classes, and `answers` those that the rules gave.

    `decided` has each rule's rows, in order; its ids are only for people. `right` has those of them that were of its
    class, and is kept only if the rules' own figures are weighted. `logic` is from `fingerprint.routing_prints`.

    A number has no classes. Where it is computed, `numbers` is the spread of the answers. `biases` are those of all
    rows, by their weights, and then of each band of that spread.
    """

    rows: int
    classes: tuple[tuple[Label, int], ...] = ()
    answers: tuple[tuple[Label, int], ...] = ()
    decided: tuple[tuple[Label, int], ...] = ()
    right: tuple[tuple[Label, int], ...] = ()
    spreads: tuple[Spread, ...] = ()
    logic: tuple[str, ...] = ()
    development: Development | None = None
    numbers: Spread | None = None
    biases: tuple[Bias | None, ...] = ()
