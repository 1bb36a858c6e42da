"""A file's rules on new rows: pruned, measured anew, or refitted with a few edits."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import pairwise
from os import PathLike
from pathlib import Path
from typing import Any

from rulec.core.arrays import Floats
from rulec.core.assertions import promises
from rulec.core.bands import as_cuts, as_ranges
from rulec.core.errors import RulecError, counted, listing, shown, warn
from rulec.core.model import Computed, Model
from rulec.core.progress import Progress, no_progress
from rulec.core.rules import Provenance, RowRole
from rulec.core.schema import Feature, Kind
from rulec.core.settings import Settings
from rulec.data.reader import Context, Inputs, Labels
from rulec.data.sources.datafile import DataFile
from rulec.data.table import Dataset
from rulec.engines.labelled import statistics_of
from rulec.evaluate.accuracy import performance_of
from rulec.evaluate.by_outcome import by_outcome
from rulec.evaluate.design_effect import as_evidence, cells_of, counting_groups, design_effect
from rulec.evaluate.figures import as_stated, measure, with_expectations
from rulec.evaluate.measurement import is_other_outcome, outcome_name, warn_of_mismatch
from rulec.evaluate.overlap import overlap_of
from rulec.evaluate.residuals import number_of
from rulec.evaluate.statistics import MemoryStatistics, SufficientStatistics, weighted_by_class
from rulec.fit.amounts import AmountRefitter
from rulec.fit.averages import with_current_averages
from rulec.fit.constraints import restrictions_of
from rulec.fit.facts import BaselineOnly, Fit, HeldBack, Making, Pruned, Refitted, Refreshed
from rulec.fit.pipeline import pruned
from rulec.fit.problem import Problem
from rulec.fit.record import with_baseline, with_recorded, with_settings
from rulec.fit.risk import threshold_of
from rulec.fit.stability import like_the_latest, noting
from rulec.fit.trends import without_lost_trends
from rulec.search.falling_pruning import Shortener
from rulec.search.loss import NUMBER_LOSSES, CostLoss, LogLoss, cost_matrix
from rulec.search.money import require_values
from rulec.search.refit import Refitter
from rulec.search.refit_evidence import RefitRows
from rulec.search.scores import measured_as_stated, rescored
from rulec.solver.proofs.prover import require_proved

_KEPT = (
    "class_weight", "costs", "max_rules", "max_conditions", "min_support", "budget", "min_precision", "value",
    "review_cost", "seed",
)  # fmt: skip
_SAMPLE_MARGIN = 4.0  # In standard errors, so that max_change holds on the rows that were not drawn.
_OPTIMISM = 0.3  # The rows chose only the edits.


@contextmanager
def weighted_rows(
    rules: Model, data: Any, target: Any, settings: Settings, progress: Progress, *, takes_any_outcome: bool = False
) -> Iterator[tuple[SufficientStatistics, Settings]]:
    """The file's column of weights serves if no other is given and the data has it. The settings then say so."""
    if rules.schema.is_numeric and settings.of_classes:
        raise RulecError(f"These rules give a number, and {settings.of_classes[0]} is for classes. Leave it out.")
    if rules.ranked is not None and settings.class_weight is not None:
        raise RulecError("class_weight would falsify the scores of a ranked file. Leave it out.")
    usual = rules.settings.get("weights")
    context = Context(settings.group, settings.time)
    with statistics_of(rules, data, target, settings.weights, (), progress, usual, context) as (rows, _):
        outcome = outcome_name(rules, target)
        is_own = takes_any_outcome or rules.schema.is_numeric or outcome == rules.schema.target.name
        if not is_own and is_other_outcome(rules, rows, outcome):
            raise RulecError(
                f"The values of {shown(outcome)} are not the rules' classes ({listing(rules.schema.classes)}), so they "
                "cannot shape the rules. Label them alike, or see that outcome's rates with eval."
            )
        if not rules.schema.is_numeric:
            warn_of_mismatch(rules, weighted_by_class(rows, settings.class_weight))
        yield rows, replace(settings, weights=usual) if settings.weights is None and rows.has_row_weights else settings


