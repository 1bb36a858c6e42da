"""What a rule list reads and what it answers."""

import unicodedata
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import date, timedelta
from enum import StrEnum
from functools import cached_property
from math import inf
from typing import cast

from rulec.core.arithmetic import Expression
from rulec.core.cleaning import Cleaning
from rulec.core.sql_definition import SqlDefinition
from rulec.core.target import Classes, Number, Target
from rulec.core.target import Label as Label
from rulec.core.values import Category, CategorySet, NumberSet, ValueSet

Value = float | Category
Row = dict[str, Value | None]  # Dates are day numbers.
_EPOCH = date(1970, 1, 1)


class Kind(StrEnum):
    NUMBER = "number"
    DATE = "date"  # Held as days since 1970.
    TEXT = "text"
    BOOLEAN = "boolean"
    ANY = "any"  # Only ever asked whether it is missing.

    @property
    def is_ordered(self) -> bool:
        return self in (Kind.NUMBER, Kind.DATE)


@dataclass(frozen=True)
class Feature:
    """An input column. Numbers that have `categories` are codes, which the learner does not order.

    `order` has those categories of a text that are ordered, lowest first. Any others stand outside it.
    One that has a `derivation` is no column, but a number worked out from inputs that come before it in the schema.
    `limits` are the values that a column is declared to have, unless it is missing. Only proofs rely on them.
    `called` is a name for people to read, if it has been given one.
    One that `sql` defines is a column to everything but SQL.
    """

    name: str
    kind: Kind
    categories: tuple[Value, ...] = ()
    order: tuple[str, ...] = ()
    cleaning: Cleaning = field(default_factory=Cleaning)
    derivation: Expression | None = None
    limits: NumberSet | None = None
    called: str = ""
    sql: SqlDefinition | None = None

    @property
    def plain_name(self) -> str:
        return self.called or self.name

    @property
    def names_read(self) -> tuple[str, ...]:
        """Its own, and those of the columns that its SQL reads."""
        return (self.name, *(self.sql.columns if self.sql else ()))

    @cached_property
    def ranks(self) -> dict[Value, int]:
        """Each ordered category's place in the order."""
        return {label: rank for rank, label in enumerate(self.order)}

    def in_order(self, values: Iterable[Value]) -> list[Value]:
        """Those outside the order come last, as they were given."""
        return sorted(values, key=lambda value: self.ranks.get(value, len(self.order)))

    def set_of(self, values: Iterable[Value]) -> ValueSet:
        if self.kind.is_ordered:
            return NumberSet.points(cast(Iterable[float], values))
        return CategorySet(frozenset(cast(Iterable[Category], values)))


@dataclass(frozen=True)
class Schema:
    target: Target
    features: tuple[Feature, ...]

    @cached_property
    def by_name(self) -> dict[str, Feature]:
        return {feature.name: feature for feature in self.features}

    @property
    def columns(self) -> tuple[Feature, ...]:
        return tuple(feature for feature in self.features if not feature.derivation)

    @cached_property
    def derived(self) -> tuple[Feature, ...]:
        return tuple(feature for feature in self.features if feature.derivation)

    def behind(self, names: Iterable[str]) -> tuple[Feature, ...]:
        """These inputs, and all that they are derived from."""
        needed = set(names)
        for feature in reversed(self.derived):
            needed.update(feature.derivation.names if feature.derivation and feature.name in needed else ())
        return tuple(feature for feature in self.features if feature.name in needed)

    def looks_like_input(self, value: object, name: str) -> bool:
        """Whether this value of the input `name`, written bare, would read as another input."""
        return value in self.by_name and value != name and value not in self.by_name[name].categories

    @property
    def is_numeric(self) -> bool:
        """Whether the target is a number."""
        return isinstance(self.target, Number)

    @property
    def exposure(self) -> str | None:
        """The column that a number is counted over, if any."""
        return self.target.exposure or None if isinstance(self.target, Number) else None

    @property
    def sums(self) -> int:
        """How many sums an additive model keeps: one for each class, or the one of a number."""
        return self.target.strata

    @property
    def classes(self) -> tuple[Label, ...]:
        """For code that is about classes."""
        assert isinstance(self.target, Classes)
        return self.target.classes

    @property
    def class_index(self) -> dict[Label, int]:
        assert isinstance(self.target, Classes)
        return self.target.index

    def with_classes(self, classes: tuple[Label, ...]) -> "Schema":
        return Schema(Classes(self.target.name, classes), self.features)


def day_number(day: date) -> float:
    return float(day.toordinal() - _EPOCH.toordinal())


def date_of(day: float) -> date:
    return _EPOCH + timedelta(days=day)


def json_row(row: Row, schema: Schema) -> dict[str, object]:
    """JSON has no dates and no infinity, so those are text."""
    plain = plain_row(row, schema).items()
    return {name: str(each) if isinstance(each, date) or each in (inf, -inf) else each for name, each in plain}


def plain_row(row: Row, schema: Schema) -> dict[str, Value | date | None]:
    """The row as a user would give it."""
    return {
        name: date_of(value) if isinstance(value, float) and schema.by_name[name].kind is Kind.DATE else value
        for name, value in row.items()
    }


def free_name(name: str, suffix: str, is_taken: Callable[[str], bool]) -> str:
    while is_taken(name):
        name += suffix
    return name


def folded(name: str) -> str:
    """A name without the differences that people do not see or mean."""
    return " ".join(unicodedata.normalize("NFC", name).casefold().split())
