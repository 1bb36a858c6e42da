"""Holds imported rules against the live model, so that a change in its library gives an error and not wrong rules."""

from collections import defaultdict, deque
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import ceil, floor
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from rulec.core.arrays import Floats, Integers
from rulec.core.errors import NotExact, counted, shown
from rulec.core.extras import extra_module
from rulec.core.model import Link, Model
from rulec.core.schema import Feature, Kind, Label, Row, Value
from rulec.core.terms import PointList, Term
from rulec.data.sources.memory import positional_names
from rulec.data.table import Table, table_of
from rulec.dsl.printer import spell_row
from rulec.evaluate.evaluator import Answers, answers_of, numbers_of, term_points
from rulec.importers.derived import Coding, Derived
from rulec.importers.imported import Imported
from rulec.solver.probes import probe_rows

_MOST_CALLS, _PARTS = 80, 4
Item = TypeVar("Item")
Result = TypeVar("Result")

_PROBED_CONDITIONS, _PROBED_LEAVES = 600, 100
_MIXED_ROWS, _FEWEST_ROWS, _MOST_CELLS = 1000, 100, 5_000_000
_LARGEST = 1e30  # Libraries refuse what overflows float32.
_TOLERANCE = 1e-5
_LINK_STEPS = 4  # Roundings besides those of the sum: a mean, a logarithm, exp.


class RawColumn(NamedTuple):
    """A column of rows, as positions in its distinct `values`."""

    values: Sequence[Value | None]
    positions: Integers


Layout = Callable[[Mapping[str, RawColumn]], Any]


@dataclass(frozen=True)
class Input:
    """One of the user's columns, as the model's steps read it."""

    kind: Kind
    categories: tuple[Value, ...]
    coding: Coding | None

    @classmethod
    def of(cls, uses: Sequence[Derived]) -> "Input":
        kind = next((each.kind for each in uses if each.kind is not Kind.NUMBER), Kind.NUMBER)
        lists = {id(each.categories): each.categories for each in uses}.values()
        categories = tuple(dict.fromkeys(each for listed in lists for each in listed))
        return cls(kind, categories, next((each.coding for each in uses if each.coding), None))


class LiveModel:
    """`fed` are the model's own inputs, under the names it was fitted with."""

    def __init__(
        self, model: Any, fed: Mapping[str, Derived], inputs: Mapping[str, Input], *, is_sparse: bool, is_numeric: bool
    ) -> None:
        self._outputs = model.predict if is_numeric else model.predict_proba
        self._model, self._fed, self.inputs, self._is_sparse = model, fed, inputs, is_sparse
        self._is_named = list(fed) != list(positional_names(len(fed)))
        self._laid_out: Layout = self._as_array

    def find_layout(self, usual: Mapping[str, RawColumn]) -> None:
        """A model does not record the types that it was fitted on, so the likely ones are tried in turn."""
        frames: list[Layout] = [self._as_frame, partial(self._as_frame, codes_as_objects=True)]
        prefers_frame = self._is_named or any(each.coding for each in self.inputs.values())
        failures = []
        layouts = [*frames, self._as_array] if prefers_frame else [self._as_array, *frames]
        for layout in [self._as_sparse, *layouts] if self._is_sparse else layouts:
            self._laid_out = layout
            try:
                self.outputs(usual)
            except Exception as error:  # The library's own code can raise anything.
                failures.append(f"{type(error).__name__}: {error!s:.200}")
            else:
                return
        raise NotExact(
            f"The model does not run on ordinary rows ({failures[0]}), so its rules cannot be checked against it. "
            "Use the versions that fitted it, or give data for rules that stand in for it."
        )

    def outputs(self, rows: Mapping[str, RawColumn]) -> Floats:
        """Its numbers, or its probabilities."""
        return np.asarray(self._outputs(self._laid_out(rows)), np.float64)

    def labels(self, rows: Mapping[str, RawColumn]) -> list[Any]:
        return list(np.asarray(self._model.predict(self._laid_out(rows))).tolist())

    def _as_array(self, rows: Mapping[str, RawColumn]) -> Any:
        return np.column_stack([self._values(column, rows[column.source]) for column in self._fed.values()])

    def _as_sparse(self, rows: Mapping[str, RawColumn]) -> Any:
        from scipy.sparse import csr_matrix

        return csr_matrix(self._as_array(rows))

    def _as_frame(self, rows: Mapping[str, RawColumn], *, codes_as_objects: bool = False) -> Any:
        pandas, columns = extra_module("pandas", "sklearn"), {}
        for position, (name, column) in enumerate(self._fed.items()):
            values: Any = self._values(column, rows[column.source])
            coding, categories = self.inputs[column.source].coding, self.inputs[column.source].categories
            if coding and coding.is_stored:
                values = pandas.Categorical.from_codes(np.nan_to_num(values, nan=-1).astype(int), list(coding.labels))
            elif values.dtype == object or (codes_as_objects and categories):
                values = pandas.Series(values, dtype=object)
            columns[name if self._is_named else position] = values
        return pandas.DataFrame(columns)

    def _values(self, column: Derived, cells: RawColumn) -> NDArray[Any]:
        own = self.inputs[column.source]
        distinct: Sequence[Any] = cells.values
        if column.dummy:
            level = column.categories[0] if column.categories else None
            distinct = [each == level for each in distinct]
        elif own.coding:
            codes = {label: code for code, label in enumerate(own.coding.labels)}
            distinct = [codes.get(each) for each in distinct]
        elif own.kind is Kind.TEXT:
            return np.array([np.nan if each is None else each for each in distinct], object)[cells.positions]
        return np.array(distinct, np.float64)[cells.positions]