def prune(rules: Model, data: Any, target: Any, given: Settings, progress: Progress) -> Fit:
    locked = sum(rule.locked for rule in rules.rules)
    if given.max_rules is not None and given.max_rules < locked:
        raise RulecError(f"{counted(locked, 'rule is', 'rules are')} locked, so max_rules cannot be less.")
    earlier = rules.provenance.after("pruned again") if rules.provenance else Provenance("written by hand, pruned")
    settings = replace(given, choose_default=given.choose_default and not rules.decision_list.default.locked)
    with weighted_rows(rules, data, target, given, progress) as (rows, used):
        provenance = replace(earlier, role="pruning", data=tuple(dict.fromkeys((*earlier.data, rows.fingerprint()))))
        are_new = not rules.provenance or overlap_of(rules, rows).rows_are == "held-out"
        rows, lacking = like_the_latest(rules, rows)
        made = Pruned(len(rules.rules), rows.rows)
        if rules.ranked is None:
            problem = _problem(rows, settings, progress)
            fitted = pruned(rules, problem, provenance, made, is_from_file=True, are_new_rows=are_new)
        else:
            sample = rows.sample(settings.seed)
            effect = design_effect(sample, cells_of(rules, sample))
            limits = replace(settings, min_support=settings.min_support / effect)
            shorter = Shortener(rules, as_evidence(sample, effect), limits).run()
            fitted = _rescored(shorter, rows, replace(provenance, confidence_bound=settings.confidence_bound), made)
        model = with_baseline(noting(without_lost_trends(fitted.model), lacking), rows)
    require_proved(rules, model, "Write LOCKED before the rules that must stay as they are, and prune again.")
    before = {rule.id: rule.conditions for rule in rules.rules}
    if changed := [rule.id for rule in model.rules if rule.reason and rule.conditions != before[rule.id]]:
        warn(f"The rules {listing(changed)} lost conditions and kept their reasons. Check that those still hold.")
    kept: dict[str, Any] = {role: rules.settings.get(role) for role in ("group", "time") if getattr(used, role) is None}
    return replace(fitted, model=with_settings(model, replace(used, **kept), "prune"))


def _problem(rows: SufficientStatistics, settings: Settings, progress: Progress) -> Problem:
    if isinstance(rows, MemoryStatistics):
        return Problem(rows.given, settings, settings.limits, progress)
    return Problem(rows.sample(settings.seed), settings, settings.limits, progress, stored=rows)


def _with_needed_steps(rules: Model, data: Any, target: Any) -> Model:
    """Only a file on disk has cells, and can be read twice."""
    path = data.path if isinstance(data, DataFile) else data
    is_file = isinstance(path, str | PathLike) and Path(path).is_file()
    return Inputs.of(rules, data, target).with_needed_steps(rules) if is_file else rules


def refresh(rules: Model, data: Any, target: Any, settings: Settings) -> Fit:
    """New figures for the same rules. A number that they state changes only if the rows speak against it."""
    if dead := [rule.id for rule in rules.rules if any(each.values.is_empty for each in rule.conditions)]:
        raise RulecError(
            f"The rules {listing(dead)} can never hold, and saving would lose their tests. Mend them first."
        )
    rules = _with_needed_steps(rules, data, target)
    if not rules.is_fixed:
        with statistics_of(named := by_outcome(rules), data, Labels.NONE, None) as (every, _):
            baseline = with_baseline(named, every, has_truth=False).baseline
        return Fit(replace(rules, baseline=baseline), BaselineOnly(None))
    provenance = rules.provenance or _unrecorded(rules)
    if rules.provenance and not all(rule.current for rule in rules.decision_rules):
        provenance = provenance.after("edited")
    with weighted_rows(rules, data, target, settings, no_progress, takes_any_outcome=True) as (rows, used):
        if not rules.schema.is_numeric and is_other_outcome(rules, rows, outcome := outcome_name(rules, target)):
            return Fit(with_baseline(with_current_averages(rules, rows), rows, has_truth=False), BaselineOnly(outcome))
        # The optimism stays, since another table may well hold most of the training rows.
        overlap = overlap_of(rules, rows)
        role: RowRole = overlap.rows_are if overlap.rows_are in ("training", "mixed") else "reference"
        rows, lacking = like_the_latest(rules, rows)
        fitted = _rescored(rules, rows, replace(provenance, role=role), Refreshed(overlap))
        model = with_current_averages(without_lost_trends(fitted.model), rows)
        model = with_baseline(as_stated(noting(model, lacking), rules), rows)
    require_proved(rules, model, "The rates on these rows go against it. Change the rules or the assertion.")
    weighting = {"weights": used.weights, "class_weight": used.class_weight}
    pairs = zip(rules.decision_rules, model.decision_rules, strict=True)
    restated = tuple(new.id for old, new in pairs if old.stated_probabilities != new.stated_probabilities)
    return replace(fitted, model=with_recorded(model, weighting, "prune"), made=Refreshed(overlap, restated))


