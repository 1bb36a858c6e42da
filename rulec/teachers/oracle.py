"""The oracle that distilling asks, as in TREPAN: a model that rulec can evaluate, or any object with `predict`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rulec.core.arrays import Floats, Integers, Outcomes
from rulec.core.errors import RulecError, listing
from rulec.core.extras import extra_module
from rulec.core.model import Model
from rulec.core.schema import Kind, Schema
from rulec.core.settings import Settings
from rulec.data.cleaning.convert import ColumnReader
from rulec.data.cleaning.labels import FEW_CLASSES
from rulec.data.reader import Context, Inputs, Labels, column_reader
from rulec.data.sources.memory import text_of
from rulec.data.sources.registry import open_source
from rulec.data.sources.source import Source
from rulec.data.table import Dataset, Table
from rulec.data.training_set import read_training, with_records
from rulec.evaluate.agreement import answers_to
from rulec.evaluate.evaluator import answers_of


@dataclass(frozen=True)
class Oracle:
    """`ask` gives the model's answers for rows that take each input from the row of `data` given for it, and all else
    from the `origin` rows. `probabilities` gives those of one class likewise. Without `has_truth`, the labels of
    `data` are the model's own."""

    name: str
    data: Dataset
    has_truth: bool
    ask: Callable[[Mapping[str, Integers], Integers], Outcomes]
    probabilities: Callable[[Mapping[str, Integers], Integers, int], Floats]
    declared: Schema
    fingerprint: str

    def with_data(self, data: Dataset) -> "Oracle":
        """The same rows, with more inputs or classes."""
        features = {**self.declared.by_name, **data.schema.by_name}
        declared = replace(data.schema, features=tuple(features.values()))
        if data.schema.is_numeric:
            return replace(self, data=data, declared=declared)
        places = np.array([data.schema.class_index[label] for label in self.data.schema.classes])
        return replace(
            self,
            data=data,
            ask=lambda sources, origin: places[self.ask(sources, origin)],
            probabilities=lambda sources, origin, label: self.probabilities(
                sources, origin, int(np.argmax(places == label))
            ),
            declared=declared,
        )


def evaluated(model: Model, name: str, source: Source, target: Any, weights: Any, context: Context) -> Oracle:
    inputs = Inputs.of(model, source, target)
    whole = inputs.labelled(Labels.NONE if target is None else target, weights, context)
    answers = answers_to(model, whole)
    whole = replace(whole, labels=answers) if target is None else whole

    real = {name: column for name, column in whole.table.columns.items() if not whole.schema.by_name[name].derivation}

    def rows_of(sources: Mapping[str, Integers], origin: Integers) -> Table:
        columns = {name: column.take(sources.get(name, origin)) for name, column in real.items()}
        return Table(columns, len(origin))

    def ask(sources: Mapping[str, Integers], origin: Integers) -> Outcomes:
        return answers_to(model, replace(whole, table=rows_of(sources, origin))) if sources else answers[origin]

    def probabilities(sources: Mapping[str, Integers], origin: Integers, label: int) -> Floats:
        is_own = np.array([each == whole.schema.classes[label] for each in model.schema.classes])
        found = np.asarray(answers_of(model, rows_of(sources, origin)).probabilities() @ is_own)
        if np.isnan(found).any():
            raise RulecError("Stale figures give no probabilities to rank by. Run `rulec prune --refresh` first.")
        return found

    usable = tuple(each for each in model.used_features if each.kind is not Kind.ANY)
    data = replace(whole, schema=replace(whole.schema, features=usable)).without(())
    return Oracle(name, data, target is not None, ask, probabilities, whole.schema, whole.fingerprint())


