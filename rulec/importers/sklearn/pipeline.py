"""Follows each column through a fitted scikit-learn pipeline. Classes go by name, so the library stays optional."""

import copy
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from rulec.core.arrays import Floats
from rulec.core.errors import NotExact, RulecError, listing, shown
from rulec.core.schema import Kind, Value
from rulec.core.steps import Lookup, Monotone, Replace, set_of
from rulec.core.values import NumberSet
from rulec.importers.derived import NONE, Derived

_ENCODERS = ("OneHotEncoder", "OrdinalEncoder", "TargetEncoder")
_SCALERS = ("StandardScaler", "MinMaxScaler", "MaxAbsScaler", "RobustScaler")
_MONOTONE = (*_SCALERS, "Binarizer", "QuantileTransformer")
_TINY = 5e-324
_FUNCTIONS = {np.log1p: -1.0, np.log: _TINY, np.log10: _TINY, np.log2: _TINY, np.sqrt: 0.0}


def _plain(value: Any) -> Any:
    """Text, a double, None for NaN, or NONE."""
    if value is None:
        return NONE
    if type(value).__name__ == "NAType" or value != value:
        return None
    return str(value) if isinstance(value, str) else float(value)


def _kind(values: Sequence[Any], column: Derived) -> Kind:
    present = [each for each in values if each is not None and each == each]
    for kind, types in ((Kind.TEXT, str), (Kind.BOOLEAN, bool | np.bool_), (Kind.NUMBER, int | float | np.number)):
        if all(isinstance(each, types) for each in present) and (present or kind is Kind.NUMBER):
            if kind is Kind.NUMBER and len({float(each) for each in present}) < len(present):
                raise RulecError(f"The codes of {shown(column.source)} are too long for doubles. Fit on them as text.")
            return kind
    raise RulecError(f"The categories of {shown(column.source)} are not all text or all numbers. Fit on them as text.")


def _with_plain_output(step: Any) -> Any:
    step = copy.copy(step)
    step._sklearn_output_config = {"transform": "default"}
    if hasattr(step, "sparse_output"):
        step.sparse_output = True
    return step


def _widths(encoder: Any) -> list[int]:
    """How many columns each input becomes."""
    if hasattr(encoder, "sparse_output"):
        return list(encoder._n_features_outs)
    is_multiclass = getattr(encoder, "target_type_", None) == "multiclass"
    return [len(encoder.classes_) if is_multiclass else 1] * len(encoder.categories_)


def encoded(encoder: Any, columns: Sequence[Derived]) -> Iterator[Derived]:
    encoder = _with_plain_output(encoder)
    start = 0
    for index, (column, width) in enumerate(zip(columns, _widths(encoder), strict=True)):
        known = list(encoder.categories_[index])
        kind = _kind(known, column)
        levels = [each for each in known if _plain(each) not in (None, NONE)]
        keys: list[Any] = [_plain(each) for each in levels]
        unseen = "?" + max(keys, key=len) if kind is Kind.TEXT else 2 * max(map(abs, keys), default=0) + 2
        outputs = slice(start, start + width)
        start += width
        results = dict(zip(keys, _results(encoder, index, levels, outputs), strict=True))
        # What the encoder refuses may go anywhere: with the unseen values, and they where nothing sets them apart.
        other = _result(encoder, index, unseen, outputs, {} if hasattr(encoder, "sparse_output") else {0: None})
        results[None] = _result(encoder, index, math.nan, outputs, other)
        results[NONE] = results[None]
        if encoder.categories_[index].dtype == object:
            results[NONE] = _result(encoder, index, None, outputs, results[None])
        for_nan, for_none = (results.get(each, other) for each in (column.nan_as, column.none_as))
        if column.is_raw:
            column = replace(column, kind=kind, categories=tuple(keys))
        del results[NONE]
        for output, lookup in enumerate(_lookups(kind, results, other, width)):
            parted = column.is_raw and for_nan.get(output, 0.0) != for_none.get(output, 0.0)
            yield replace(column.then(lookup), parts_none_from_nan=parted or column.parts_none_from_nan)


Result = dict[int, float | None]  # The outputs that are not 0.


def _results(encoder: Any, index: int, values: Sequence[Any], outputs: slice) -> list[Result]:
    from scipy.sparse import csr_array

    if not values:
        return []
    rows = np.empty((len(values), len(encoder.categories_)), object)
    rows[:] = [known[0] for known in encoder.categories_]
    rows[:, index] = values
    if all(known.dtype != object and known.dtype.kind in "fiub" for known in encoder.categories_):
        rows = rows.astype(np.float64)
    found = csr_array(encoder.transform(rows))[:, outputs].tocoo()
    results: list[Result] = [{} for _ in values]
    for row, output, number in zip(found.row.tolist(), found.col.tolist(), found.data.tolist(), strict=True):
        results[row][output] = float(number) if number == number else None
    return results


def _result(encoder: Any, index: int, value: Any, outputs: slice, if_refused: Result) -> Result:
    try:
        return _results(encoder, index, [value], outputs)[0]
    except (ValueError, TypeError):
        return if_refused