def _unrecorded(rules: Model) -> Provenance:
    """Rules that state numbers may have been learned, and parted from their evidence."""
    has_numbers = any(rule.stated_probabilities for rule in rules.decision_rules)
    return Provenance("not recorded" if has_numbers else "written by hand")


def _rescored(rules: Model, rows: SufficientStatistics, provenance: Provenance, made: Making) -> Fit:
    bound = counting_groups(provenance.confidence_bound, rules, rows)
    provenance, rules = (
        replace(provenance, rows=rows.rows, is_weighted=rows.is_weighted, confidence_bound=bound),
        replace(rules, schema=rows.schema),
    )
    if isinstance(rules.decision, Computed):
        rules = replace(rules, provenance=provenance)
    elif not rules.is_additive and rules.ranked is None:
        rules = with_expectations(measure(rules, rows, provenance.confidence_bound), provenance)
    else:
        rules = rescored(rules, rows, provenance.confidence_bound, keeps_stated=isinstance(made, Refreshed))
        rules = replace(rules, provenance=provenance)
        _warn_of_order(rules)
    return Fit(rules, made, performance_of(rules, rows, is_measured=True))


def _warn_of_order(rules: Model) -> None:
    if rules.ranks_money:
        return
    ordered = rules.bands if rules.is_additive else rules.decision_rules
    scores = [(rule.id, rule.score.value) for rule in ordered if rule.score and not rule.locked]
    if risen := [name for (_, above), (name, score) in pairwise(scores) if score > above]:
        warn(f"On these rows, the score rises at {listing(risen)}, past that of the rule above. Check the order.")


def refit(rules: Model, data: Any, target: Any, weights: Any, max_change: float, progress: Progress) -> Fit:
    given = Settings(weights=weights, **{name: rules.settings[name] for name in _KEPT if name in rules.settings})
    with weighted_rows(rules, data, target, given, progress) as (rows, _):
        overlap, table = overlap_of(rules, rows), rows.fingerprint()
        rows, lacking = like_the_latest(rules, rows)
        sample = rows.sample(given.seed)
        classes = () if rules.schema.is_numeric else rows.schema.classes
        if unknown := [each for each in classes if each not in rules.schema.classes]:
            effect = (
                "An edit may give such a class" if rules.ranked is None else "They count as not of the ranked class"
            )
            warn(f"Some rows are labelled {listing(unknown)}, which the rules do not know. {effect}.")
        absent = [each.name for each in sample.schema.features if each.name not in sample.table.columns]
        sample, model = sample.without(absent), replace(rules, schema=rows.schema)
        constraints = restrictions_of(model.schema, promises(model.assertions), given.limits)
        unusable = {*rules.settings.get("ignore", ()), *(e.name for e in sample.schema.features if e.kind is Kind.ANY)}
        context = {name for name in sample.schema.by_name if name in map(rules.settings.get, ("group", "time"))}
        constraints = replace(constraints, hidden=constraints.hidden | unusable | context)
        sizes = sample.row_weights / rows.factors[sample.schema.target.strata_of(sample.labels)]
        most = max_change * float(sizes.sum())
        if sample.rows < rows.rows:
            most = max(most - _SAMPLE_MARGIN * math.sqrt(max_change * (sizes @ sizes)), 0)
        repeats = design_effect(sample, cells_of(model, sample))
        refitter: Refitter | AmountRefitter
        weight = float(sizes.sum())
        if isinstance(model.decision, Computed):
            refitter = AmountRefitter(sample, sizes, most + 1e-9, repeats)
            model, held_back, missed_goal = refitter.run(model), refitter.held_back, None
        else:
            refitter = Refitter(_refit_rows(model, sample, sizes, given), given, constraints, most + 1e-9, repeats)
            model = _edited_by_cuts(model, refitter, progress)
            missed_goal = _missed_goal(refitter, model, given)
            held_back = [
                HeldBack(limit, each.rule, str(each), (refitter.moved + each.evidence.moved) / weight)
                for limit, each in refitter.held_back.items()
            ]
        made = Refitted(
            edits=tuple(refitter.edits),
            held_back=tuple(held_back),
            moved=refitter.moved / weight,
            max_change=max_change,
            missed_goal=missed_goal,
            rows=rows.rows,
            sampled_rows=sample.rows,
            overlap=overlap,
            has_costs=bool(given.costs),
            has_row_weights=rows.has_row_weights,
        )
        if not refitter.edits:
            return Fit(rules, made)
        edited = {each.rule for each in refitter.edits}
        if reasoned := [rule.id for rule in model.with_default if rule.reason and rule.id in edited]:
            warn(f"The rules {listing(reasoned)} were edited and kept their reasons. Check that those still hold.")
        model = noting(
            without_lost_trends(_measured(with_current_averages(_with_categories(model), rows), rows, table)), lacking
        )
        return Fit(with_baseline(as_stated(model, rules), rows), made)


