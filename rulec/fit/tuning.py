"""The side cases of the pipeline, and their tuned constants: large tables, samples, and the luck of a search."""

from dataclasses import replace

import numpy as np

from rulec.core.arrays import Floats
from rulec.core.constraints import Constraints
from rulec.core.estimate import ConfidenceBound
from rulec.core.limits import FEW_ROWS
from rulec.core.model import Model
from rulec.core.rules import Rule
from rulec.core.settings import Settings
from rulec.core.tree import Tree
from rulec.data.table import Dataset
from rulec.data.units import OUTWEIGHS_FEW, without_heavy_rows
from rulec.evaluate.accuracy import Performance
from rulec.evaluate.figures import measure, optimism_of
from rulec.evaluate.statistics import SufficientStatistics
from rulec.fit.problem import Problem
from rulec.passes.order import sorted_by
from rulec.search.accuracy_rows import SearchData
from rulec.trees.subtrees import prune_cost_complexity, prune_reduced_error, prune_to_size

# More paths than this cost time, and add only rules that the search would not keep.
MOST_LEAVES, _ROWS_PER_LEAST_LEAF = 2000, 15_000
# On many rows, a split that is not significant is noise, and following it up would take most of the time.
_MANY_ROWS, _NOISE_LEVEL = 100_000, 0.001
# Boosting weights up the rows that are noise. A larger tree would offer rules for them.
_VOTING_LEAVES_PER_CLASS = 80
# A regression tree is only where the search starts.
_DEEPEST_REGRESSION, _REGRESSION_LEAVES = 7, 24

# How hard each route searches the real rows' noise, as fitted to the accuracy of rules on new rows.
_FREEDOM = {"grown": 0.55, "taught": 2.05, "searched": 2.9}


def growth_settings(settings: Settings, rows: int) -> Settings:
    """A tree that only offers rules to the search stops early on many rows."""
    if settings.searches and settings.min_leaf is None and rows > _ROWS_PER_LEAST_LEAF * 2:
        settings = replace(settings, min_leaf=rows / _ROWS_PER_LEAST_LEAF)
    if settings.searches and settings.chi_square is None and rows >= _MANY_ROWS:
        settings = replace(settings, chi_square=_NOISE_LEVEL)
    return settings


def for_number(settings: Settings, data: Dataset) -> Settings:
    """Only CART's splits serve a number. The mean of a smaller leaf would tell single rows."""
    heaviest = float(without_heavy_rows(data).row_weights.max(initial=0))
    least = max(settings.min_leaf or 0, FEW_ROWS, OUTWEIGHS_FEW * heaviest)
    if not settings.searches:
        return replace(settings, algorithm="cart", min_leaf=least)
    return replace(settings, algorithm="cart", min_leaf=least, max_depth=settings.max_depth or _DEEPEST_REGRESSION)


def leaves_for_voting(problem: Problem) -> int:
    """The most that the tree behind a boosted list keeps."""
    return round(_VOTING_LEAVES_PER_CLASS * len(problem.data.schema.classes) / min(problem.settings.brevity, 1))


def cut_back(tree: Tree, settings: Settings, pruning: Dataset | None, most_leaves: int) -> Tree:
    """Without the subtrees that the settings, or the search, have no use for."""
    if settings.cost_complexity is not None or settings.algorithm == "c45":
        # C4.5 always undoes the splits that mend no training error.
        tree = prune_cost_complexity(tree, settings.cost_complexity or 0.0)
    if pruning and settings.reduced_error:
        tree = prune_reduced_error(tree, pruning)
    most = round(_REGRESSION_LEAVES / min(settings.brevity, 1)) if tree.schema.is_numeric else most_leaves
    return prune_to_size(tree, min(most, MOST_LEAVES)) if settings.searches else tree


def within_depth(problem: Problem) -> Problem:
    """Edits must not make a rule longer than a path may be."""
    settings = problem.settings
    if settings.searches and settings.drop_conditions and (depth := settings.max_depth):
        return problem.constrained(max_conditions=min(depth, problem.constraints.max_conditions or depth))
    return problem


def sample_constraints(problem: Problem, data: SearchData) -> Constraints:
    """The least support shrinks with the share of the rows that were drawn, and with what each of them weighs."""
    constraints, share = problem.constraints, data.rows_drawn / problem.rows.rows
    return replace(constraints, min_support=constraints.min_support * share / problem.design_effect)


def confirmed(
    rules: Model, rows: SufficientStatistics, settings: Settings, costs: Floats, bound: ConfidenceBound
) -> Model:
    """Holds what was decided on a sample against all rows, as BOAT does (Gehrke and others, 1999).

    `rules` have been measured on `rows`. They are sorted anew, and lose those that all rows do not bear out.
    """

    def cost_of_each_answer(rule: Rule) -> Floats:
        assert rule.statistics
        return np.asarray(rule.statistics.decided @ costs)

    def cost(rule: Rule) -> float:
        return float(cost_of_each_answer(rule)[rules.schema.class_index[rule.label]])

    kept = rules.decision_list.with_rules(
        each for each in rules.rules if each.locked or (each.support or 0) >= settings.min_support
    )
    ordered = sorted_by(kept, lambda rule: rule.estimate or 0) if settings.sort else kept
    rules = measure(rules.with_list(ordered), rows, bound)
    sound = [each for each in rules.rules if each.locked or cost(each) <= cost_of_each_answer(each).min()]
    if len(sound) == len(rules.rules) or not settings.searches:
        return rules
    # The rows that they decided fall to the rules below, which may do no better.
    shorter = measure(rules.with_list(rules.decision_list.with_rules(sound)), rows, bound)
    return min(shorter, rules, key=lambda each: sum(map(cost, each.with_default)))


def optimism(
    model: Model, accuracy: Performance, data: SearchData, problem: Problem, earlier: float, *, are_new_rows: bool
) -> float:
    """How much the rows flatter the rules that they chose. Unless they are new, no less than they did `earlier`."""
    settings, evidence = problem.settings, accuracy.evidence / problem.bound.design_effect
    is_searched = settings.searches and (settings.refine or not are_new_rows)
    freedom = _FREEDOM["taught" if data.is_augmented else "searched" if is_searched else "grown"]
    found = optimism_of(freedom, 1 - accuracy.value, model.condition_count, evidence)
    return found if are_new_rows else max(found, earlier)