def _lookups(kind: Kind, results: dict[Value | None, Result], other: Result, width: int) -> Iterator[Lookup]:
    """A one-hot column lists its one category, not all of them."""
    listed: dict[int, dict[Value | None, float | None]] = defaultdict(dict)
    for key, result in results.items():
        for output in {*result, *other}:
            listed[output][key] = result.get(output, 0.0)
    for output in range(width):
        yield Lookup(Kind.TEXT if kind is Kind.TEXT else Kind.NUMBER, listed[output], other.get(output, 0.0))


def imputed(imputer: Any, columns: Sequence[Derived]) -> Iterator[Derived]:
    marker, fills = _plain(imputer.missing_values), list(imputer.statistics_)
    is_objects = imputer.statistics_.dtype == object and getattr(imputer, "_fit_dtype", object) == np.dtype(object)
    columns = [column if is_objects else replace(column, none_as=column.nan_as) for column in columns]
    for column, fill in zip(columns, map(_plain, fills), strict=True):
        if fill is None and not imputer.keep_empty_features:
            continue
        steps = column.steps
        if marker is not NONE:
            kind = Kind.TEXT if isinstance(fill, str) else Kind.NUMBER
            marked = [marker] if marker is not None and isinstance(marker, str) == (kind is Kind.TEXT) else []
            steps += (Replace(set_of(kind, marked).with_missing(marker is None), None if fill is NONE else fill),)
        nan_as, none_as = (fill if each == marker else each for each in (column.nan_as, column.none_as))
        yield replace(column, steps=steps, nan_as=nan_as, none_as=none_as)
    if imputer.add_indicator:
        pairs = zip(columns, fills, strict=True)
        typed = [
            replace(each, kind=Kind.TEXT) if each.is_raw and isinstance(fill, str) else each for each, fill in pairs
        ]
        yield from indicated(imputer.indicator_, typed)


def indicated(indicator: Any, columns: Sequence[Derived]) -> Iterator[Derived]:
    marker = _plain(indicator.missing_values)
    for column in (columns[index] for index in indicator.features_):
        is_text = column.is_raw and column.kind is Kind.TEXT
        fits = marker is None or (marker is not NONE and isinstance(marker, str) == is_text)
        lookup = Lookup(Kind.TEXT if is_text else Kind.NUMBER, {marker: 1.0} if fits else {}, 0.0)
        parted = is_text and (column.nan_as == marker) != (column.none_as == marker)
        yield replace(column.then(lookup), parts_none_from_nan=parted or column.parts_none_from_nan)


@dataclass(frozen=True)
class Matrix:
    """The columns between two steps. Some steps, and some models, compute otherwise on a sparse matrix."""

    columns: Sequence[Derived]
    is_sparse: bool = False


def is_a(model: Any, *names: str) -> bool:
    """A subclass from elsewhere counts only if it answers as its base does."""
    for base in type(model).__mro__:
        if base.__name__ in names and base.__module__.partition(".")[0] in (
            "sklearn",
            "xgboost",
            "lightgbm",
            "interpret",
        ):
            return True
        if not base.__module__.startswith(("sklearn", "imblearn")) and {"transform", "predict"} & set(vars(base)):
            return False
    return False


def require_fitted(step: Any, name: str = "") -> None:
    if not any(each.endswith("_") and not each.startswith("_") for each in vars(step)):
        raise RulecError(f"The {type(step).__name__}{name and f' {shown(name)}'} is not fitted. Call fit first.")


def unwrapped(model: Any) -> tuple[list[tuple[str, Any]], Any]:
    """The named steps before the estimator, and the estimator."""
    steps: list[tuple[str, Any]] = []
    while True:
        if is_a(model, "Pipeline"):
            steps += model.steps[:-1]
            model = model.steps[-1][1]
        elif is_a(model, "BaseSearchCV"):
            if not hasattr(model, "best_estimator_"):
                raise RulecError(f"The {type(model).__name__} is not fitted, or has refit=False. Fit it with refit.")
            model = model.best_estimator_
        elif is_a(model, "FrozenEstimator"):
            model = model.estimator
        else:
            return [(name, step) for name, step in steps if not _is_idle(step)], model


def _is_idle(step: Any) -> bool:
    """A resampler acts in training only."""
    return step is None or (isinstance(step, str) and step == "passthrough") or hasattr(step, "fit_resample")


