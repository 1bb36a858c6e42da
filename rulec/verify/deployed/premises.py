"""Holds what a proof assumes against all that is known of the table.

Most assumptions only rule out values that few tables hold, such as NaN. Ordinary rows break three: that a division
keeps its remainder, that no divisor is 0, and that text compares exactly on an engine that ignores case. A proof may
rest on one of those only once something has checked it.
"""

import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from rulec.core.arithmetic import Constant, Name, Sign
from rulec.core.errors import listing, shown
from rulec.core.model import Model
from rulec.core.schema import Feature, Schema
from rulec.core.target import Classes
from rulec.data.derived import with_derived
from rulec.data.reader import Inputs
from rulec.data.sources.memory import text_of
from rulec.data.table import OrderedColumn, Table
from rulec.dsl.printer import spell_expression
from rulec.importers.sql.dialects import Assumptions
from rulec.solver.directions import courses

_FLOATING, _DECIMAL = r"real|float|double", r"decimal|numeric|money"
_OR_ROWS = "or give the rows with --data, or with --db and --table."


@dataclass(frozen=True)
class Sample:
    """Rows of the user's. `values` has each input's different values as they are held, and `table` as they are read."""

    name: str
    values: Mapping[str, Sequence[Any]]
    table: Table

    @classmethod
    def of(cls, rules: Model, data: Any) -> "Sample":
        inputs = Inputs.of(rules, data)
        batch, table = inputs.whole()
        values = {each: batch.columns[column].unique().to_pylist() for each, column in inputs.columns.items()}
        values |= {each.name: list(set(table.columns[each.name].as_list())) for each in inputs.defined}
        return cls(inputs.source.name, values, table)


class Doubt(NamedTuple):
    """An assumption that nothing has checked, or that `is_broken`."""

    text: str
    is_broken: bool = False


@dataclass(frozen=True)
class Premises:
    """`divisors` are those that no branch keeps from 0, and `types` are of the inputs' columns, where known."""

    rules: Model
    assumed: Assumptions
    divisors: Sequence[Feature]
    samples: Sequence[Sample]
    types: Mapping[str, str]

    def doubts(self) -> list[Doubt]:
        return list(dict.fromkeys([*self._remainders(), *self._zeros(), *self._texts(), *self._odd_values()]))

    def _subjects(self, topic: str) -> list[str]:
        return list(map(str, self.assumed.subjects.get(topic, ())))

    def _remainders(self) -> Iterator[Doubt]:
        schema, cast = self.rules.schema, "Cast one side of it to a double"
        for name in self._subjects("remainder"):
            columns = [each.name for each in schema.behind([name]) if not each.derivation]
            if columns and all("int" in self.types.get(each, "").lower() for each in columns):
                yield Doubt(f"{listing(columns)} hold integers, so a division drops its remainder. {cast}.", True)
            elif name not in schema.by_name or self._may_divide_integers(name):
                yield Doubt(
                    f"The division for {shown(name)} drops its remainder if both sides are integers. {cast}, or give "
                    "the types with --column-type, or with --db and --table."
                )

    def _may_divide_integers(self, name: str) -> bool:
        # SQLite stores a decimal that is whole as an integer.
        fractional = _FLOATING if self.assumed.dialect.parser == "sqlite" else f"{_FLOATING}|{_DECIMAL}"
        may_be_whole: dict[str, bool] = {}
        divisions: list[bool] = []

        def operand(step: Name | Constant) -> bool:
            return may_be_whole[step.name] if isinstance(step, Name) else step.value.is_integer()

        def applied(sign: Sign, left: bool, right: bool) -> bool:
            divisions.append(sign == "/" and left and right)
            return left and right

        for each in self.rules.schema.behind([name]):
            if each.derivation:
                may_be_whole[each.name] = each.derivation.fold(operand, applied)
            else:
                may_be_whole[each.name] = not re.search(fractional, self.types.get(each.name, "").lower())
        return any(divisions)

    def _zeros(self) -> Iterator[Doubt]:
        read = (*self.rules.used_features, *self.rules.derived_features)
        for divisor in self.divisors:
            assert divisor.derivation
            written = spell_expression(divisor.derivation)
            if set(divisor.derivation.names) <= {each.name for each in read}:
                for sample in (each for each in self.samples if _has_zero(each.table, divisor)):
                    yield Doubt(f"The divisor {written} is 0 in {sample.name}. Guard it with NULLIF.", True)
                behind = Schema(Classes("", ()), (*read, divisor)).behind([divisor.name])
                if self.samples or 0.0 not in courses(behind, "", {})[divisor.name].values:
                    continue
            yield Doubt(
                f"The SQL and the rules part where the divisor {written} is 0. Guard it with NULLIF, declare a range "
                f"that leaves 0 out, {_OR_ROWS}"
            )

    def _texts(self) -> Iterator[Doubt]:
        if not (self.assumed.dialect.ignores_case and (names := self._subjects("text"))):
            return
        advice = "Compare it as the SQL that rulec emits does"
        if not self.samples:
            yield Doubt(f"This engine ignores the case of the text in {listing(names)}. {advice}, {_OR_ROWS}")
        for name in names:
            tested = set(map(str, self.rules.mentioned_categories.get(name, ())))
            yield from self._held(name, _twin_test(tested), f"which this engine takes for another text. {advice}.")

    def _odd_values(self) -> Iterator[Doubt]:
        for name in self._subjects("date"):
            yield from self._held(name, _has_time, "which has a time of day. Cast the column to a date.")
        for name in self._subjects("number"):
            yield from self._held(name, lambda value: value != value, "which the SQL does not take for missing.")

    def _held(self, name: str, breaks: Callable[[Any], bool], fault: str) -> Iterator[Doubt]:
        for sample in self.samples:
            if found := [each for each in sample.values.get(name, ()) if each is not None and breaks(each)]:
                yield Doubt(f"In {sample.name}, {shown(name)} holds {shown(text_of(found[0]))}, {fault}", True)


def _has_zero(table: Table, divisor: Feature) -> bool:
    column = with_derived(table, [divisor]).columns[divisor.name]
    assert isinstance(column, OrderedColumn)
    return bool((column.values == 0).any())


def _has_time(value: object) -> bool:
    time = re.search(r"\d+:[\d:.]+", str(value))
    return bool(time and time[0].strip("0:."))


def _twin_test(tested: set[str]) -> Callable[[Any], bool]:
    """Whether a value equals another text that is tested, to a collation that is blind to case, accents and padding."""

    def key(text: str) -> str:
        letters = unicodedata.normalize("NFKD", text.rstrip(" ").casefold())
        return "".join(each for each in letters if not unicodedata.combining(each))

    alike: dict[str, set[str]] = {}
    for text in tested:
        alike.setdefault(key(text), set()).add(text)
    return lambda value: bool(alike.get(key(str(value)), set()) - {str(value)})
