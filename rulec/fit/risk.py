"""The learner of a risk list or points, with scores from all rows, and the cut that the goal asks for."""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from rulec.core.arrays import Floats, Mask
from rulec.core.bands import as_ranges
from rulec.core.errors import RulecError, counted, listing, shown, warn
from rulec.core.model import Model
from rulec.core.probabilities import Stated
from rulec.core.rules import DEFAULT_ID, Provenance, Rule, RuleList, Score
from rulec.core.scale import USUAL, Scale
from rulec.core.schema import Kind, Label
from rulec.core.settings import Settings
from rulec.data.table import Dataset
from rulec.data.weights import class_position
from rulec.dsl.printer import spell_value
from rulec.evaluate.accuracy import Accuracy
from rulec.evaluate.evaluator import answers_of
from rulec.evaluate.money import net_gain
from rulec.evaluate.statistics import SufficientStatistics
from rulec.fit.constraints import require_kept
from rulec.fit.facts import Fit, Learned
from rulec.fit.problem import Problem
from rulec.fit.record import with_ids
from rulec.fit.trends import with_trends
from rulec.search import points, soft_labels
from rulec.search.accuracy_rows import open_rows
from rulec.search.additive import AdditiveSearch
from rulec.search.directions import conforms, held_as_in_card, held_as_in_list
from rulec.search.falling_boundary import for_money, shaped
from rulec.search.falling_list import FallingSearch
from rulec.search.goal import Goal, cumulative
from rulec.search.loss import cost_matrix
from rulec.search.money import require_values
from rulec.search.scores import (
    belied,
    falling,
    in_order,
    mean_scores,
    measured_as_stated,
    rounded,
    scored,
    shortened,
    shrunk,
)
from rulec.search.soft_labels import RiskRows

_UNMOVED = 1e6  # The weight that keeps a locked rule's own score as it is when scores are pooled.
_OF_LISTS = (" The first rule that holds decides. SCORE is the probability of the ranked class on new rows.",)
_OF_POINTS = (
    " In each LIST, the first line that holds adds its points. The first rule below TOTAL that holds",
    " then decides. The SCALE turns the total into the odds against the ranked class.",
)
_OF_MONEY = (" The order is that of the money to expect, so a later rule may have a higher SCORE.",)
_DRAFTS = 3
_TRUST_IN_CURVE = 300.0  # In a band's own rows.


class Draft(NamedTuple):
    """A model with no scores yet, and what its rules hold by the search: their `priors`, each worth `trust` rows."""

    model: Model
    priors: Floats
    trust: float = 0.0


class Drafted(NamedTuple):
    """What the search `found`; that `model` below any knock-outs, with its `counts`; and the knock-outs' scores."""

    found: Draft
    model: Model
    counts: list[Any]
    searched: RiskRows
    stated: Floats


def learn_ranked(problem: Problem, origin: str | None = None, model: soft_labels.Teacher | None = None) -> Fit:
    """The search follows `model`, if there is one, which `origin` then names. Only a final fit fails its goal."""
    sample, rows, settings, is_final = problem.data, problem.rows, problem.settings, not problem.is_trial
    schema, class_counts = rows.schema, rows.statistics()
    own = class_position(schema, settings.rank, "a rank")
    if not 0 < class_counts[own] < class_counts.sum() and is_final:
        raise RulecError(f"Ranking {shown(schema.classes[own])} needs rows that have that class, and rows that do not.")
    other = int(np.where(np.arange(len(class_counts)) == own, -1, class_counts).argmax())
    label, constraints = schema.classes[own], problem.constraints
    if is_final and settings.scale:
        share = float(class_counts[own] / class_counts.sum())
        _require_adverse(Scale(*settings.scale), share, label, schema.classes[other])
    effect = problem.bound.design_effect
    goal = Goal(
        class_counts.sum() / effect, settings.budget, settings.min_precision, threshold_of(sample, settings, own, other)
    )
    goal, stated = _after_knock_outs(goal, rows, constraints.leading, label)
    if settings.value is not None and is_final:
        require_values(sample, settings.value)
    searched = _searched(problem, own, model)
    if settings.value is not None:
        goal = replace(goal, threshold=settings.review_cost / searched.price, is_money=True)
    found, draft, counts = _drafted(searched, problem, label, goal)
    finish = _with_cut_off if draft.scale else _with_scores
    ranked = finish(problem, Drafted(found, draft, counts, searched, stated), goal, schema.classes[other])
    kind = "points scorecard" if settings.algorithm == "points" else "risk list"
    origin = origin or f"of {counted(rows.rows, 'row')}"
    ranked = replace(ranked, provenance=problem.counted(Provenance(f"{kind} {origin}", data=problem.tables)))
    ranked = replace(ranked, terms=tuple(map(as_ranges, ranked.lists)))
    gain = net_gain([(ranked, sample)], settings.review_cost) if ranked.ranks_money else None
    proved = require_kept(ranked)
    if is_final and not ranked.ranks_money:
        ranked = with_trends(ranked)
    return Fit(ranked, Learned(rows.rows), Accuracy.from_figures(ranked, rows), proved, gain=gain)


