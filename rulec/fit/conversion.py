"""What becomes of a model that was trained elsewhere. It is imported exactly, and then kept, pruned or distilled."""

from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from rulec.core.arrays import Outcomes
from rulec.core.errors import NotExact, RulecError, listing, note, shown, warn
from rulec.core.layout import figure, percent
from rulec.core.model import Model
from rulec.core.progress import Progress
from rulec.core.rules import Provenance
from rulec.core.schema import Kind, Schema
from rulec.core.settings import Settings, Stage
from rulec.core.target import Number
from rulec.data.reader import Context, Inputs, column_reader
from rulec.data.sources.registry import open_source
from rulec.data.sources.source import Source
from rulec.data.table import Dataset, OrderedColumn
from rulec.data.weights import reweighted, with_class_weights
from rulec.evaluate.accuracy import Deviance
from rulec.evaluate.agreement import agreement, answers_to, performance_of_answers
from rulec.evaluate.figures import measure, with_exact_shares, with_expectations
from rulec.evaluate.match import deciding_rules
from rulec.fit.distillation import distil
from rulec.fit.facts import Fit, KeptList, KeptScorecard, PostPruned, Trace
from rulec.fit.pipeline import pruned
from rulec.fit.problem import Problem
from rulec.fit.record import numbered, renumbered, with_first_baseline, with_names, with_settings
from rulec.fit.request import LEARNING_A_SUM, ON_DATA, RANKING, Request
from rulec.fit.trends import without_lost_trends
from rulec.importers.derived import Declared
from rulec.importers.imported import Imported, scope_of
from rulec.importers.models import import_model
from rulec.passes.thresholds import shorten_thresholds
from rulec.solver.proofs.prover import require_proved
from rulec.teachers.oracle import Oracle, called, evaluated

_EXACT_SCORECARD = {Stage.ANY}
_EXACT_LIST = {Stage.ANY, Stage.ESTIMATE}
_MEASURED_SCORECARD = {Stage.ANY, Stage.ROW_WEIGHTS}
_POST_PRUNING = ON_DATA | {Stage.EDIT, Stage.RANDOM, Stage.OBEY}
_DISTILLING = _POST_PRUNING | {Stage.HOLD_OUT}
_DISTILLING_A_SUM = LEARNING_A_SUM - {Stage.COLUMNS, Stage.ORDER, Stage.DERIVE, Stage.CROSS_VALIDATE}

_SHARE_OF_CHANCE = 0.8
_MOST_IMBALANCE = 0.1


def convert(model: Any, data: Any, target: Any, declared: Declared, request: Request, progress: Progress) -> Fit:
    fitted = _converted(model, data, target, declared, request, progress)
    given = model.model if isinstance(model, Fit) else model if isinstance(model, Model) else None
    return replace(fitted, model=with_names(with_names(fitted.model, given), request.as_given.start))


def _converted(model: Any, data: Any, target: Any, declared: Declared, request: Request, progress: Progress) -> Fit:
    """The settings that apply depend on what the model turns out to be. A decision table comes as a `Fit`."""
    name, given = target_name(target), request.as_given
    if given.exposure is not None and not isinstance(given.exposure, str):
        raise RulecError("Here exposure is the name of a column, which the file records. Put the values in the table.")
    if data is None:
        return _kept(model, name, declared, request)
    if isinstance(model, Fit):
        model, declared = _as_model(model.model), Declared()
    is_reshaped, whole_numbers = given.rank is not None or given.algorithm == "additive", declared.whole_numbers
    declared, context = _with_storage_of(data, declared), Context.of(vars(given))
    try:
        imported = _imported(model, name, declared, given)
    except NotExact as refusal:
        if not given.prune or not hasattr(model, "predict"):
            raise
        note(
            "The model cannot be imported exactly, so the rules are learned from the answers of its predict. "
            f"An exact import was refused with: {refusal}"
        )
        _require_truth(target, given)
        return _distilled(called(model, data, target, given, context), request, progress)

    schema = imported.rules.schema
    source = open_source(data, [*schema.by_name, schema.target.name], list(schema.by_name))
    imported = _matched(imported, source, declared, lambda declared: _imported(model, name, declared, given))
    target = schema.target.name if target is None and source.named(schema.target.name) else target
    if is_reshaped or (imported.rules.is_additive and given.prune):
        _require_truth(target, given)
        exact = imported.rules if imported.rules.is_additive else _exact(imported, Settings(), ()).model
        oracle = evaluated(exact, imported.source, source, target, given.weights, context)
        _require_fit(imported.rules, oracle.data, oracle.ask({}, np.arange(oracle.data.rows)), whole_numbers)
        return _with_assertions(_distilled(oracle, request, progress), imported.rules)

    if target is None:
        raise RulecError("This needs the true outcomes: give target, as a column's name or as the labels.")
    rows = Inputs.of(imported.rules, source, target).labelled(target, given.weights, context)
    answers = answers_to(imported.rules, rows)
    _require_fit(imported.rules, rows, answers, whole_numbers)
    if imported.rules.is_additive:
        settings = _applied(request, _MEASURED_SCORECARD)
        fitted = Fit(imported.rules, KeptScorecard(rows.rows), performance_of_answers(answers, rows))
    else:
        settings = _applied(request, _POST_PRUNING)
        fitted = _post_pruned(imported, Problem.of(rows, settings, progress), answers, whole_numbers)
    return _recorded(replace(fitted, model=with_first_baseline(fitted.model, rows)), settings)


