"""The passes, in order. All are lossy, but for those that remove; `sort_by_estimate` is exact on a tree's own paths."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from rulec.core.constraints import Constraints
from rulec.core.progress import Progress
from rulec.core.rules import Rule, RuleList
from rulec.core.settings import Settings
from rulec.dsl.printer import spell_clauses
from rulec.passes.categories import forget_lone_categories, tidy
from rulec.passes.conditions import conform, drop_conditions
from rulec.passes.context import Change, Context
from rulec.passes.order import choose_default, sort_by_estimate
from rulec.passes.redundancy import deduplicate, remove_shadowed
from rulec.search.accuracy_list import AccuracySearch
from rulec.search.accuracy_rows import SearchData
from rulec.search.regression_list import regression_rules
from rulec.search.regression_pruning import RegressionShortener

Pass = tuple[str, Callable[[RuleList, Context], RuleList], bool]  # Its name, itself, and whether it is on.


@dataclass(frozen=True)
class Step:
    """The size of the list after a pass."""

    name: str
    rules: int
    conditions: int

    @classmethod
    def after(cls, name: str, rules: RuleList) -> "Step":
        return cls(name, len(rules.rules), rules.condition_count)


def run_passes(
    rules: RuleList, data: SearchData, settings: Settings, constraints: Constraints, progress: Progress, *, tidies: bool
) -> tuple[RuleList, tuple[Step, ...], tuple[Change, ...]]:
    """Rules from a file are not tidied: a route for missing values that a person wrote is meant, even if unused."""
    prunes, searches = settings.prune, settings.searches
    drops, deduplicates = prunes and settings.drop_conditions, prunes and settings.deduplicate
    # A pass without a name changes no size, and has no line in the trace.
    passes: list[Pass] = [
        ("conform", conform, bool(constraints.assertions)),
        ("drop conditions", drop_conditions, drops),
        ("tidy", tidy, drops and tidies),
        ("", forget_lone_categories, drops and tidies and not searches),
        ("remove duplicates", deduplicate, deduplicates),
        ("sort", sort_by_estimate, settings.sort),
        ("select", select, searches),
        ("", forget_lone_categories, searches and tidies),
        ("", tidy, searches and settings.refine),
        ("remove shadowed", remove_shadowed, deduplicates and not searches),
        ("choose the default", choose_default, prunes and settings.choose_default and not constraints.default),
    ]
    if data.units:
        passes = _of_numbers(passes, settings, tidies)
        rules, stated = data.units.standard_rules(rules), {each.id: each.outcome for each in rules.with_default}
        data = replace(data, more_candidates=rules.rules)
    changes: list[Change] = []
    context = Context(data.real_covers, data, settings, constraints, changes.append, progress)
    steps = [Step.after("start", rules)]
    for name, run, is_on in passes:
        if is_on:
            rules = run(rules, context)
            if name:
                steps.append(Step.after(name, rules))
    if data.units:
        usual = stated[rules.default.id]
        rules = RuleList.of(rules.schema, (replace(e, outcome=stated.get(e.id, usual)) for e in rules.with_default))
    return rules, tuple(steps), tuple(changes)


def _of_numbers(passes: list[Pass], settings: Settings, is_from_tree: bool) -> list[Pass]:
    """The values come last, from all rows. A list that keeps its cuts is best pruned in its own order."""
    skipped = {conform, choose_default, *(() if is_from_tree else (sort_by_estimate,))}
    if settings.searches and not (settings.refine and settings.sort):
        skipped |= {sort_by_estimate, *(() if settings.max_conditions else (drop_conditions,))}
    return [(name, run, is_on and run not in skipped) for name, run, is_on in passes]


def _regression_list(rules: RuleList, context: Context) -> Sequence[Rule]:
    """A rule keeps the id of one that it equals on the rows. `more_candidates` are the tree's own paths."""
    data, settings, constraints = context.data, context.settings, context.constraints
    if not (settings.refine and settings.sort):
        return RegressionShortener(data.real, settings, constraints).run(rules).rules
    offered = (*rules.rules, *constraints.offered)
    found = regression_rules(data.real, data.more_candidates, offered, settings, constraints, context.progress)
    ids = {context.covers.of(each.conditions).tobytes(): each.id for each in rules.rules}
    return [
        Rule(ids.pop(context.covers.of(each).tobytes(), f"found{number}"), each, 0.0)
        for number, each in enumerate(found, 1)
    ]


def select(rules: RuleList, context: Context) -> RuleList:
    """Keeps the rules that the search for the most accurate list chooses, in the form that it gives them."""
    if rules.schema.is_numeric:
        kept = {each.id: each for each in _regression_list(rules, context)}
    else:
        state = AccuracySearch(rules, context.data, context.settings, context.constraints, context.progress).run()
        kept = {each.rule.id: each.rule for each in state.chosen}
    start = {rule.id: rule for rule in rules.rules}
    for name, rule in start.items():
        if name not in kept:
            context.record(Change(name, "removed", "it mends too few errors for its size"))
        elif kept[name].conditions != rule.conditions:
            tests = kept[name].conditions
            context.record(Change(name, "refitted", " AND ".join(spell_clauses(tests, rules.schema)), tests=tests))
    return rules.with_rules(kept.values())
