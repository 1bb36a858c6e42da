"""One short model that stands in for a model: it is fitted to the model's answers on real and synthetic rows."""

from dataclasses import replace

import numpy as np

from rulec.core.arrays import Floats, Integers
from rulec.core.errors import counted
from rulec.core.layout import percent
from rulec.core.progress import Progress
from rulec.core.rules import Provenance
from rulec.core.settings import Settings
from rulec.data.samples import search_rows
from rulec.data.weights import class_position
from rulec.evaluate.accuracy import Accuracy, UnseenAccuracy
from rulec.evaluate.agreement import agreement, answers_to, performance_of_answers
from rulec.evaluate.figures import measure, with_expectations
from rulec.evaluate.money import net_gain
from rulec.evaluate.ranking import ranking_of
from rulec.evaluate.residuals import least_expected, number_of
from rulec.evaluate.statistics import MemoryStatistics
from rulec.fit.augmentation import THOROUGH, SoftLabels, augmented
from rulec.fit.facts import Distilled, DistilledRanking, Fit
from rulec.fit.pipeline import grow_tree, learn, rules_of_tree
from rulec.fit.problem import Problem
from rulec.fit.record import with_first_baseline
from rulec.fit.risk import learn_ranked
from rulec.search.accuracy_rows import SearchData, open_rows
from rulec.teachers.munge import SyntheticRows, munge
from rulec.teachers.oracle import Oracle


def distil(oracle: Oracle, settings: Settings, progress: Progress) -> Fit:
    """The search follows the model's answers. Figures and order follow the truth, where it is known."""
    problem = Problem.of(oracle.data, replace(settings, refine=True), progress)
    if problem.data is not oracle.data:
        oracle = oracle.with_data(problem.data)
    everything, holdout = np.arange(oracle.data.rows), settings.holdout
    staying, aside = problem.parts(holdout, "holdout") if holdout else (everything, everything)
    training = replace(problem.take(staying), tables=(oracle.fingerprint,) if oracle.has_truth else ())
    truth = "true values" if oracle.data.schema.is_numeric else "true classes"
    origin = f"approximation of the {oracle.name}{'' if oracle.has_truth else f', with its answers for {truth}'}"
    tested = f"{counted(len(aside), 'row')} {'held out from' if holdout else 'that shaped'} the rules"
    if settings.rank is None:
        learner = _numbers if oracle.data.schema.is_numeric else _list
        fitted = _tested(learner(oracle, training, staying, origin), oracle, aside, tested)
    else:
        fitted = _ranking_tested(
            _ranking(oracle, training, staying, origin), oracle, aside, tested, settings.review_cost
        )
    model = replace(fitted.model, schema=oracle.declared, comments=(f" An {origin}.", *fitted.model.comments))
    model = with_first_baseline(model, oracle.data, has_truth=oracle.has_truth)
    return replace(fitted, model=model, unseen=fitted.unseen if holdout else None)


def _list(oracle: Oracle, problem: Problem, positions: Integers, origin: str) -> Fit:
    """The problem's rows have these `positions` among the oracle's."""
    rows, settings = problem.data, problem.settings
    drawn = positions[search_rows(rows, settings.seed)]
    left, real = open_rows(rows if len(drawn) == rows.rows else oracle.data.take(drawn), problem.constraints)
    searched = drawn[left]
    answered = SearchData.of(replace(real, labels=oracle.ask({}, searched)), settings.costs)
    answered = replace(answered, rows_taken=len(drawn) - len(left))

    def ask(_: SearchData, problem: Problem) -> SearchData:
        problem.progress("Making synthetic rows", 0, 1)
        synthetic = munge(real, THOROUGH.rows_for(real), np.random.default_rng(settings.seed))
        sources = {name: searched[each[real.rows :]] for name, each in synthetic.sources.items()}
        answers = oracle.ask(sources, searched[synthetic.origin[real.rows :]])
        shares = (answers == np.arange(len(real.schema.classes))[:, None]).astype(np.float64)
        soft = SoftLabels(answered.real, np.arange(real.rows), np.ones(real.rows), synthetic, shares)
        return augmented(answered, soft, THOROUGH, problem).judged_by(real)

    tree, _ = grow_tree(problem, answered)
    fitted = rules_of_tree(tree, problem, Provenance(origin, data=problem.tables), answered.judged_by(real), ask)
    return replace(fitted, trace=replace(fitted.trace, tree=None))


def _numbers(oracle: Oracle, problem: Problem, positions: Integers, origin: str) -> Fit:
    """The usual learner takes the model's answers for labels. Synthetic rows would add more size than accuracy."""
    real, answers = problem.data, oracle.ask({}, positions)
    if number_of(real).loss != "squared":
        answers = np.maximum(answers, least_expected(float(np.average(real.labels, weights=real.weights))))
    fitted = learn(replace(problem, data=replace(real, labels=answers)))
    assert fitted.model.provenance
    provenance = replace(fitted.model.provenance, origin=origin)
    model = with_expectations(measure(fitted.model, problem.rows, problem.bound), provenance)
    accuracy = performance_of_answers(answers_to(model, real), real)
    return replace(fitted, model=model, accuracy=accuracy, trace=replace(fitted.trace, tree=None))


def _tested(fitted: Fit, oracle: Oracle, aside: Integers, tested: str) -> Fit:
    test = oracle.data.take(aside)
    ours, theirs = answers_to(fitted.model, test), oracle.ask({}, aside)
    share, accuracies = agreement(ours, theirs, test), [performance_of_answers(each, test) for each in (theirs, ours)]
    comment = f" It agrees with that model on {percent(share)} of {tested}, as first written."
    if test.schema.is_numeric:
        comment = f" Its R² against that model's answers is {share:.3f} on {tested}, as first written."
    return replace(
        fitted,
        model=replace(fitted.model, comments=(comment, *fitted.model.comments)),
        made=Distilled(oracle.name, tested, tuple(accuracies) if oracle.has_truth else ()),
        agreement=share,
        unseen=UnseenAccuracy("held-out", accuracies[1], tested) if oracle.has_truth else None,
    )


def _ranking(oracle: Oracle, problem: Problem, positions: Integers, origin: str) -> Fit:
    own = class_position(oracle.data.schema, problem.settings.rank, "a rank")

    def ask(kept: Integers, synthetic: SyntheticRows) -> Floats:
        sources = {name: positions[kept[each]] for name, each in synthetic.sources.items()}
        return oracle.probabilities(sources, positions[kept[synthetic.origin]], own)

    return learn_ranked(problem, f"in {origin}", ask)


def _ranking_tested(fitted: Fit, oracle: Oracle, aside: Integers, tested: str, review_cost: float) -> Fit:
    model, unseen, gain = fitted.model, None, None
    if oracle.has_truth and model.ranked is not None:
        test = MemoryStatistics(oracle.data.take(aside))
        unseen = UnseenAccuracy("held-out", Accuracy.of(model, test), tested, ranking_of(model, test, model.ranked))
        gain = net_gain([(model, test.data)], review_cost) if model.ranks_money else None
    return replace(fitted, made=DistilledRanking(unseen), unseen=unseen, gain=gain)