def _applied(request: Request, route: Collection[Stage]) -> Settings:
    """Every route reads the loss and the exposure, which belong to the target."""
    return request.applied({*route, Stage.NUMBER})


def _require_truth(target: Any, given: Settings) -> None:
    if target is None and given.exposure is not None:
        raise RulecError("An exposure goes with the true counts or amounts. Give target, or leave out exposure.")


def _distilled(oracle: Oracle, request: Request, progress: Progress) -> Fit:
    given = request.as_given
    _require_settings_for(oracle.data.schema, oracle.name, given)
    route = _DISTILLING_A_SUM if given.algorithm == "additive" else _DISTILLING if given.rank is None else RANKING
    settings = _applied(request, route)
    return _recorded(distil(oracle, settings, progress), settings)


def _require_settings_for(schema: Schema, source: str, given: Settings) -> None:
    own, other = ("a number", "classes") if schema.is_numeric else ("classes", "a number")
    for name in given.of_classes if schema.is_numeric else given.of_numbers:
        raise RulecError(f"The {source} predicts {own}, and {name} is for {other}. Leave it out.")


def target_name(target: Any) -> str | None:
    name = target if isinstance(target, str) else getattr(target, "name", None)
    return name if isinstance(name, str) else None


def _recorded(fitted: Fit, settings: Settings) -> Fit:
    return replace(fitted, model=with_settings(fitted.model, settings, "import"))


def _kept(model: Any, name: str | None, declared: Declared, request: Request) -> Fit:
    given = request.as_given
    if given.max_rules is not None or given.weights is not None:
        raise RulecError("Without data the rules are exact, so max_rules and weights cannot apply. Give data.")
    if given.rank is not None:
        raise RulecError("To rank, rules are fitted to the model's probabilities on real rows. Give data.")
    if given.algorithm == "additive":
        raise RulecError("Without data the rules equal the model, so the algorithm additive cannot apply. Give data.")
    if given.asserts or given.start is not None:
        raise RulecError("Without data the rules equal the model, so asserts and start cannot apply. Give data.")
    if isinstance(model, Fit):
        table = _with_target(model.model, "decision table", given)
        return _recorded(replace(model, model=table), _applied(request, _EXACT_SCORECARD))
    imported = _imported(model, name, declared, given)
    if imported.rules.is_additive:
        return _recorded(Fit(imported.rules, KeptScorecard()), _applied(request, _EXACT_SCORECARD))
    settings = _applied(request, _EXACT_LIST)
    return _recorded(_exact(imported, settings, declared.whole_numbers), settings)


def _exact(model: Imported, settings: Settings, whole_numbers: Collection[str]) -> Fit:
    """The figures are the model's own counts of its training rows."""
    *rules, default = (
        rule if counts is None else with_exact_shares(rule, counts, model.rules.schema, settings.confidence_bound)
        for rule, counts in zip(model.rules.with_default, model.counts, strict=True)
    )
    if model.is_disjoint:
        rules.sort(key=lambda rule: -(rule.estimate or 0))
    origin = f"{model.source}{', weighted' if model.weighting else ''}, exact{scope_of(whole_numbers)}"
    provenance = Provenance(
        origin, "training", model.training_rows, settings.confidence_bound, is_weighted=bool(model.weighting)
    )
    exact = replace(
        model.rules.with_decision_rules((*rules, default)), provenance=provenance, settings=_settings(model)
    )
    return Fit(numbered(exact), KeptList(model.source, whole_numbers), trace=Trace(tree=model.tree))


