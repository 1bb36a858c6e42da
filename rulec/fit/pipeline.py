"""The one road from rows to a model. `fit` is the whole of it, and the main road follows it in order.

    grow_tree -> rules_of_tree -> pruned: run_passes (prune, sort, search), then measure

A distilled model and the workbench join it at `rules_of_tree`; an imported tree and a file to prune, at `pruned`.
`passes/sequence.py` lists the passes, and `tuning.py` has the side cases.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

from rulec.core.errors import collected_remarks, counted
from rulec.core.model import Model
from rulec.core.progress import Progress
from rulec.core.rules import Provenance, RuleList
from rulec.core.settings import Settings, Stage
from rulec.core.tree import Tree
from rulec.core.values import NumberSet
from rulec.evaluate.accuracy import performance_of
from rulec.evaluate.figures import measure, with_expectations
from rulec.fit import tuning
from rulec.fit.additive import learn_bayes, learn_boosted
from rulec.fit.additive_number import learn_additive
from rulec.fit.augmentation import Teach, for_voting, with_soft_labels
from rulec.fit.averages import with_averages
from rulec.fit.bounds import with_bounds
from rulec.fit.constraints import require_kept, restrictions_of, with_constraints
from rulec.fit.facts import Fit, Grown, Making, Trace
from rulec.fit.problem import Problem, load
from rulec.fit.record import renumbered, with_development, with_first_baseline, with_names, with_settings
from rulec.fit.request import LEARNING, LEARNING_A_SUM, LEARNING_TO_RANK, Request
from rulec.fit.risk import learn_ranked
from rulec.fit.stability import noting, passed_spans, tell_of
from rulec.fit.validation import validate
from rulec.fit.values import tell_of_few_heavy_rows, with_values
from rulec.passes.sequence import run_passes
from rulec.search.accuracy_rows import SearchData
from rulec.trees.grower import grow


def fit(data: Any, target: Any, request: Request, progress: Progress) -> Fit:
    """Load, screen, learn, measure, validate, record."""
    learner = learner_for(request.as_given)
    settings = request.applied(learner.stages)
    with collected_remarks() as remarks, load(data, target, settings, progress, learner.needs_memory) as problem:
        training, held_out = problem.holdout_split()
        fitted, passed = _learn_from_current(training)
        fitted = validate(fitted, problem, held_out, learn)
        current = problem.outside(passed) if passed.intervals else problem
        model = with_first_baseline(with_averages(fitted.model, current.rows), current.stored or current.data)
        model = with_development(
            model, training.rows.outside(passed) if passed.intervals else training.rows, "training"
        )
        model = with_settings(with_names(model, settings.start), problem.settings, "learn")
        return replace(fitted, model=model, work=problem.work, remarks=tuple(remarks))


def learn(problem: Problem) -> Fit:
    """Screen, learn and measure. Validation does this again for each fold."""
    return _learn_from_current(problem)[0]


def _learn_from_current(whole: Problem) -> tuple[Fit, NumberSet]:
    """Where the rules' rates have changed, it learns without the times that have passed, and also gives those."""
    learner, problem, passed = learner_for(whole.settings), whole, NumberSet()
    if whole.data.times is not None and whole.settings.prune:
        # A quick first fit finds them. It seeks no goal, which a pattern that has passed would meet.
        scout = whole.trial(settings=replace(whole.settings, effort="fast", budget=None, min_precision=None))
        draft = learner.learn(scout.screened() if learner.screens else scout).model
        passed = NumberSet(passed_spans(draft, whole.rows))
        problem = whole.outside(passed) if passed.intervals else whole
    fitted = learner.learn(problem.screened() if learner.screens else problem)
    if passed.intervals and not whole.is_trial:
        lacking = tell_of(passed.intervals, whole.rows.rows - problem.rows.rows, whole.data)
        fitted = replace(fitted, model=noting(fitted.model, lacking))
    return fitted, passed


def learn_list(problem: Problem, teach: Teach = with_soft_labels, most_leaves: int = tuning.MOST_LEAVES) -> Fit:
    """Grow a tree, and make rules of it: on the same rows, or on those set aside for pruning."""
    growing, pruning = problem.pruning_split()
    data = growing.search_data()
    tree, rows = grow_tree(growing, data, pruning, most_leaves)
    grown_on = counted(rows, "weighted row" if growing.rows.is_weighted and not data.real.schema.exposure else "row")
    source = Provenance(
        f"{'regression' if data.units else problem.settings.algorithm} tree of {grown_on}", data=problem.tables
    )
    if pruning:
        return rules_of_tree(tree, pruning, replace(source, role="validation"), teach=teach)
    return rules_of_tree(tree, growing.priced_for_sample(), source, data, teach)


