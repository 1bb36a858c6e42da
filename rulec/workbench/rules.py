"""From a draft to rules, with its pins kept. All the workbench's calls to the learner and the pruner are here."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rulec.core.errors import RulecError, shown
from rulec.core.model import Model
from rulec.core.progress import Progress
from rulec.core.rules import Condition, Provenance, Rule, merge
from rulec.core.settings import Settings
from rulec.core.tree import Tree
from rulec.data.table import Dataset
from rulec.evaluate.figures import measure, with_expectations
from rulec.evaluate.statistics import MemoryStatistics
from rulec.fit.pipeline import learn, rules_of_tree
from rulec.fit.problem import Problem, require_classes
from rulec.fit.record import numbered, with_first_baseline
from rulec.workbench.draft import Draft
from rulec.workbench.work import Place

_SOURCE = "workbench tree"


def require_learnable(rows: Dataset) -> None:
    if rows.schema.is_numeric:
        name = shown(rows.schema.target.name)
        raise RulecError(
            f"The workbench builds trees of classes, and the target {name} is a number. Use `rulec learn` or, if its "
            "values are classes, name it in --categorical."
        )
    require_classes(MemoryStatistics(rows))


def learned(rows: Dataset, settings: Settings, progress: Progress) -> Model:
    """What `rulec learn` makes of the rows."""
    return learn(replace(Problem.of(rows, settings, progress), tables=(rows.fingerprint(),))).model


def compiled(draft: Draft, table: str, *, prune: bool) -> Model:
    """`table` is the fingerprint of the data. Pruning refits nothing, so the cuts stay where they were put."""
    return with_first_baseline(_measured(draft, table, prune=prune), draft.rows)


def _measured(draft: Draft, table: str, *, prune: bool) -> Model:
    pins = {place for place in draft.places if draft.choice(place).pinned}
    if not (prune and pins):
        return _rules_of(draft.tree, draft.rows, table, prune=prune)
    bound = Settings().confidence_bound
    provenance = Provenance(f"{_SOURCE}, post-pruned around its pins", "training", draft.rows.rows, bound, (table,))
    rules = _pruned_around(pins, draft, table)
    provenance = replace(provenance, optimism=rules.provenance.optimism if rules.provenance else 0.0)
    return with_expectations(measure(numbered(rules), MemoryStatistics(draft.rows), bound), provenance)


def _rules_of(tree: Tree, rows: Dataset, table: str, *, prune: bool) -> Model:
    settings, source = Settings(prune=prune, refine=False), Provenance(_SOURCE, data=(table,))
    return rules_of_tree(tree, Problem.of(rows, settings), source).model


def _pruned_around(pins: set[Place], draft: Draft, table: str) -> Model:
    """The pins part the tree: a pinned leaf, each branch of a pinned split, and the rest are each pruned alone.

    A part's rules keep the whole path to it and end with one that takes all its other rows. Inner parts come first,
    so no other rule can answer for their rows.
    """
    tops = [place for place in draft.places if place and (place[:-1] in pins or _is_pinned_leaf(place, draft))]
    rules: list[Rule] = []
    for top in sorted(tops, key=lambda place: (*place, math.inf)):
        for rule in _needed(_pruned_part(top, pins, draft, table).with_default, top, pins, draft):
            rules.append(
                Rule(f"r{len(rules) + 1}", merge((*draft.path(top), *rule.conditions)), rule.outcome, locked=True)
            )
    rest = _pruned_part((), pins, draft, table)
    default = replace(rest.decision_list.default, locked=_is_pinned_leaf((), draft))
    return rest.with_decision_rules((*rules, *_needed(rest.rules, (), pins, draft), default))


def _needed(rules: Sequence[Rule], top: Place, pins: set[Place], draft: Draft) -> list[Rule]:
    """Those rules of a part that a row can meet, once the parts within it have taken theirs."""
    own = [
        draft.path(place)
        for place in draft.places
        if place[: len(top)] == top
        and not draft.nodes[place].split
        and (place == top or not any(place[:depth] in pins for depth in range(len(top), len(place) + 1)))
    ]
    return [rule for rule in rules if any(_can_hold((*path, *rule.conditions)) for path in own)]


def _can_hold(conditions: tuple[Condition, ...]) -> bool:
    return not any(each.values.is_empty for each in merge(conditions))


def _is_pinned_leaf(place: Place, draft: Draft) -> bool:
    return draft.choice(place).pinned and not draft.nodes[place].split


def _pruned_part(top: Place, pins: set[Place], draft: Draft, table: str) -> Model:
    tree, own = draft.subtree(top, pins), draft.reaching[top]
    for pin in pins:
        if pin[: len(top)] == top:
            own = np.setdiff1d(own, draft.reaching[pin], assume_unique=True)
    if not (len(own) and tree.nodes[0].split):
        return Model.of(tree.to_rules())
    return _rules_of(tree, draft.rows.take(own), table, prune=True)