def _settings(model: Imported) -> dict[str, Any]:
    return {"class_weight": model.weighting.class_weights} if model.weighting else {}


def _post_pruned(model: Imported, problem: Problem, answers: Outcomes, whole_numbers: Collection[str]) -> Fit:
    """`answers` are the model's own on the rows."""
    data, settings = problem.data, problem.settings
    start = replace(model.rules, schema=data.schema, settings=_settings(model))
    made = PostPruned(model.source, whole_numbers, settings.prune, len(start.rules), start.condition_count)
    weighted = _as_in_training(model, data)
    done = "post-pruned" if settings.prune else f"exact{scope_of(whole_numbers)}"
    origin = f"{model.source}{'' if weighted is data else ', weighted'}, {done}"
    if settings.prune:
        start = start.with_list(shorten_thresholds(start.decision_list, data.table))
    else:
        settings = replace(settings, sort=settings.sort and model.is_disjoint)
    provenance = Provenance(origin, "pruning", data=(data.fingerprint(),))
    problem = replace(problem, data=weighted, settings=settings)
    if data.schema.is_numeric and not settings.prune:  # The passes would give each rule the mean of these rows.
        measured = with_expectations(measure(start, problem.rows, problem.bound), problem.counted(provenance))
        fitted = Fit(measured, made, performance_of_answers(answers, data))
    else:
        fitted = pruned(start, problem, provenance, made, is_from_file=data.schema.is_numeric and not model.is_disjoint)
    fitted = renumbered(fitted, model.tree)
    ours = answers_to(fitted.model, data)
    made = made._replace(accuracies=tuple(performance_of_answers(each, weighted) for each in (answers, ours)))
    return replace(fitted, made=made, agreement=agreement(ours, answers, replace(data, weights=None)))


def _as_in_training(model: Imported, data: Dataset) -> Dataset:
    """The rows, weighted as the model's were. Otherwise pruning would undo what the weights were for."""
    if model.weighting is None:
        return data
    if data.weights is not None:
        return with_class_weights(data, model.weighting.class_weights)
    own = np.zeros((len(model.counts), len(data.schema.classes)))
    own[:, [data.schema.class_index[label] for label in model.rules.schema.classes]] = model.counts
    cells = deciding_rules(model.rules.decision_list, data.table) * own.shape[1] + data.labels
    found = np.bincount(cells, minlength=own.size).reshape(own.shape)
    if found.sum(axis=1).tolist() == list(model.weighting.rows) and np.array_equal(found > 0, own > 0):
        # These are its training rows, so each leaf shows what its rows of each class weighed.
        return reweighted(data, own.ravel()[cells] / found.ravel()[cells])
    if model.weighting.class_weights is not None:
        return with_class_weights(data, model.weighting.class_weights)
    note("The model was fitted with row weights. Gave each class its share there; for more, give --weights.")
    return reweighted(data, own.sum(axis=0)[data.labels] / found.sum(axis=0)[data.labels])


def _with_assertions(fitted: Fit, original: Model) -> Fit:
    model = replace(fitted.model, assertions=tuple(dict.fromkeys((*original.assertions, *fitted.model.assertions))))
    require_proved(original, model, "Keep the scorecard, or import it again with other settings.")
    return replace(fitted, model=without_lost_trends(model))


def _as_model(rules: Model) -> Imported | Model:
    if rules.is_additive:
        return rules
    if rules.schema.derived or rules.ranked is not None or rules.assertions:
        raise RulecError("These rules come from a rules file. Import them without data, and then prune them.")
    return Imported("decision table", rules, (None,) * len(rules.with_default), is_disjoint=False)


def _imported(model: Any, target: str | None, declared: Declared, given: Settings) -> Imported:
    imported = _read(model, target, declared)
    return replace(imported, rules=_with_target(imported.rules, imported.source, given))


