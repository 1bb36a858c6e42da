"""From a table to rules, with an accuracy on unseen rows if asked."""

from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from rulec.core.errors import RulecError, counted, shown
from rulec.core.options import COUNT, FOLDS, SHARE, CardOptions, Progress, PruneOptions, TreeOptions, no_progress
from rulec.core.rules import Provenance, RowRole, RuleList
from rulec.core.schema import Schema
from rulec.core.scorecard import Scorecard, only_list
from rulec.core.tree import Tree
from rulec.data.sampling import folds, set_aside
from rulec.data.table import Dataset
from rulec.data.weighting import ClassWeights
from rulec.evaluate.accuracy import Accuracy, UnseenAccuracy
from rulec.evaluate.tally import MemoryTally, Tally, weighted_by_class
from rulec.fit.augmentation import with_taught_rows
from rulec.fit.bayes import naive_bayes
from rulec.fit.boosting import boosted
from rulec.fit.history import History, SizePoint
from rulec.fit.pruning import Made, practice_for, prune_tree
from rulec.passes.search_data import Practice
from rulec.trees.counts import CountSource
from rulec.trees.grow import grow
from rulec.trees.memory import MemoryCounts
from rulec.trees.trim import prune_cost_complexity, prune_reduced_error, prune_to_size

# More paths than this cost time, and add only rules that the search would not keep.
_MOST_LEAVES, _ROWS_PER_LEAST_LEAF = 2000, 15_000
# On many rows, a split that is not significant is noise, and following it up would take most of the time.
_MANY_ROWS, _NOISE_LEVEL = 100_000, 0.001
_BREVITIES = (0.25, 0.5, 1.0, 2.0, 3.0, 5.0, 10.0, 20.0)
_SIZE_FOLDS = 5


@dataclass(frozen=True)
class Plan:
    tree: TreeOptions
    pruning: PruneOptions
    validation: Dataset | float | None = None
    holdout: float | None = None
    cv: int | None = None
    seed: int = 0
    sizes: bool = False
    card: CardOptions | None = None
    class_weight: ClassWeights = None

    def weighted(self, data: Dataset) -> MemoryTally:
        return weighted_by_class(MemoryTally(data), self.class_weight)

    def __post_init__(self) -> None:
        if not isinstance(self.validation, Dataset):
            SHARE.require("validation", self.validation)
        SHARE.require("holdout", self.holdout)
        FOLDS.require("cv", self.cv)
        COUNT.require("seed", self.seed)
        is_plain = (self.tree, self.pruning, self.validation, self.sizes) == (
            TreeOptions(),
            PruneOptions(refine=True),
            None,
            False,
        )
        if self.card and self.card.algorithm == "bayes" and not is_plain:
            raise RulecError("Naive Bayes grows no tree and prunes nothing. Leave out the settings for those.")
        if self.holdout and self.cv:
            raise RulecError("Give holdout or cv, not both.")
        if self.tree.reduced_error and self.validation is None:
            raise RulecError("Reduced-error pruning needs a validation set: give a table, or a share such as 0.3.")


def require_classes(data: Tally) -> None:
    present = np.flatnonzero(data.class_counts())
    if len(present) < 2:
        raise RulecError(
            f"The target {shown(data.schema.target)} has a single class, {shown(data.schema.classes[present[0]])}. "
            "Rules tell classes apart, so give rows of at least two."
        )


def learn_rules(data: Dataset, plan: Plan, progress: Progress) -> Made:
    require_classes(plan.weighted(data))
    tables: tuple[str, ...] = (data.fingerprint(),)
    if isinstance(plan.validation, Dataset):
        tables += (plan.validation.fingerprint(),)
        data = data.with_classes(plan.validation.schema.classes)

    made = _measured(data, plan, tables, progress)
    measure = "weighted accuracy" if plan.class_weight or data.weights is not None else "accuracy"
    return (
        Made(made.rules, replace(made.history, sizes=_size_table(data, plan, progress), _sized_by=measure))
        if plan.sizes
        else made
    )


def _measured(data: Dataset, plan: Plan, tables: tuple[str, ...], progress: Progress) -> Made:
    if plan.holdout:
        training, test = set_aside(data, plan.holdout, plan.seed, "holdout")
        made = _fit(training, plan, tables, progress)
        accuracy = Accuracy.of(made.rules, plan.weighted(test))
        return _with_unseen(made, UnseenAccuracy("held-out", accuracy, counted(test.rows, "held-out row")))
    made = _fit(data, plan, tables, progress)
    if plan.cv:
        rows = f"unseen rows, by {plan.cv}-fold cross-validation of these settings"
        return _with_unseen(
            made, UnseenAccuracy("cross-validated", _cross_validate(data, plan, plan.cv, progress), rows)
        )
    return made


def _scorecard(data: Dataset, plan: Plan, options: CardOptions, tables: tuple[str, ...], progress: Progress) -> Made:
    weighted = plan.weighted(data)
    data = weighted.data
    if options.algorithm == "bayes":
        card, source = naive_bayes(data, options.smoothing, options.priors), "naive Bayes"
    else:
        card = _boosted(data, plan, options.trials, progress)
        source = counted(len(card.terms), "boosted list")
    origin = Provenance(f"{source} of {counted(data.rows, 'row')}", data=tables)
    fit, rows = Accuracy.of(card, weighted), f"the {counted(data.rows, 'training row')}; expect less on new ones"
    size = f"{counted(len(card.rules), 'rule')} and {counted(card.condition_count, 'condition')}"
    opening = f"A scorecard of {counted(len(card.terms), 'term')}, with {size}: {origin.origin}."
    return Made(replace(card, provenance=origin), History(fit.value, _opening=opening, _findings=(fit.line(rows),)))