def grow_tree(
    problem: Problem, data: SearchData, pruning: Problem | None = None, most_leaves: int = tuning.MOST_LEAVES
) -> tuple[Tree, int]:
    """Also says how many rows it grew on."""
    counts, rows, progress = problem.tree_counts(data)
    settings = tuning.growth_settings(problem.settings, rows)
    if settings.prune and settings.min_leaf:
        settings = replace(settings, min_leaf=settings.min_leaf / problem.design_effect)
    units, unseen = data.units, pruning.weighted.data if pruning else None
    tree = grow(counts, data.real.schema, tuning.for_number(settings, data.guide) if units else settings, progress)
    unseen = units.standard_rows(unseen) if units and unseen else unseen
    tree = tuning.cut_back(tree, problem.settings, unseen, most_leaves)
    return units.own_tree(tree) if units else tree, rows


def rules_of_tree(
    tree: Tree, problem: Problem, source: Provenance, data: SearchData | None = None, teach: Teach | None = None
) -> Fit:
    """A rule for each path, pruned. The origin of `source` names the tree."""
    settings, data = problem.settings, data or problem.search_data()
    problem = tuning.within_depth(problem)
    if teach and not data.units and data.real.schema.features and data.real.rows > 1:
        data = teach(data, problem)
    paths = Model.of(tree.to_rules())
    made = Grown(source.origin, max(len(paths.rules), 1), settings.prune)
    provenance = replace(source, origin=f"{source.origin}, {'post-pruned' if settings.prune else 'exact'}")
    return renumbered(pruned(paths, problem, provenance, made, data), tree)


def pruned(
    model: Model,
    problem: Problem,
    provenance: Provenance,
    made: Making,
    data: SearchData | None = None,
    *,
    is_from_file: bool = False,
    are_new_rows: bool = False,
) -> Fit:
    """Prune, sort and search, perhaps on a sample, and then measure on all rows. New ones did not shape `model`."""
    settings, constraints, rows = problem.settings, problem.constraints, problem.rows
    data = data or problem.search_data()
    is_sample, on_sample = data.rows_drawn < rows.rows, tuning.sample_constraints(problem, data)

    model = replace(model, schema=rows.schema)
    start = replace(model.decision_list, default=constraints.default or model.decision_list.default)
    rules, steps, changes = run_passes(start, data, settings, on_sample, problem.progress, tidies=not is_from_file)
    model = model.with_list(rules)
    if data.units:
        model = _with_numbers(model, problem, start if is_from_file else None)
    elif constraints.leading or constraints.assertions:
        model = with_constraints(model, constraints)

    model = measure(model, rows, problem.bound)
    if is_sample and not data.units:
        model = tuning.confirmed(model, rows, settings, data.costs, problem.bound)
    proved = require_kept(model) if constraints.assertions else 0

    accuracy = performance_of(model, rows, is_measured=True)
    optimism = tuning.optimism(model, accuracy, data, problem, provenance.optimism, are_new_rows=are_new_rows)
    provenance = replace(problem.counted(provenance), optimism=optimism)
    trace = Trace(steps, changes, {rule.id: rule.id for rule in model.rules}, data.rows_drawn if is_sample else 0)
    return Fit(with_expectations(model, provenance), made, accuracy, proved, trace)


def _with_numbers(model: Model, problem: Problem, stated: RuleList | None) -> Model:
    """Rules that were `stated` in a file keep its assertions, and its numbers as far as the rows agree with them."""
    constraints, must_fall = problem.constraints, bool(problem.constraints.trends)
    if stated:
        constraints = restrictions_of(model.schema, model.assertions, constraints)
        values = [float(rule.label) for rule in stated.with_default if not rule.locked]
        must_fall = bool(constraints.trends) and values == sorted(values, reverse=True)
    elif not problem.is_trial:
        tell_of_few_heavy_rows(problem.rows.rows, float(problem.data.given_weights.mean()))
    model = model.with_decision_rules((*constraints.leading, *model.decision_rules))
    model = with_values(
        model, problem.rows, problem.bound.design_effect, keeps_stated=bool(stated), must_fall=must_fall
    )
    return with_bounds(model, constraints) if constraints.assertions else model


def _learn_boosted(problem: Problem) -> Fit:
    leaves = tuning.leaves_for_voting(problem)
    return learn_boosted(problem, lambda trial: learn_list(trial.screened(), for_voting, leaves).model)


class Learner(NamedTuple):
    """`stages` are those whose settings it reads. Unless it `needs_memory`, the rows may stay in their engine."""

    learn: Callable[[Problem], Fit]
    stages: frozenset[Stage] = LEARNING
    screens: bool = True
    needs_memory: bool = False


LEARNERS = {
    "c45": Learner(learn_list),
    "id3": Learner(learn_list),
    "cart": Learner(learn_list),
    "boost": Learner(_learn_boosted, needs_memory=True),
    "bayes": Learner(learn_bayes, screens=False, needs_memory=True),
    "additive": Learner(learn_additive, LEARNING_A_SUM, screens=False),
    "rank": Learner(learn_ranked, LEARNING_TO_RANK),
}


def learner_for(settings: Settings) -> Learner:
    return LEARNERS[settings.algorithm if settings.rank is None else "rank"]