def _with_target(model: Model, source: str, given: Settings) -> Model:
    """A regressor does not record that it gives a rate, nor always its loss. Neither changes its answers."""
    _require_settings_for(model.schema, source, given)
    if not isinstance(own := model.schema.target, Number):
        return model
    usual = "poisson" if given.exposure and not own.exposure and own.loss == "squared" else own.loss
    target = replace(own, loss=given.loss or usual, exposure=given.exposure or own.exposure)
    return replace(model, schema=replace(model.schema, target=target))


def _read(model: Any, target: str | None, declared: Declared) -> Imported:
    if isinstance(model, Imported):
        return model
    if isinstance(model, Model):
        if not model.is_additive:
            raise RulecError("This is a rule list already. To shorten it, prune it.")
        source = f"{model.provenance.origin} as a scorecard" if model.provenance else "scorecard"
        return Imported(source, model)
    return import_model(model, target, declared)


def _with_storage_of(data: Any, declared: Declared) -> Declared:
    if hasattr(data, "select_dtypes"):
        declared = replace(declared, category_columns=[str(each) for each in data.select_dtypes("category")])
    if hasattr(data, "tocoo"):
        declared = replace(declared, is_sparse=True, stores_zeros=bool((data.tocoo().data == 0).any()))
    return declared


def _matched(
    imported: Imported,
    source: Source,
    declared: Declared,
    import_as: Callable[[Declared], Imported],
) -> Imported:
    """Imported again, if the data names or types an input otherwise than the model does."""
    may_be_spaced = imported.has_underscored_names and declared.names is None
    if may_be_spaced and (names := _names_with_spaces(imported.rules, source)):
        declared = replace(declared, names=names)
        imported = import_as(declared)
    if stored := _stored_booleans(imported.rules, source):
        imported = import_as(replace(declared, booleans=[*declared.booleans, *stored]))
    return imported


def _names_with_spaces(rules: Model, source: Source) -> list[str]:
    """The inputs as the data names them, if the model has _ for a space in any. Otherwise none."""
    spaced = {each.replace(" ", "_"): each for each in source.columns}
    names = [name if source.named(name) else spaced.get(name, name) for name in rules.schema.by_name]
    return [] if names == list(rules.schema.by_name) else names


def _stored_booleans(rules: Model, source: Source) -> list[str]:
    """The inputs that the model reads as 0 and 1, and that the data holds as false and true."""
    found = {each.name: source.named(each.name) for each in rules.used_features if each.kind is Kind.NUMBER}
    columns = {name: named[0] for name, named in found.items() if len(named) == 1}
    if not columns:
        return []
    batch, reader = source.read(list(columns.values())), column_reader(source)
    booleans = []
    for name, column in columns.items():
        with suppress(RulecError):  # Reading the data in earnest will say what is wrong.
            if (typed := reader.infer(batch, column)) and typed[0] is Kind.BOOLEAN:
                booleans.append(name)
    return booleans


def _require_fit(rules: Model, data: Dataset, answers: Outcomes, whole_numbers: Collection[str]) -> None:
    (_doubt_numbers if data.schema.is_numeric else _require_classes)(rules, data, answers)
    for name in whole_numbers:
        column = data.table.columns.get(name)
        if isinstance(column, OrderedColumn) and (np.floor(column.values) < column.values).any():
            raise RulecError(f"Column {shown(name)} has fractions, so it cannot be declared as whole numbers.")


def _doubt_numbers(rules: Model, data: Dataset, answers: Outcomes) -> None:
    fit = Deviance.of_answers(answers, data)
    sums = fit.sums
    if fit.value < 0 and abs(sums.expected - sums.actual) > _MOST_IMBALANCE * abs(sums.actual):
        warn(
            f"The model's answers add up to {figure(sums.expected)} on these rows, and the true values to "
            f"{figure(sums.actual)}. Check that it predicts {shown(rules.schema.target.name)} in those units, and "
            "check any exposure or offset."
        )


def _require_classes(rules: Model, data: Dataset, answers: Outcomes) -> None:
    found = [data.schema.classes[each] for each in np.flatnonzero(data.class_counts())]
    if not set(found) & set(rules.schema.classes):
        raise RulecError(
            f"The model gives {listing(rules.schema.classes)}, and the data has {listing(found)}. Label them alike."
        )
    if (fit := performance_of_answers(answers, data).value) < _SHARE_OF_CHANCE / len(data.schema.classes):
        warn(f"The model is right on only {percent(fit)} of the rows. Check its classes, and their order (--class).")
