"""InterpretML's explainable boosting machines: a list for each term, with a line for each run of equal bins."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any

import numpy as np

from rulec.core.arrays import Floats
from rulec.core.errors import NotExact
from rulec.core.rules import merge
from rulec.core.schema import Kind, Value
from rulec.core.steps import set_of
from rulec.core.values import NumberSet, ValueSet
from rulec.data.sources.memory import positional_names
from rulec.importers.derived import NONE, Derived, Sources
from rulec.importers.ensemble import GAMMA, IDENTITY, POISSON, Ensemble, Leaf, Objective, RawTerm
from rulec.importers.sklearn.pipeline import Matrix

_Test = tuple[Derived, ValueSet]
_Axis = tuple[Derived, Any]  # A column, and its cuts or the bin of each of its categories.


class Ebm(Ensemble):
    def __post_init__(self) -> None:
        if list(self.names) == [f"feature_{at:04}" for at in range(len(self.names))]:
            self.names = positional_names(len(self.names))
        if self.model.link_ not in (("logit", "mlogit") if self.classes else ("identity", "log")):
            raise NotExact(f"Cannot import the link {self.model.link_} of the {self.source}. Give data to distil it.")

    @property
    def objective(self) -> Objective:
        if self.model.link_ == "identity":
            return IDENTITY
        return GAMMA if self.model.objective.startswith("gamma") else POISSON

    @property
    def offset_note(self) -> str:
        return (
            "An init_score is not in the model, so the rules leave it out. If it was the logarithm of an exposure, "
            "they give the rate for one unit."
        )

    def columns(self, matrix: Matrix) -> Sequence[Derived]:
        return [
            _categorical(column, list(levels[0])) if levels and isinstance(levels[0], dict) else column
            for column, levels in zip(matrix.columns, self.model.bins_, strict=True)
        ]

    def base(self) -> Leaf:
        return self.per_class(np.ravel(self.model.intercept_).tolist())

    def other_terms(self, columns: Sequence[Derived], sources: Sources) -> Iterator[RawTerm]:
        for features, scores in zip(self.model.term_features_, self.model.term_scores_, strict=True):
            # A term of several inputs has coarser bins.
            axes = [(columns[at], self.model.bins_[at][: len(features)][-1]) for at in features]
            lines = list(_lines(axes, scores))
            tests = list(dict.fromkeys(test for path, _ in lines for test in path))
            conditions = dict(zip(tests, sources.conditions(tests), strict=True))
            awards = []
            for path, cell in lines:
                merged = merge(conditions[test] for test in path)
                if not any(each.values.is_empty for each in merged):
                    tested = tuple(each for each in merged if not each.values.is_everything)
                    awards.append((tested, self.per_class(np.ravel(cell).tolist())))
                    if not tested:
                        break
            yield "_by_".join(dict.fromkeys(column.source for column, _ in axes)), awards


def _numbers(labels: Sequence[str]) -> list[Value] | None:
    """The library keeps every category as text. It writes a number in one way, and a boolean as 0 or 1."""
    try:
        numbers = list(map(float, labels))
    except ValueError:
        return None
    is_own = all(
        math.isfinite(each) and repr(each).removesuffix(".0") == text
        for each, text in zip(numbers, labels, strict=True)
    )
    return list(numbers) if is_own else None


def _categorical(column: Derived, labels: Sequence[str]) -> Derived:
    if not column.is_raw:
        return column
    if numbers := _numbers(labels):
        return replace(column, categories=tuple(numbers))
    is_filled_apart = column.nan_as is not None and column.none_as is NONE
    return replace(column, kind=Kind.TEXT, categories=tuple(map(str, labels)), parts_none_from_nan=is_filled_apart)


def _lines(axes: Sequence[_Axis], scores: Floats) -> Iterator[tuple[tuple[_Test, ...], Floats]]:
    """For a list in which the first match decides. So each band states only its upper end, and the last has no test."""
    if not axes:
        yield (), scores
        return
    column, bins = axes[0]
    *bands, (_, last) = _category_bands(bins, scores) if isinstance(bins, dict) else _number_bands(bins, scores)
    for values, inner in bands:
        yield from ((((column, values), *path), cell) for path, cell in _lines(axes[1:], inner))
    yield from _lines(axes[1:], last)


def _number_bands(cuts: Floats, scores: Floats) -> Iterator[tuple[ValueSet, Floats]]:
    """Bin 0 has the missing values, and the last what is no number. A value at a cut is in the bin above it."""
    ends = [*cuts.tolist(), math.inf]
    runs = [max(run) for _, run in groupby(range(len(ends)), lambda at: scores[at + 1].tobytes())]
    if not np.array_equal(scores[0], scores[-2]):
        yield NumberSet(missing=True), scores[0]
    yield from ((NumberSet.below(ends[at], closed=False), scores[at + 1]) for at in runs)


def _category_bands(bins: dict[str, int], scores: Floats) -> Iterator[tuple[ValueSet, Floats]]:
    """Bin 0 has the missing values, and the last the unseen ones."""
    numbers = _numbers(list(bins))
    kind, places = (
        Kind.NUMBER if numbers else Kind.TEXT,
        dict(zip(numbers or map(str, bins), bins.values(), strict=True)),
    )
    alike: dict[bytes, list[Value | None]] = {}
    for value, at in (*places.items(), (None, 0)):
        alike.setdefault(scores[at].tobytes(), []).append(value)
    alike.pop(scores[-1].tobytes(), None)
    for values in alike.values():
        listed = set_of(kind, [each for each in values if each is not None]).with_missing(None in values)
        yield listed, scores[0 if values[0] is None else places[values[0]]]
    yield set_of(kind, []), scores[-1]