def _require_adverse(scale: Scale, share: float, ranked: Label, other: Label) -> None:
    """Long odds against the class that most rows have would give the best applicants the fewest points."""
    cause = (
        f"Most rows are {shown(ranked)}, but a scale takes the ranked class to be the adverse one, and gives it the "
        f"fewest points. If it is the favourable one, rank {shown(other)}."
    )
    if share > USUAL and scale.odds > 1:
        even = f"{scale.points - scale.doubling * math.log2(scale.odds):g},1,{scale.doubling:g}"
        raise RulecError(f"{cause} If it is adverse, state the same scale at even odds: {even}.")
    if share > 1 / 2:
        warn(cause)


def _with_scores(problem: Problem, drafted: Drafted, goal: Goal, other: Label) -> Model:
    """Each rule states a score, and the first rules get the ranked class."""
    (found, draft, counts, searched, stated), settings = drafted, problem.settings
    deciders, first, label = draft.decision_rules, len(stated), draft.ranked
    assert label is not None
    _, priors, trust = found
    if settings.value is not None:
        worth, priors, trust = *_worth_and_risks(found, searched), searched.binned.trust
    sizes, hits = _evidence(drafted, problem)
    rates = np.append(stated, shrunk(sizes[first:], hits[first:], priors, trust))
    is_fixed = [bool(rule.score and rule.score.label == label) for rule in deciders]
    scores = _in_order(draft, rates, np.where(is_fixed, _UNMOVED * sizes.sum(), sizes), sizes, hits, problem)
    merits = scores[first:] if settings.value is None else worth
    flagged = first + _flagged(goal, sizes[first:], merits, is_final=not problem.is_trial)
    # A floor on precision was met by the scores as they are.
    is_promised = (np.arange(len(scores)) < flagged) & (settings.min_precision is not None)
    scores = shortened(scores, sizes, is_promised | is_fixed, 0.0 if draft.ranks_money else goal.threshold)
    outcomes = [rule.label if at < first else label if at < flagged else other for at, rule in enumerate(deciders)]
    return draft.with_decision_rules(
        scored(rule, Score(label, score), outcome, each, draft.schema, problem.bound)
        for rule, score, outcome, each in zip(deciders, scores.tolist(), outcomes, counts, strict=True)
    )


