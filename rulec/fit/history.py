"""The account of how a model was made: its figures, summary, trace and tree."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from rulec.core.errors import RulecWarning
from rulec.core.layout import Block, Grid, figure, text_table
from rulec.core.rules import Condition
from rulec.core.tree import Node, Tree
from rulec.display.frames import Columns, columns_of
from rulec.display.html import Verbatim
from rulec.display.result import Result
from rulec.dsl.printer import spell_clauses, spell_name, spell_value
from rulec.evaluate.accuracy import UnseenAccuracy
from rulec.fit.facts import (
    Fit,
    Refitted,
    SizePoint,
)
from rulec.fit.summary import summary_lines
from rulec.passes.context import Change
from rulec.passes.sequence import Step

if TYPE_CHECKING:
    from rulec.search.refit import Edit


@dataclass(frozen=True, repr=False)
class History(Result):
    """`accuracy` is on the rows that shaped the rules; `unseen_accuracy` on a holdout, or by cross-validation.
    Both count any row weights and class weights. For a number, they are the share of the deviance explained, or R².

    `agreement` is the share of rows on which imported rules answer as their model does or, for a number, their R²
    against its answers. `scans` and `rows_fetched`
    are the work of the engine, where the table stayed in one. `edits` are those of a refit.
    """

    accuracy: float | None = None
    unseen_accuracy: float | None = None
    agreement: float | None = None
    sizes: tuple[SizePoint, ...] = ()
    scans: int | None = None
    rows_fetched: int | None = None
    edits: tuple["Edit", ...] = ()
    _summary: str = field(default="", repr=False)
    _steps: tuple[Step, ...] = field(default=(), repr=False)
    _changes: tuple[Change, ...] = field(default=(), repr=False)
    _final_ids: Mapping[str, str] = field(default_factory=dict, repr=False)
    _tree: Tree | None = field(default=None, repr=False)
    _unseen: UnseenAccuracy | None = field(default=None, repr=False, compare=False)
    _remarks: tuple[RulecWarning, ...] = field(default=(), repr=False, compare=False)

    @property
    def unseen_auc(self) -> float | None:
        """On a holdout, or the mean over the folds of a cross-validation. It counts row weights only."""
        return self._unseen.ranking.auc if self._unseen and self._unseen.ranking else None

    def _gist(self) -> str:
        return ", ".join(f"{name} {value:.3f}" for name, value in self._figures.items()) or "no figures"

    @property
    def _figures(self) -> dict[str, float]:
        figures = {
            "training fit": self.accuracy,
            "unseen fit": self.unseen_accuracy,
            "unseen AUC": self.unseen_auc,
            "agreement with the model": self.agreement,
        }
        return {name: value for name, value in figures.items() if value is not None}

    def _frames(self) -> dict[str, Columns]:
        from rulec.search.refit import Edit

        return {
            "figures": {"figure": list(self._figures), "value": list(self._figures.values())},
            "edits": columns_of(Edit, self.edits),
            "sizes": columns_of(SizePoint, self.sizes),
            "steps": columns_of(Step, self._steps),
        }

    def _blocks(self) -> Iterator[Block]:
        yield Verbatim(self.summary())
        yield Grid(["figure", "value"], [[name, f"{value:.3f}"] for name, value in self._figures.items()])

    def __str__(self) -> str:
        return self.summary()

    def summary(self) -> str:
        """How well to expect the rules to do, and how they were made."""
        return self._summary

    def trace(self) -> str:
        """The size after each step, and what became of each rule, with its estimate at each dropped condition."""
        lines: dict[str, list[str]] = defaultdict(list)
        for change in self._changes:
            moved = "" if change.before is None else f" (estimate {change.before:.4f} -> {change.after:.4f})"
            lines[change.rule].append(f"  {change.action}: {change.detail}{moved}")
        for start, final in self._final_ids.items():
            lines[start].append(f"  kept as {spell_name(final)}")
        ordered = sorted(lines, key=lambda name: (len(name), name))
        sizes = [[f"  {step.name}", step.rules, step.conditions] for step in self._steps]
        table = [text_table(["", "rules", "conditions"], sizes), ""] if len(sizes) > 1 else []
        return "\n".join([*table, *(line for name in ordered for line in (spell_name(name), *lines[name]))])

    def tree(self) -> str:
        """The tree, with each node's class counts and the score of its split. Empty if there was no tree."""
        if self._tree is None:
            return ""
        tree, lines, leaves = self._tree, [], 0
        pending: list[tuple[Node, int, str]] = [(tree.nodes[0], 0, "all rows")]
        while pending:
            node, depth, test = pending.pop()
            counts = _node_text(node, tree)
            if split := node.split:
                scores = "".join(f", {name} {score:.4f}" for name, score in split.scores)
                ending = f"split on {spell_name(split.feature)}{scores}"
                for values, child in zip(split.branches[::-1], split.children[::-1], strict=True):
                    tests = spell_clauses((Condition(split.feature, values),), tree.schema)
                    pending.append((tree.nodes[child], depth + 1, " AND ".join(tests)))
            else:
                leaves += 1
                ending = f"-> {spell_value(tree.label(node))} (leaf{leaves})"
            lines.append(f"{'|  ' * depth}{test} [{counts}] {ending}")
        return "\n".join(lines)


def _node_text(node: Node, tree: Tree) -> str:
    if tree.schema.is_numeric:
        return f"weight: {round(node.statistics[0], 2):.12g}, mean: {figure(float(tree.label(node)))}"
    pairs = zip(tree.schema.classes, node.statistics, strict=True)
    return ", ".join(f"{spell_value(label)}: {round(count, 2):.12g}" for label, count in pairs if count)


def history_of(fit: Fit) -> History:
    trace, work = fit.trace, fit.work
    return History(
        accuracy=fit.accuracy.value if fit.accuracy else None,
        unseen_accuracy=fit.unseen.accuracy.value if fit.unseen else None,
        agreement=fit.agreement,
        sizes=fit.sizes.points if fit.sizes else (),
        scans=work.scans if work else None,
        rows_fetched=work.rows_fetched if work else None,
        edits=fit.made.edits if isinstance(fit.made, Refitted) else (),
        _summary="\n".join(summary_lines(fit)),
        _steps=trace.steps,
        _changes=trace.changes,
        _final_ids=trace.final_ids,
        _tree=trace.tree,
        _unseen=fit.unseen,
        _remarks=fit.remarks,
    )
