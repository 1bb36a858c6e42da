"""What to expect of some settings on unseen rows: a holdout, cross-validation, and the table of sizes."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from rulec.core.arrays import Floats
from rulec.core.errors import counted, note, shown
from rulec.core.layout import percent
from rulec.core.model import Model
from rulec.core.settings import Settings
from rulec.data.table import Dataset
from rulec.evaluate.accuracy import Accuracy, Deviance, Performance, UnseenAccuracy, performance_of
from rulec.evaluate.evaluator import numbers_of
from rulec.evaluate.money import net_gain
from rulec.evaluate.ranking import Ranking, event_of, over_folds, ranking_of
from rulec.evaluate.residuals import Residuals, number_of, row_residuals
from rulec.evaluate.statistics import MemoryStatistics, SufficientStatistics
from rulec.fit.facts import AssertionCost, Fit, SizePoint, Sizes
from rulec.fit.problem import Problem

Learn = Callable[[Problem], Fit]
Test = tuple[Model, Dataset]  # A model, and rows that it has not seen.


_BREVITIES = (0.25, 0.5, 1.0, 2.0, 3.0, 5.0, 10.0, 20.0)
_SIZE_FOLDS = 5


_DOMINANT = 2 / 3  # A table is imbalanced if one class has this share.
_FEWEST_EVENTS = 10  # Fewer are too few to rank.
_LITTLE = 0.25
_FEW_FLAGGED = 0.1


def validate(fitted: Fit, problem: Problem, held_out: Problem | None, learn: Learn) -> Fit:
    """With whatever `holdout`, `cv` and `sizes` ask for."""
    settings, tests = problem.settings, list[Test]()
    if held_out:
        tests = [(fitted.model, held_out.data)]
        fitted = replace(fitted, unseen=_on_holdout(fitted.model, problem, held_out))
    elif settings.cv:
        accuracy, ranking, tests = _cross_validate(problem, settings.cv, learn)
        rows = f"unseen rows{_apart(problem)}, by {settings.cv}-fold cross-validation of these settings"
        costs = tuple(_assertion_costs(problem, settings.cv, learn, accuracy, ranking))
        fitted = replace(
            fitted, unseen=UnseenAccuracy("cross-validated", accuracy, rows, ranking), assertion_costs=costs
        )
    if tests and fitted.gain:
        fitted = replace(fitted, gain=net_gain(tests, settings.review_cost))
    _suggest_ranking(fitted.model, problem.rows, settings)
    if settings.sizes:
        is_weighted = bool(settings.class_weight) or problem.data.weights is not None
        fitted = replace(fitted, sizes=Sizes(tuple(_size_points(problem, learn)), is_weighted))
    return fitted


def _apart(problem: Problem) -> str:
    """How the test rows differ from those that were learned from."""
    ways = {"later in time": problem.data.times, "of other groups": problem.data.groups}
    found = [way for way, column in ways.items() if column is not None]
    return f" ({' and '.join(found)})" if found else ""


def _on_holdout(model: Model, problem: Problem, held_out: Problem) -> UnseenAccuracy:
    accuracy, test = performance_of(model, held_out.rows), held_out.data
    ranking = None
    if isinstance(accuracy, Accuracy):
        ranking = ranking_of(model, MemoryStatistics(test), event_of(model, MemoryStatistics(problem.data)))
    return UnseenAccuracy("held-out", accuracy, counted(test.rows, "held-out row") + _apart(problem), ranking)


def _cross_validate(problem: Problem, count: int, learn: Learn) -> tuple[Performance, Ranking | None, list[Test]]:
    tests = []
    for fold, (training, test) in enumerate(problem.folds(count)):
        problem.progress("Cross-validating", fold, count)
        tests.append((learn(training).model, test))
    if problem.data.schema.is_numeric:
        return _pooled_numbers(tests), None, tests
    return *_pooled_classes(tests, problem), tests


def _pooled_numbers(tests: list[Test]) -> Deviance:
    """Against the mean of all the folds, as that of a small one is itself a good fit."""
    models, folds = zip(*tests, strict=True)
    answers = np.concatenate([numbers_of(model, test.table).values for model, test in tests])
    actual, weights = np.concatenate([(each.labels, each.row_weights) for each in folds], axis=1)
    target = number_of(models[0])
    sums = Residuals(*row_residuals(target, actual, answers, weights).sum(axis=1).tolist())
    return Deviance(sums, target, folds[0].weights is not None)


def _pooled_classes(tests: list[Test], problem: Problem) -> tuple[Accuracy, Ranking]:
    """The folds are pooled before the classes are weighted, as a small fold may lack a class."""
    data, factors = problem.data, problem.rows.factors
    right, tested = np.zeros((2, len(data.schema.classes)))
    rankings, weights = [], []
    for model, test in tests:
        rows = MemoryStatistics(test)
        confusion = rows.confusions(model)[None]
        right += confusion.diagonal()
        tested += test.class_counts()
        rankings.append(ranking_of(model, rows, event_of(model, MemoryStatistics(data)), confusion))
        weights.append(float(confusion.sum()))
    accuracy = Accuracy(right * factors, tested * factors, factors, data.weights is not None)
    return accuracy, over_folds(rankings, weights)


def _assertion_costs(
    problem: Problem, count: int, learn: Learn, accuracy: Performance, ranking: Ranking | None
) -> Iterator[AssertionCost]:
    for done, (text, constraints) in enumerate(problem.without_each_assertion.items()):
        problem.progress("Trying without each assertion", done, len(problem.without_each_assertion))
        free_accuracy, free_ranking, _ = _cross_validate(problem.trial(constraints=constraints), count, learn)
        auc = (free_ranking.auc or 0) - (ranking.auc or 0) if ranking and free_ranking else None
        yield AssertionCost(text, free_accuracy.value - accuracy.value, auc)


def _size_points(problem: Problem, learn: Learn) -> Iterator[SizePoint]:
    for done, brevity in enumerate(_BREVITIES):
        problem.progress("Trying sizes", done, len(_BREVITIES))
        trial = problem.trial(settings=replace(problem.settings, brevity=brevity))
        model = learn(trial).model
        unseen, *_ = _cross_validate(trial, problem.settings.cv or _SIZE_FOLDS, learn)
        yield SizePoint(brevity, len(model.rules), model.condition_count, unseen.value)


def _suggest_ranking(rules: Model, rows: SufficientStatistics, settings: Settings) -> None:
    """Says so if accuracy is the wrong goal. Class weights and costs show that the user has thought of that already."""
    if rules.schema.is_numeric or rules.ranked is not None or settings.class_weight or settings.costs:
        return
    counts = rows.statistics()
    rare = [at for at in np.argsort(counts, kind="stable")[:-1] if counts[at] >= _FEWEST_EVENTS]
    if not rare or counts.max() < _DOMINANT * counts.sum():
        return
    confusion = _confusion(rules, rows)
    for at in (each for each in rare if confusion[each].any()):
        recall, flagged = confusion[at, at] / confusion[at].sum(), confusion[:, at].sum() / confusion.sum()
        if recall < _LITTLE or (recall < 0.5 and flagged <= _FEW_FLAGGED):
            label, found = shown(rows.schema.classes[at]), f"only {percent(recall)}" if recall else "none"
            note(
                f"The class {label} is {percent(counts[at] / counts.sum())} of the rows, and the rules find {found} "
                "of it. They aim at accuracy, which a rare class hardly moves. To put the rows that are most likely "
                f"to be {label} first, learn with --rank {label}."
            )
            return


def _confusion(rules: Model, rows: SufficientStatistics) -> Floats:
    """A list has just been measured, which spares a pass over the rows."""
    if not rules.decision_rules:
        return rows.confusions(rules)[None]
    confusion = np.zeros((len(rows.schema.classes),) * 2)
    for rule in rules.decision_rules:
        assert rule.statistics
        confusion[:, rows.schema.class_index[rule.label]] += rule.statistics.decided
    return confusion