def called(model: Any, data: Any, target: Any, given: Settings, context: Context) -> Oracle:
    """The model gets a pandas frame with the data's own types, or an array or a sparse matrix if the data is one."""
    is_array = isinstance(data, np.ndarray) or hasattr(data, "toarray")
    frame, reader = data, None
    if not (is_array or hasattr(data, "iloc")):
        reader = column_reader(open_source(data, [target] if isinstance(target, str) else ()), {})
        frame = _as_frame(reader)
    frame = frame.toarray() if hasattr(frame, "toarray") else frame
    roles = [
        each for each in (target, given.weights, given.exposure, context.group, context.time) if isinstance(each, str)
    ]
    inputs, ignored = frame, []
    if not is_array:
        fitted = list(getattr(model, "feature_names_in_", ()))
        inputs = frame[fitted] if fitted and set(fitted) <= set(frame) else frame.drop(columns=roles, errors="ignore")
        ignored = [str(each) for each in frame if each not in inputs and each not in roles]
    as_given = type(data.tocsr()) if hasattr(data, "toarray") else np.asarray  # A model may take absent for missing.
    own = _predictions(model, data if is_array else inputs)
    is_numeric = _gives_numbers(model, own, given)
    # The model has chosen its inputs, so none is taken for a group or a time unasked.
    group, time = (False if each is None else each for each in (context.group, context.time))
    settings = Settings(weights=given.weights, ignore=ignored, group=group, time=time, value=context.value)
    if is_numeric:
        loss = given.loss or ("squared" if given.exposure is None else "poisson")
        settings = replace(settings, loss=loss, exposure=given.exposure)
    labels, names = own if target is None else target, open_source(inputs).columns
    rows, kept = read_training(frame, labels, settings, names, has_classes=not is_numeric)
    rows = replace(rows, schema=with_records(rows.schema, reader)) if reader else rows
    numbers, positions = np.arange(len(inputs))[kept], dict[str, int]()
    if not is_numeric:
        rows = rows.with_classes(_shared_classes(rows, [*np.unique(own).tolist(), *getattr(model, "classes_", ())]))
        positions = {text_of(label): index for index, label in enumerate(rows.schema.classes)}

    def rows_of(sources: Mapping[str, Integers], origin: Integers) -> Any:
        taken = [numbers[sources.get(name, origin)] for name in names]
        if is_array:
            return as_given(inputs[np.column_stack(taken), np.arange(len(names))])
        columns = (inputs.iloc[each, at].reset_index(drop=True) for at, each in enumerate(taken))
        return extra_module("pandas", "sklearn").concat(columns, axis=1)

    def probabilities(sources: Mapping[str, Integers], origin: Integers, label: int) -> Floats:
        if not (hasattr(model, "predict_proba") and hasattr(model, "classes_")):
            return np.asarray(ask(sources, origin) == label, np.float64)
        is_own = [positions[text_of(each)] == label for each in np.asarray(model.classes_).tolist()]
        return np.asarray(_called(model, "predict_proba", rows_of(sources, origin)) @ np.array(is_own))

    def ask(sources: Mapping[str, Integers], origin: Integers) -> Outcomes:
        answers = _predictions(model, rows_of(sources, origin))
        if is_numeric:
            return np.asarray(answers, np.float64)
        distinct, codes = np.unique(answers, return_inverse=True)
        if unknown := [each for each in distinct.tolist() if text_of(each) not in positions]:
            raise RulecError(f"The model gives {listing(unknown, 3)}, which no row has. Give rows of every class.")
        return np.array([positions[text_of(each)] for each in distinct.tolist()]).take(codes)

    return Oracle(type(model).__name__, rows, target is not None, ask, probabilities, rows.schema, rows.fingerprint())


def _as_frame(reader: ColumnReader) -> Any:
    source = reader.source
    batch, columns = source.read(source.columns), {}
    pandas = extra_module("pandas", "sklearn")
    for name in source.columns:
        kind, column = reader.infer(batch, name) or (None, None)
        columns[name] = pandas.Series(batch.columns[name].to_pylist() if column is None else column.as_list())
        if kind is Kind.DATE:
            columns[name] = pandas.to_datetime(columns[name], unit="D")
    return pandas.DataFrame(columns)


def _called(model: Any, method: str, inputs: Any) -> Any:
    try:
        return np.asarray(getattr(model, method)(inputs))
    except Exception as error:  # The user's own code can raise anything.
        raise RulecError(f"The model's {method} fails on this data: {type(error).__name__}: {error}") from error


def _predictions(model: Any, inputs: Any) -> Any:
    found = _called(model, "predict", inputs)
    if found.size != inputs.shape[0] or (found.dtype.kind == "f" and not np.isfinite(found).all()):
        raise RulecError("The model's predict does not give one class or number per row. Wrap it so that it does.")
    return found.ravel()


def _gives_numbers(model: Any, answers: Any, given: Settings) -> bool:
    """By what the model is, or else by the settings, or else by its answers, as for a target."""
    if answers.dtype.kind not in "fiu" or hasattr(model, "classes_"):
        return False
    is_regressor = any(base.__name__ == "RegressorMixin" for base in type(model).__mro__)
    is_varied = len(np.unique(answers)) > FEW_CLASSES and not given.of_classes
    return is_regressor or bool(given.of_numbers) or is_varied or bool((answers != answers.round()).any())


def _shared_classes(rows: Dataset, given: list[Any]) -> tuple[Any, ...]:
    known = rows.schema.classes
    plain = [each.item() if isinstance(each, np.generic) else each for each in given]
    if not set(map(text_of, plain)) & set(map(text_of, known)):
        raise RulecError(
            f"The model gives {listing(dict.fromkeys(plain))}, and the data has {listing(known)}. Label them alike."
        )
    return tuple(
        sorted({*known, *(text_of(each) if isinstance(known[0], str) else type(known[0])(each) for each in plain)})
    )
