"""The passes, in order. All are lossy, but for `deduplicate`; `sort_by_estimate` is exact on a tree's own paths."""

from collections.abc import Callable
from dataclasses import dataclass

from rulec.core.options import Progress, PruneOptions
from rulec.core.rules import RuleList
from rulec.evaluate.covers import Covers
from rulec.evaluate.statistics import measure
from rulec.passes.context import Change, Context
from rulec.passes.deduplicate import deduplicate
from rulec.passes.default import choose_default
from rulec.passes.drop_conditions import drop_conditions
from rulec.passes.select import select
from rulec.passes.sort import sort_by_estimate
from rulec.passes.tidy import tidy


@dataclass(frozen=True)
class Pass:
    name: str
    run: Callable[[RuleList, Context], RuleList]
    enabled: Callable[[PruneOptions], bool]


PASSES = (
    Pass("drop conditions", drop_conditions, lambda options: options.prune and options.drop_conditions),
    Pass("tidy", tidy, lambda options: options.prune and options.drop_conditions and options.tidy),
    Pass("remove duplicates", deduplicate, lambda options: options.prune and options.deduplicate),
    Pass("sort", sort_by_estimate, lambda options: options.sort),
    Pass("select", select, lambda options: options.prune and options.select),
    Pass("choose the default", choose_default, lambda options: options.prune and options.choose_default),
)


@dataclass(frozen=True)
class Step:
    """The size of the list after a pass."""

    name: str
    rules: int
    conditions: int

    @classmethod
    def after(cls, name: str, rules: RuleList) -> "Step":
        return cls(name, len(rules.rules), rules.condition_count)


@dataclass(frozen=True)
class Pruned:
    rules: RuleList
    steps: tuple[Step, ...]
    changes: tuple[Change, ...]


def run_passes(rules: RuleList, covers: Covers, options: PruneOptions, progress: Progress) -> Pruned:
    """Ends by measuring the rules."""
    changes: list[Change] = []
    context = Context(covers, options, changes.append, progress)
    steps = [Step.after("start", rules)]
    for each in PASSES:
        if each.enabled(options):
            rules = each.run(rules, context)
            steps.append(Step.after(each.name, rules))
    return Pruned(measure(rules, covers, options.estimator), tuple(steps), tuple(changes))
