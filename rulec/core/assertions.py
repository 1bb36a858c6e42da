"""What a file promises of every possible row. Assertions change no answer."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import StrEnum

from rulec.core.errors import Span
from rulec.core.rules import Condition
from rulec.core.schema import Label
from rulec.core.values import NumberSet


@dataclass(frozen=True)
class _Stated:
    """`undeclared` are the inputs that it names and nothing else in its file does, as a file with no header allows."""

    undeclared: tuple[str, ...] = field(default=(), compare=False, kw_only=True)
    comments: tuple[str, ...] = field(default=(), compare=False, kw_only=True)
    span: Span | None = field(default=None, compare=False, repr=False, kw_only=True)


@dataclass(frozen=True)
class Implies(_Stated):
    """Every row that meets the conditions gets the class or, if `is_negated`, does not.

    Of a number, `label` is the value that it equals, or the bound that `inequality`, such as ">=", compares it with.
    """

    conditions: tuple[Condition, ...]
    label: Label
    is_negated: bool = False
    inequality: str = ""

    @property
    def sign(self) -> str:
        return self.inequality or ("!=" if self.is_negated else "=")

    @property
    def allowed(self) -> NumberSet:
        """The numbers that those rows may get."""
        bound = float(self.label)
        if self.inequality:
            return NumberSet.compared(self.inequality, bound)
        equal = NumberSet.compared(">=", bound) & NumberSet.compared("<=", bound)
        return (~equal).with_missing(False) if self.is_negated else equal

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(each.feature for each in self.conditions)


@dataclass(frozen=True)
class _OfOneInput(_Stated):
    name: str

    @property
    def names(self) -> tuple[str, ...]:
        return (self.name,)


@dataclass(frozen=True)
class Ignores(_OfOneInput):
    """Two rows that differ only in this input get the same answer. The file need not declare it."""


class Never(StrEnum):
    """What a change of an input never does to a number."""

    LOWERS = "lowers"
    RAISES = "raises"


@dataclass(frozen=True)
class Keeps(_OfOneInput):
    """A row that gets the class still does when only this input rises (`direction` 1) or falls (-1).

    In a ranked file, the probability of the class does not fall either. Missing values are left out.
    One that `is_learned` is what the learner found, and no promise of the user's.
    Of a number, `label` is a `Never`.
    """

    direction: int
    label: Label
    is_learned: bool = False

    @property
    def trend(self) -> int:
        """1 if the number, or the class's probability, never falls as the input rises; -1 if it never rises."""
        return -self.direction if self.label is Never.RAISES else self.direction


Assertion = Implies | Ignores | Keeps


def promises(assertions: Iterable[Assertion]) -> tuple[Assertion, ...]:
    """Those that bind later jobs."""
    return tuple(each for each in assertions if not (isinstance(each, Keeps) and each.is_learned))