def accepted_parts(
    items: Sequence[Item], run: Callable[[Sequence[Item]], Result]
) -> Iterator[tuple[Sequence[Item], Result]]:
    """A model refuses a whole batch for one value, so a refused batch is split and tried again, within a budget."""
    pending = deque([items] if items else [])
    for _ in range(_MOST_CALLS):
        if not pending:
            return
        part = pending.popleft()
        try:
            result = run(part)
        except Exception:  # Each library has its own errors for a value that it does not take.
            size = -(-len(part) // _PARTS)
            pending += [part[start : start + size] for start in range(0, len(part), size) if len(part) > 1]
        else:
            yield part, result


@dataclass(frozen=True)
class ExactImport:
    """`classes` maps the model's own to those of the rules, in its order. `rounding` is the precision of its sums."""

    imported: Imported
    classes: Mapping[Any, Label]
    whole_numbers: Collection[str]
    rounding: float


def require_agreement(live: LiveModel, claim: ExactImport) -> None:
    rules = claim.imported.rules
    rows = _probes(live, rules, claim.whole_numbers)
    count = len(next(iter(rows.values())).positions)

    def ask(part: Sequence[int]) -> tuple[Floats, list[Any]]:
        return live.outputs(chosen := _taken(rows, part)), live.labels(chosen) if claim.classes else []

    compared = 0
    for part, (outputs, labels) in accepted_parts(range(count), ask):
        table = _table(_taken(rows, part), rules.used_features, len(part))
        if claim.classes:
            _compare_classes(claim, table, outputs, labels)
        else:
            _compare_numbers(claim, table, outputs.ravel())
        compared += len(part)
    if not compared:
        raise _refusal(claim, "refuses the rows on which its rules were to be checked")


def _compare_numbers(claim: ExactImport, table: Table, theirs: Floats) -> None:
    rules = claim.imported.rules
    if len(theirs) != table.rows:
        raise _refusal(claim, "does not answer with one number for each row")
    ours, size = numbers_of(rules, table).values, np.zeros(table.rows)
    for term in rules.terms:
        size += np.abs(term_points(term, rules.schema, table).get(0, 0.0))
    slack = (len(rules.terms) + _LINK_STEPS) * claim.rounding * size
    if rules.link in (Link.EXP, Link.LOGISTIC):  # The error of the sum becomes a relative one.
        ours, theirs = (each.clip(1 / _LARGEST, _LARGEST) for each in (ours, theirs))
        slack = (slack + _LINK_STEPS * claim.rounding) * ours
    if (differs := ~(np.abs(ours - theirs) <= slack)).any():
        at = int(differs.argmax())
        raise _difference(claim, table, differs.sum(), at, shown(float(theirs[at])), shown(float(ours[at])))


def _compare_classes(claim: ExactImport, table: Table, probabilities: Floats, labels: Sequence[Any]) -> None:
    schema = claim.imported.rules.schema
    positions = {own: schema.class_index[label] for own, label in claim.classes.items()}
    if probabilities.shape != (table.rows, len(positions)) or not all(each in positions for each in labels):
        raise _refusal(claim, "does not answer with the classes that it lists")
    theirs, their_shares = np.array([positions[each] for each in labels]), np.empty_like(probabilities)
    their_shares[:, list(positions.values())] = probabilities
    answers = answers_of(claim.imported.rules, table)
    ours, every = answers.classes, np.arange(table.rows)
    our_shares, slack = _shares_and_slack(claim, answers)
    is_tie = (answers.totals is not None) & (our_shares[every, ours] - our_shares[every, theirs] <= slack)
    other_class = (ours != theirs) & ~is_tie
    differs = other_class | (np.abs(our_shares - their_shares).max(axis=1) > slack)
    if differs.any():
        at = int((other_class if other_class.any() else differs).argmax())
        their_answer, our_answer = (
            f"{shown(schema.classes[chosen[at]])} with probability {given[at, chosen[at]]:.6g}"
            for chosen, given in ((theirs, their_shares), (ours, our_shares))
        )
        raise _difference(claim, table, differs.sum(), at, their_answer, our_answer)


def _difference(claim: ExactImport, table: Table, count: int, at: int, theirs: str, ours: str) -> NotExact:
    (row,) = table.take(slice(at, at + 1)).as_rows()
    return _refusal(
        claim,
        f"differs from the rules read from it on {count:,} of {counted(table.rows, 'probe row')}. It "
        f"gives {theirs}, and they {ours}, for: {spell_row(row, claim.imported.rules.schema):.300}",
    )


def _shares_and_slack(claim: ExactImport, answers: Answers) -> tuple[Floats, Floats]:
    """The rules' probabilities, and how far rounding can move the model's from them."""
    imported = claim.imported
    if answers.totals is None:
        counts = np.array(imported.counts)[answers.deciding]
        return counts / counts.sum(axis=1, keepdims=True), np.full(len(counts), _TOLERANCE)
    drift = len(imported.rules.terms) * claim.rounding * np.maximum(np.abs(answers.totals).max(axis=1), 1)
    return answers.probabilities(), _TOLERANCE + drift


def _refusal(claim: ExactImport, finding: str) -> NotExact:
    return NotExact(
        f"The {claim.imported.source} {finding}. So it cannot be imported exactly: rulec may not know this setting, "
        "or this version of its library. Give data for rules that stand in for it."
    )


def _taken(rows: Mapping[str, RawColumn], part: Sequence[int]) -> dict[str, RawColumn]:
    chosen = np.array(part)
    return {name: RawColumn(cells.values, cells.positions[chosen]) for name, cells in rows.items()}


def _table(rows: Mapping[str, RawColumn], features: Sequence[Feature], count: int) -> Table:
    columns = {}
    for feature in features:
        values, positions = rows[feature.name]
        distinct = table_of([{feature.name: each} for each in values], [feature])
        columns[feature.name] = distinct.columns[feature.name].take(positions)
    return Table(columns, count)


def _probes(live: LiveModel, rules: Model, whole_numbers: Collection[str]) -> dict[str, RawColumn]:
    """Rows on the edges of the rules, then rows that mix those values at random. All hold what the model accepts."""
    most = max(_MOST_CELLS // len(live.inputs), _FEWEST_ROWS) // 2
    edges = _edge_rows(rules)
    edges = edges[:: len(edges) // most + 1]
    on_edges: dict[str, list[Value | None]] = {}
    pools: dict[str, list[Value | None]] = {}
    for name, own in live.inputs.items():
        kind = Kind.BOOLEAN if rules.schema.by_name[name].kind is Kind.BOOLEAN else own.kind
        plain = _plain_values(kind, own)
        found = [row.get(name, plain[0]) for row in edges]
        on_edges[name] = [_within_scope(each, is_whole=name in whole_numbers) for each in found]
        extra = [_within_scope(each, is_whole=name in whole_numbers) for each in plain]
        pools[name] = list(dict.fromkeys([*extra, None, *on_edges[name]]))
    live.find_layout({name: RawColumn(pool, np.zeros(1, int)) for name, pool in pools.items()})
    rng, rows = np.random.default_rng(0), {}
    for name, pool in _accepted_values(live, pools).items():
        places = {value: place for place, value in enumerate(pool)}
        mixed = rng.integers(len(pool), size=min(_MIXED_ROWS, most))
        rows[name] = RawColumn(pool, np.concatenate([[places.get(each, 0) for each in on_edges[name]], mixed]))
    return rows


def _edge_rows(rules: Model) -> list[Row]:
    """Of a large model, those of an even choice of its rules."""
    step = rules.condition_count // _PROBED_CONDITIONS + 1
    if rules.is_additive:
        return probe_rows(replace(rules, terms=tuple(map(_thinned, rules.terms[::-step])))).rows
    return probe_rows(rules.with_list(rules.decision_list.with_rules(rules.rules[::step]))).rows


def _thinned(term: Term) -> Term:
    if not isinstance(term, PointList):
        return term
    step = len(term.rules) // _PROBED_LEAVES + 1
    return replace(term, rules=term.rules[::-step][::-1], points=term.points[::-step][::-1])


def _plain_values(kind: Kind, own: Input) -> Sequence[Value]:
    """Values that owe nothing to the rules. The first is one that any model should accept."""
    if kind is Kind.BOOLEAN:
        return [*map(bool, own.categories), True, False]
    return [*own.categories, *(["other"] if kind is Kind.TEXT else [1.0, 0.0, -2.0, 1000.0])]


def _within_scope(value: Value | None, *, is_whole: bool) -> Value | None:
    if not isinstance(value, float):
        return value
    if not abs(value) <= _LARGEST:
        return None
    # A value just beside a whole bound goes to the whole number beyond it.
    return float(ceil(value) if value % 1 < 0.5 else floor(value)) if is_whole else value


def _accepted_values(live: LiveModel, pools: Mapping[str, Sequence[Value | None]]) -> dict[str, list[Value | None]]:
    """A model takes or refuses a column's odd values by their sort, so each sort is tried as one."""
    sorts: dict[tuple[str, str], list[Value | None]] = defaultdict(list)
    for name, pool in pools.items():
        known = set(live.inputs[name].categories)
        for value in pool[1:]:
            sorts[_sort(value, known), name].append(value)

    def gathered(keys: Sequence[tuple[str, str]]) -> dict[str, list[Value | None]]:
        values = {name: [pool[0]] for name, pool in pools.items()}
        for sort, name in keys:
            values[name] += sorts[sort, name]
        return values

    def ask(keys: Sequence[tuple[str, str]]) -> Floats:
        values = gathered(keys)
        rows = np.arange(min(max(map(len, values.values())), _FEWEST_ROWS))
        return live.outputs({name: RawColumn(each, rows % len(each)) for name, each in values.items()})

    odd = sorted(key for key in sorts if key[0] != "usual")
    accepted = [key for part, _ in accepted_parts(odd, ask) for key in part]
    return gathered([*(key for key in sorts if key[0] == "usual"), *accepted])


def _sort(value: Value | None, known: Collection[Value]) -> str:
    if value is None:
        return "missing"
    if known:
        return "usual" if value in known else "unseen"
    if isinstance(value, float) and value in (0, -1):
        return f"at {value}"  # The logarithms are infinite there.
    return "below 0" if isinstance(value, float) and value < 0 else "usual"