def through(name: str, step: Any, matrix: Matrix, coded: list[Derived]) -> Matrix:
    """Adds what the encoders make to `coded`, since a later step may drop all that shows an input to be text."""
    columns = matrix.columns
    if _is_idle(step) or (is_a(step, "FunctionTransformer") and step.func is None):
        return matrix
    if is_a(step, "Pipeline"):
        for inner_name, inner in step.steps:
            matrix = through(inner_name, inner, matrix, coded)
        return matrix
    if is_a(step, "FeatureUnion"):
        parts = list(_parts(step, [(each, inner, matrix) for each, inner in step.transformer_list], coded))
        return Matrix([each for part in parts for each in part.columns], any(part.is_sparse for part in parts))
    if is_a(step, "FunctionTransformer") and step.func in _FUNCTIONS:
        # Below its domain, the function gives NaN and does not raise, so the model takes the value for missing.
        undefined = Replace(NumberSet.below(float(round(least := _FUNCTIONS[step.func])), closed=False), None)
        return Matrix([each.then(undefined).then(Monotone(step.func, least)) for each in columns], matrix.is_sparse)
    if not is_a(step, "Binarizer", "FunctionTransformer"):
        require_fitted(step, name)
    if is_a(step, "ColumnTransformer"):
        chosen = [
            (
                each,
                inner,
                Matrix([columns[index] for index in step._transformer_to_input_indices[each]], matrix.is_sparse),
            )
            for each, inner, _ in step.transformers_
        ]
        return Matrix([each for part in _parts(step, chosen, coded) for each in part.columns], step.sparse_output_)
    if is_a(step, *_ENCODERS):
        coded += (made := list(encoded(step, columns)))
        return Matrix(made, getattr(step, "sparse_output", False))
    if is_a(step, "SimpleImputer"):
        return Matrix(list(imputed(step, columns)), matrix.is_sparse)
    if is_a(step, "MissingIndicator"):
        return Matrix(list(indicated(step, columns)), matrix.is_sparse)
    if is_a(step, "SelectorMixin"):
        return Matrix([columns[index] for index in step.get_support(indices=True)], matrix.is_sparse)
    if is_a(step, "KBinsDiscretizer"):
        return Matrix(list(_binned(step, columns)), step.encode == "onehot")
    if is_a(step, "PowerTransformer"):
        bare = copy.copy(step)
        bare.standardize = False
        powered = _monotone(bare, matrix, _TINY if step.method == "box-cox" else Monotone.least)
        return _monotone(step._scaler, powered) if step.standardize else powered
    if is_a(step, *_SCALERS) and getattr(step, "clip", False):
        unclipped = copy.copy(step)
        unclipped.clip = False
        low, high = map(float, getattr(step, "feature_range", (-1, 1)))
        floor, ceiling = (
            Replace(NumberSet.below(low, closed=False), low),
            Replace(NumberSet.above(high, closed=False), high),
        )
        return Matrix(
            [each.then(floor).then(ceiling) for each in _monotone(unclipped, matrix).columns], matrix.is_sparse
        )
    if is_a(step, *_MONOTONE) and not (matrix.is_sparse and is_a(step, "QuantileTransformer")):
        return _monotone(step, matrix)
    sources = listing(dict.fromkeys(each.source for each in columns), 4)
    raise NotExact(
        f"The step {shown(name)} ({type(step).__name__}) mixes its columns ({sources}), or changes them in a way that "
        "rules cannot undo exactly. Fit without it, or give data for rules that stand in for the model."
    )


def _parts(joiner: Any, parts: Sequence[tuple[str, Any, Matrix]], coded: list[Derived]) -> Iterator[Matrix]:
    for name, step, matrix in parts:
        if matrix.columns and not (isinstance(step, str) and step == "drop"):
            part = through(name, step, matrix, coded)
            if (weight := (joiner.transformer_weights or {}).get(name)) is not None:
                scaled = Monotone(partial(np.multiply, weight), is_linear=True)
                part = Matrix([each.then(scaled) for each in part.columns], part.is_sparse)
            yield part


def _as_if_sparse(step: Any, rows: Floats) -> Any:
    """A number that underflows stays stored, so it must not be taken for the 0 that the matrix leaves out."""
    from scipy.sparse import csr_matrix

    found = step.transform(csr_matrix(rows))
    found.data = np.where(found.data == 0, np.copysign(_TINY, found.data), found.data)
    return found.toarray()


def _monotone(step: Any, matrix: Matrix, least: float = Monotone.least) -> Matrix:
    def column(index: int) -> Monotone:
        def transform(numbers: Floats) -> Floats:
            rows = np.ones((len(numbers), len(matrix.columns)))
            rows[:, index] = numbers
            found = _as_if_sparse(step, rows) if matrix.is_sparse else step.transform(rows)
            return np.asarray(found, np.float64)[:, index]

        steps = step.n_bins_[index] if is_a(step, "KBinsDiscretizer") else (2 if is_a(step, "Binarizer") else 0)
        return Monotone(transform, least, is_a(step, *_SCALERS), tuple(map(float, range(steps))))

    return Matrix([each.then(column(index)) for index, each in enumerate(matrix.columns)], matrix.is_sparse)


def _binned(step: Any, columns: Sequence[Derived]) -> Iterator[Derived]:
    ordinal = copy.copy(step)
    ordinal.encode, ordinal.dtype, ordinal._sklearn_output_config = "ordinal", np.float64, {"transform": "default"}
    for column, bins in zip(_monotone(ordinal, Matrix(columns)).columns, step.n_bins_, strict=True):
        if step.encode == "ordinal":
            yield column
        else:
            yield from (column.then(Lookup(Kind.NUMBER, {float(each): 1.0}, 0.0)) for each in range(bins))