def _with_cut_off(problem: Problem, drafted: Drafted, goal: Goal, other: Label) -> Model:
    """A card, with the one of its cut-offs that the goal asks for."""
    found, draft, _, _, stated = drafted
    (sizes, hits), first, label = _evidence(drafted, problem), len(stated), draft.ranked
    assert label is not None
    on_scale = mean_scores(draft, problem.rows)[first:]
    # A floor and money rest on the rows near the cut-off too. Any other goal is met by the scores as they are stated.
    merits = found.priors if goal.is_money or goal.min_precision is not None else on_scale
    flagged = _flagged(goal, sizes[first:], merits, is_final=not problem.is_trial)
    is_fixed = [bool(rule.score and rule.score.label == label) for rule in draft.decision_rules]
    weights = np.where(is_fixed, _UNMOVED * sizes.sum(), sizes)
    rates = np.append(stated, on_scale)
    needs_bands = draft.ranks_money or _belied_by_order(draft, rates, weights, sizes, hits).any()
    if problem.settings.scale is None and needs_bands:
        # A scale's scores cannot give way to a knock-out's, as MORE or LESS may need. Those of bands can.
        # Nor do the odds follow a total that is partly for the value at stake.
        return _with_scores(problem, _banded(drafted, problem), goal, other)
    scores = _in_order(draft, rates, weights, sizes, hits, problem)[:first]
    scores = shortened(scores, sizes[:first], np.array(is_fixed[:first], bool) | (scores != list(map(rounded, stated))))
    knock_outs = (
        replace(rule, score=Score(label, each)) for rule, each in zip(draft.knock_outs, scores.tolist(), strict=True)
    )
    *cut_offs, default = draft.bands
    chosen = cut_offs[flagged - 1 : flagged] if flagged else []
    default = replace(default, outcome=label if flagged > len(cut_offs) else other)
    rules = with_ids((*knock_outs, *chosen))
    card = replace(draft, sharing=_sharing(problem.rows, label)).with_decision_rules((*rules, default))
    return measured_as_stated(card, problem.rows, problem.bound)


def _banded(drafted: Drafted, problem: Problem) -> Drafted:
    """Without its scale, and with only the cut-offs that leave each band rows enough."""
    first, draft = len(drafted.stated), drafted.model
    sizes = np.array([each.sum() for _, each in drafted.counts[first:]])
    starts = [0]
    for at in range(1, len(sizes)):
        if min(sizes[starts[-1] : at].sum(), sizes[at:].sum()) >= drafted.searched.binned.fewest:
            starts.append(at)
    rules = with_ids((*draft.knock_outs, *(draft.bands[at - 1] for at in starts[1:])))
    comments = _OF_MONEY if draft.ranks_money else ()
    draft = replace(draft, scale=None, comments=comments).with_decision_rules((*rules, draft.bands[-1]))
    priors = np.add.reduceat(drafted.found.priors * sizes, starts) / np.add.reduceat(sizes, starts)
    found = Draft(draft.with_decision_rules(draft.bands), priors, _TRUST_IN_CURVE)
    return drafted._replace(found=found, model=draft, counts=list(problem.rows.rule_statistics(draft)))


def _sharing(rows: SufficientStatistics, ranked: Label) -> Stated:
    """The other classes' shares of the rows that they have, if there are several."""
    counts = zip(rows.schema.classes, rows.statistics().tolist(), strict=True)
    others = {label: count for label, count in counts if label != ranked}
    shares = ((label, rounded(count / (sum(others.values()) or 1))) for label, count in others.items())
    return tuple(shares) if len(others) > 1 else ()


def _evidence(drafted: Drafted, problem: Problem) -> tuple[Floats, Floats]:
    """The rows that each rule decides, and their events, as if they were independent."""
    decided = np.array([each for _, each in drafted.counts]) / problem.bound.design_effect
    return decided.sum(axis=1), decided[:, drafted.model.schema.classes.index(drafted.model.ranked)]


def _belied_by_order(draft: Model, rates: Floats, weights: Floats, sizes: Floats, hits: Floats) -> Mask:
    """The rules to which MORE or LESS gives a score that their rows speak against."""
    scores = np.array(in_order(draft, rates, weights))
    is_bent = scores != in_order(replace(draft, assertions=()), rates, weights)
    return np.asarray(is_bent & belied(scores, sizes, hits))


def _in_order(draft: Model, rates: Floats, weights: Floats, sizes: Floats, hits: Floats, problem: Problem) -> Floats:
    if not problem.is_trial and (is_false := _belied_by_order(draft, rates, weights, sizes, hits)).any():
        names = listing(draft.decision_rules[at].id for at in np.flatnonzero(is_false))
        if draft.ranks_money:
            raise RulecError(
                f"MORE and LESS need scores that fall, but in order of money the rows speak against that for {names}. "
                "Leave out the assertion, or value."
            )
        raise RulecError(
            f"To keep MORE or LESS through the locked rules, {names} would need a score that the rows speak against. "
            "Drop that assertion or, if the order is policy, give start a RANK and each locked rule a SCORE beyond "
            "all others."
        )
    return np.array(in_order(draft, rates, weights))