def _boosted(data: Dataset, plan: Plan, trials: int, progress: Progress) -> Scorecard:
    """Boosting follows weighted errors, so costs become weights, and only their differences within a class stay."""
    practice, pruning = Practice.of(data, plan.pruning.costs), plan.pruning
    if (stakes := practice.stakes) is not None:
        pairs, left = product(data.schema.classes, data.schema.classes), practice.costs / stakes[:, None]
        pruning = replace(pruning, costs=dict(zip(pairs, left.ravel().tolist(), strict=True)))

    def member(rows: Dataset, noise: float) -> RuleList:
        settings = replace(pruning, brevity=pruning.brevity * noise)
        return only_list(
            _fit(rows, replace(plan, card=None, class_weight=None, pruning=settings), (), no_progress).rules, ""
        )

    return boosted(practice.guide, member, trials, progress)


def _fit(data: Dataset, plan: Plan, tables: tuple[str, ...], progress: Progress) -> Made:
    if plan.card:
        return _scorecard(data, plan, plan.card, tables, progress)
    validation = plan.validation
    if not (validation is None or isinstance(validation, Dataset)):
        data, validation = set_aside(data, validation, plan.seed, "validation")
    rows = plan.weighted(data)
    validating = plan.weighted(validation) if validation else None
    validation = validating.data if validating else None
    practice = practice_for(rows, plan.pruning, plan.seed)
    tree = grown_tree(MemoryCounts(practice.guide), data.schema, practice.real.rows, validation, plan, progress)
    source = tree_name(plan, practice.real.rows, rows.is_weighted)
    if validating:
        rows = validating
        practice = practice_for(rows, plan.pruning, plan.seed)
    return rules_from(tree, rows, practice, plan, source, tables, progress)


def tree_name(plan: Plan, rows: int, is_weighted: bool) -> str:
    return f"{plan.tree.algorithm} tree of {counted(rows, 'weighted row' if is_weighted else 'row')}"


def rules_from(
    tree: Tree, rows: Tally, practice: Practice, plan: Plan, source: str, tables: tuple[str, ...], progress: Progress
) -> Made:
    practice, pruning = replace(practice, test_costs=plan.tree.attribute_costs), plan.pruning
    if pruning.searches and pruning.drop_conditions and (depth := plan.tree.max_depth):
        # Edits must not make a rule longer than a path may be.
        pruning = replace(pruning, max_conditions=min(depth, pruning.max_conditions or depth))
    if pruning.effort == "thorough":
        practice = with_taught_rows(practice, plan.tree, pruning, plan.seed, progress)
    role: RowRole = "training" if plan.validation is None else "validation"
    return prune_tree(tree, rows, pruning, source, role, tables, progress, practice)


def grown_tree(
    counts: CountSource, schema: Schema, rows: int, validation: Dataset | None, plan: Plan, progress: Progress
) -> Tree:
    options = plan.tree
    if plan.pruning.searches and options.min_leaf is None and rows > _ROWS_PER_LEAST_LEAF * 2:
        options = replace(options, min_leaf=rows / _ROWS_PER_LEAST_LEAF)
    if plan.pruning.searches and options.chi_square is None and rows > _MANY_ROWS:
        options = replace(options, chi_square=_NOISE_LEVEL)
    tree = grow(counts, schema, options, progress)
    if plan.tree.cost_complexity is not None or plan.tree.algorithm == "c45":
        # C4.5 always undoes the splits that mend no training error.
        tree = prune_cost_complexity(tree, plan.tree.cost_complexity or 0.0)
    if validation and plan.tree.reduced_error:
        tree = prune_reduced_error(tree, validation)
    return prune_to_size(tree, _MOST_LEAVES) if plan.pruning.searches else tree


def _size_table(data: Dataset, plan: Plan, progress: Progress) -> tuple[SizePoint, ...]:
    points = []
    for done, brevity in enumerate(_BREVITIES):
        progress("Trying sizes", done, len(_BREVITIES))
        trial = replace(plan, pruning=replace(plan.pruning, brevity=brevity))
        rules = _fit(data, trial, (), no_progress).rules
        unseen = _cross_validate(data, trial, plan.cv or _SIZE_FOLDS, no_progress)
        points.append(SizePoint(brevity, len(rules.rules), rules.condition_count, unseen.value))
    return tuple(points)


def _cross_validate(data: Dataset, plan: Plan, count: int, progress: Progress) -> Accuracy:
    """The folds are pooled before the classes are weighted, as a small fold may lack a class."""
    right = np.zeros(len(data.schema.classes))
    for fold, (training, test) in enumerate(folds(data, count, plan.seed)):
        progress("Cross-validating", fold, count)
        right += Accuracy.of(_fit(training, plan, (), no_progress).rules, MemoryTally(test)).right
    factors = plan.weighted(data).factors
    return Accuracy(right * factors, data.class_counts() * factors, factors, data.weights is not None)


def _with_unseen(made: Made, unseen: UnseenAccuracy) -> Made:
    findings = (*made.history._findings, unseen.accuracy.line(unseen.rows))
    history = replace(made.history, unseen_accuracy=unseen.accuracy.value, _unseen=unseen, _findings=findings)
    return Made(made.rules, history)
