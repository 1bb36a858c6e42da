"""The rows, the tree that the steps make of them, and the rules that it compiles to."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from rulec.core.arrays import Integers
from rulec.core.errors import RulecError
from rulec.core.options import SHARE, PruneOptions, TreeOptions, no_progress
from rulec.core.scorecard import Model
from rulec.core.tree import Node, Split, Tree
from rulec.data.sampling import set_aside
from rulec.data.table import Dataset
from rulec.evaluate.match import matches
from rulec.evaluate.scoring import accuracy
from rulec.evaluate.tally import MemoryTally
from rulec.trees.grow import grow
from rulec.trees.memory import MemoryCounts
from rulec.trees.trim import prune_cost_complexity
from rulec.workbench.work import Choice, Place, Step, Work, restore, save, unreadable
from rulec.workflow.learning import Plan, learn_rules, require_classes
from rulec.workflow.pruning import practice_for, prune_tree

# A smaller table needs all its rows to be seen, and a few held out would say nothing.
_LEAST_TO_HOLD_OUT, _HOLDOUT = 50, 0.25
# When the learner finishes a subtree, a leaf has to mend half an error, and this share of the subtree's rows.
_LEAF_PRICE = 0.0005


@dataclass(frozen=True)
class Policy:
    rules: Model
    accuracy: float


class Draft:
    """The tree at one moment."""

    def __init__(self, work: Work, rows: Dataset) -> None:
        self.work, self._rows = work, rows
        self.policies: dict[bool, Policy] = {}
        self.places: list[Place] = [()]
        nodes: list[Node] = []
        waiting: dict[Place, tuple[Integers, int]] = {(): (np.arange(rows.rows), 0)}
        for place in self.places:
            (reaching, inherited), choice = waiting.pop(place), work.choices.get(place, Choice())
            counts = rows.class_counts(reaching)
            label = choice.label if choice.label is not None else int(counts.argmax()) if len(reaching) else inherited
            split = None
            if choice.column is not None:
                column, first = rows.table.columns[choice.column].take(reaching), len(self.places)
                split = Split(choice.column, choice.branches, tuple(range(first, first + len(choice.branches))))
                for branch, values in enumerate(choice.branches):
                    self.places.append((*place, branch))
                    waiting[self.places[-1]] = reaching[matches(values, column)], label
            nodes.append(Node(tuple(counts.tolist()), split, label))
        self.tree, self.nodes = Tree(rows.schema, tuple(nodes)), dict(zip(self.places, nodes, strict=True))

    def rows_at(self, place: Place) -> Dataset:
        reaching = np.arange(self._rows.rows)
        for depth, branch in enumerate(place):
            split = self.nodes[place[:depth]].split
            assert split is not None
            reaching = reaching[matches(split.branches[branch], self._rows.table.columns[split.feature].take(reaching))]
        return self._rows.take(reaching)

    def finished(self, place: Place, algorithm: str) -> Step:
        """The subtree that the learner grows there."""
        rows = self.rows_at(place)
        if not rows.rows:
            raise RulecError("No row reaches this node, so there is nothing to learn from. Give it a class.")
        tree = grow(MemoryCounts(rows), rows.schema, TreeOptions(algorithm))
        tree = prune_cost_complexity(tree, max(0.5 / rows.rows, _LEAF_PRICE))
        step, places = {place: Choice()}, {0: place}
        for index, node in enumerate(tree.nodes):
            if split := node.split:
                step[places[index]] = Choice(split.feature, split.branches)
                places |= {child: (*places[index], branch) for branch, child in enumerate(split.children)}
        return step


class Bench:
    """The person sees the `training` rows. Accuracy is measured on the `test` rows, which may be the same."""

    def __init__(self, data: Dataset, state: Path, holdout: float | None, seed: int) -> None:
        SHARE.require("holdout", holdout or None)
        require_classes(MemoryTally(data))
        share = _HOLDOUT * (data.rows >= _LEAST_TO_HOLD_OUT) if holdout is None else holdout
        self.training, self.test = set_aside(data, share, seed, "holdout") if share else (data, data)
        self.state, self._table = state, data.fingerprint()
        kinds = [[each.name, each.kind.value, bool(each.categories)] for each in data.schema.features]
        made_on = {"target": data.schema.target, "table": self._table, "typing of the columns": kinds}
        work = restore(state, made_on | {"holdout share": share, "seed": seed})
        try:
            self.draft = Draft(work, self.training)
        except (LookupError, TypeError, AssertionError, StopIteration):
            raise unreadable(state) from None

    def take(self, work: Work) -> None:
        """What cannot be saved is not done."""
        draft = Draft(work, self.training)
        save(work, self.state)
        self.draft = draft

    def policy(self, draft: Draft, *, prune: bool) -> Policy:
        """Pruning refits nothing, so the person's cuts stay where they were put."""
        if prune not in draft.policies:
            rows, options = MemoryTally(self.training), PruneOptions(prune=prune)
            practice = practice_for(rows, options)
            made = prune_tree(
                draft.tree, rows, options, "workbench tree", "training", (self._table,), no_progress, practice
            )
            draft.policies[prune] = Policy(made.rules, accuracy(made.rules, self.test))
        return draft.policies[prune]

    @cached_property
    def automatic(self) -> Policy:
        rules = learn_rules(self.training, Plan(TreeOptions(), PruneOptions(refine=True)), no_progress).rules
        return Policy(rules, accuracy(rules, self.test))