def _drafted(searched: RiskRows, problem: Problem, label: Label, goal: Goal) -> tuple[Draft, Model, list[Any]]:
    """Also gives the draft below its knock-outs, and its counts on all rows.

    The search may see only a sample. If what it flags there proves too much for the budget, it aims lower.
    """
    settings, leading = problem.settings, problem.constraints.leading
    search = _points if settings.algorithm == "points" else _risk_list
    for _ in range(_DRAFTS):
        found = search(searched, problem, label, goal)
        *tested, default = found.model.decision_rules
        draft = found.model.with_decision_rules((*with_ids((*leading, *tested)), default))
        draft = replace(draft, assertions=problem.constraints.assertions)
        if settings.value is not None:
            draft = replace(
                draft,
                settings={"value": settings.value},
                comments=(*draft.comments, *(() if draft.scale else _OF_MONEY)),
            )
        counts = list(problem.rows.rule_statistics(draft))
        sizes = np.array([each.sum() for _, each in counts[len(leading) :]])
        seen, whole = (
            goal.use(each.cumsum() / each.sum()) for each in (_by_rule(found, searched, searched.binned.real[0]), sizes)
        )
        last = np.count_nonzero(seen <= goal.aim) - 1
        if last < 0 or whole[last] <= 1:
            break
        goal = replace(goal, aim=Goal.aim * seen[last] / whole[last])
    return found, draft, counts


def _by_rule(draft: Draft, searched: RiskRows, amounts: Floats) -> Floats:
    """The sums over the real rows of the search."""
    deciding = np.asarray(answers_of(draft.model, searched.table).deciding)
    return np.asarray(np.bincount(deciding, amounts, len(draft.priors)), np.float64)


def _worth_and_risks(draft: Draft, searched: RiskRows) -> tuple[Floats, Floats]:
    """For each rule, the money to expect of a row, and the teacher's probability."""
    weights, money = searched.binned.real
    sizes, caught, events = (_by_rule(draft, searched, each) for each in (weights, money, weights * searched.risks))
    return falling(shrunk(sizes, caught, draft.priors, draft.trust), sizes), events / np.maximum(sizes, 1e-9)


def _after_knock_outs(
    goal: Goal, rows: SufficientStatistics, leading: tuple[Rule, ...], label: Label
) -> tuple[Goal, Floats]:
    """Those that give the ranked class count towards the goal. Also gives their scores: as written, or measured."""
    if not leading:
        return goal, np.empty(0)
    decided = np.array(
        [
            each
            for _, each in rows.rule_statistics(Model.of(RuleList(rows.schema, leading, Rule(DEFAULT_ID, (), label))))
        ]
    )
    shares, hits = decided.sum(axis=1) / decided.sum(), decided[:, rows.schema.class_index[label]]
    measured = shrunk(decided.sum(axis=1), hits, hits, 0.0)
    scores = [
        rule.score.value if rule.score and rule.score.label == label else each
        for rule, each in zip(leading, measured, strict=False)
    ]
    taken = shares[:-1] * [rule.outcome == label for rule in leading]
    return replace(goal, left=shares[-1], taken=taken.sum(), found=taken @ measured[:-1]), np.array(scores)


def _searched(problem: Problem, own: int, model: soft_labels.Teacher | None) -> RiskRows:
    sample, rows, settings = problem.evidence(problem.data), problem.rows, problem.settings
    constraints, schema = problem.constraints, rows.schema
    if len(schema.classes) > 2 and any(each.label != schema.classes[own] for each in constraints.trends):
        raise RulecError(
            f"Among more than two classes ({listing(schema.classes)}), MORE and LESS can be kept only for the ranked "
            f"class. Turn each assertion round so that it KEEPS {spell_value(schema.classes[own])}, or leave out rank."
        )
    ways = {each.name: constraints.directions(each.name, schema.classes[own]) for each in schema.features}
    # Numbers that are codes have no ranges to hold to a direction.
    stuck = {
        each.name for each in schema.features if len(ways[each.name]) > (each.kind is Kind.TEXT or not each.categories)
    }
    left, data = open_rows(sample, replace(constraints, hidden=constraints.hidden | stuck))
    support = settings.min_support * sample.class_counts().sum() / rows.statistics().sum()
    asked = (lambda kept, synthetic: model(left[kept], synthetic)) if model else None
    searched = soft_labels.risk_rows(data, own, settings, support, asked)
    directions = [sum(ways[each.feature.name]) for each in searched.binned.inputs]
    return searched._replace(binned=replace(searched.binned, directions=directions))