def _edited_by_cuts(model: Model, refitter: Refitter, progress: Progress) -> Model:
    """In a table of ranges, a cut ends one band and starts the next. One edit moves both, and leaves no gap."""
    if not model.has_total:
        return refitter.run(model, progress)
    tables = {each.id: each for each in model.lists if as_ranges(as_cuts(each)) == each != as_cuts(each)}
    opened = tuple(as_cuts(each) if each.id in tables else each for each in model.lists)
    edited = refitter.run(replace(model, terms=opened), progress)
    return replace(edited, terms=tuple(as_ranges(each) if each.id in tables else each for each in edited.lists))


def _missed_goal(refitter: Refitter, model: Model, settings: Settings) -> tuple[float, float] | None:
    if model.ranked is None:
        return None
    share, precision = refitter.flagged(model)
    is_missed = share > (settings.budget or 1) or precision < (settings.min_precision or 0)
    return (share, precision) if is_missed else None


def _refit_rows(model: Model, sample: Dataset, sizes: Floats, settings: Settings) -> RefitRows:
    """A score decides the class only where it did so in the file, and there is no budget, floor or value."""
    if model.schema.is_numeric:
        return RefitRows(sample, sizes, NUMBER_LOSSES[number_of(model).loss], None, None)
    if model.ranks_money:
        require_values(sample, settings.value)
        rows = RefitRows(sample, sizes, LogLoss(), model.ranked, None)
        return rows.for_money(model, settings.review_cost, settings.budget is not None)
    costs, threshold = cost_matrix(sample, settings.costs), None
    if model.ranked is not None and settings.budget is None and settings.min_precision is None:
        own, other = (model.schema.class_index[each] for each in (model.ranked, model.decision_rules[-1].label))
        found = threshold_of(sample, settings, own, other) if own != other else 1.0
        free = [rule for rule in model.decision_rules if rule.score and not rule.locked]
        if all(rule.score and (rule.score.value > found) == (rule.outcome == model.ranked) for rule in free):
            threshold = found
    return RefitRows(sample, sizes, CostLoss(costs) if model.ranked is None else LogLoss(), model.ranked, threshold)


def _with_categories(model: Model) -> Model:
    """A rule may now name a category that the inputs did not declare."""

    def declared(feature: Feature) -> Feature:
        clauses = (clause for each in model.conditions if each.feature == feature.name for clause in each.clauses)
        named = {
            value for each in clauses for one in each.comparisons if "in" in one.operator for value in one.operands
        }
        return (
            replace(feature, categories=tuple(sorted({*feature.categories, *named}))) if feature.categories else feature
        )

    return replace(model, schema=replace(model.schema, features=tuple(map(declared, model.schema.features))))


def _measured(model: Model, rows: SufficientStatistics, table: str) -> Model:
    """Scores are part of the logic, so only the edits changed them."""
    earlier = model.provenance or _unrecorded(model)
    provenance = replace(
        earlier.after("refitted"),
        role="pruning",
        rows=rows.rows,
        data=tuple(dict.fromkeys((*earlier.data, table))),
        confidence_bound=counting_groups(earlier.confidence_bound, model, rows),
        is_weighted=rows.is_weighted,
        optimism=_OPTIMISM if model.ranked is None else 0.0,
    )
    if isinstance(model.decision, Computed):
        return replace(model, provenance=provenance)
    if not model.is_additive and model.ranked is None:
        return with_expectations(measure(model, rows, provenance.confidence_bound), provenance)
    return replace(measured_as_stated(model, rows, provenance.confidence_bound), provenance=provenance)