def _flagged(goal: Goal, sizes: Floats, scores: Floats, *, is_final: bool) -> int:
    flagged, (shares, precisions) = goal.flagged(sizes, scores), cumulative(sizes, scores)
    if goal.has_room(shares[flagged - 1] if flagged else 0.0):
        goal = replace(goal, aim=1.0)
        flagged = goal.flagged(sizes, scores)
    least = 0.0 if goal.taken else shares[0]  # The knock-outs alone may meet the goal.
    is_wanted = goal.min_precision is not None or scores[0] > goal.threshold
    if is_final and not flagged and is_wanted and (shortfall := goal.shortfall(least, precisions[0])):
        if len(sizes) > 1 or goal.min_precision is not None or goal.taken:
            raise RulecError(shortfall)
        warn("No rule ranks these rows better than chance, so none is flagged. Give more rows, or other inputs.")
    if is_final and flagged and not goal.admits(shares, precisions)[flagged - 1]:
        warn("The rules meet the goal only narrowly for so few rows, so a batch of new rows may well miss it.")
    return flagged


def threshold_of(data: Dataset, settings: Settings, own: int, other: int) -> float:
    """The score above which flagging a row costs less than not."""
    if settings.costs is None:
        return 0.5 if settings.budget is None and settings.min_precision is None else 0.0
    costs, others = cost_matrix(data, settings.costs), np.delete(data.class_counts(), own) + 1e-9
    saved = costs[own, other] - costs[own, own]
    wasted = np.average(np.delete(costs[:, own] - costs[:, other], own), weights=others)
    if saved <= 0:
        raise RulecError("By these costs, giving the ranked class never pays. Make a miss cost more than a find.")
    return float(max(wasted, 0) / (max(wasted, 0) + saved))


def _risk_list(given: RiskRows, problem: Problem, ranked: Label, goal: Goal) -> Draft:
    rows, settings, progress, searched = problem.rows, problem.settings, problem.progress, given.binned
    search = FallingSearch(searched, problem.constraints, settings.brevity)
    offered = (
        problem.constraints.conformed(replace(each, outcome=ranked), rows.schema)
        for each in problem.constraints.offered
    )
    search.offered = [search.splits.nearest(each.conditions, given.table) for each in offered]
    best = search.run(progress)
    if not goal.is_money:
        held = held_as_in_list(search.splits, best.rules)
        free, search = search, FallingSearch(held, problem.constraints, settings.brevity)
        search.offered = [each for each in free.offered if conforms(held, [each])]
        best = best if conforms(held, best.rules) else search.run(progress)
    best = shaped(search, best, goal)
    found = for_money(search, best, goal, given.risks, settings.brevity) if goal.is_money else best.rules
    rules = tuple(Rule(f"r{number}", search.splits.conditions(each), ranked) for number, each in enumerate(found, 1))
    soft, _ = searched.by_group(search.splits.deciding(found), len(found) + 1)
    draft = Model.of(RuleList(rows.schema, rules, Rule(DEFAULT_ID, (), ranked)), comments=_OF_LISTS, ranked=ranked)
    return Draft(draft, searched.loss.value(soft), searched.trust)


def _points(given: RiskRows, problem: Problem, ranked: Label, goal: Goal) -> Draft:
    rows, settings, progress, searched = problem.rows, problem.settings, problem.progress, given.binned
    if not goal.is_money:
        free = AdditiveSearch(searched, problem.constraints, settings.brevity).run(progress)
        searched = held_as_in_card(searched, free)
    asked = None if settings.scale is None else Scale(*settings.scale)
    search = AdditiveSearch(searched, problem.constraints, settings.brevity)
    whole = points.whole_points(search, goal, asked.doubling if asked else None, progress)
    card = points.scorecard(whole, given._replace(binned=searched), rows.schema, ranked, problem.constraints, asked)
    return Draft(replace(card, comments=_OF_POINTS), whole.rates)
