"""Compares what two files mean: rule lists, scorecards of points, or models of a number."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import chain
from textwrap import indent
from typing import Any

import numpy as np

from rulec.audit.diff_amounts import Amounts, compare
from rulec.audit.diff_backtest import Backtests
from rulec.audit.diff_edits import Side, rule_edits
from rulec.audit.diff_inputs import header_edits, reading_changes
from rulec.audit.diff_points import point_edits
from rulec.audit.diff_promises import Weakening
from rulec.audit.diff_reasons import names_lists, reason_change, reasons_kept
from rulec.audit.diff_regions import (
    ListComparison,
    ModelComparison,
    PointsComparison,
    Region,
    differ,
    region_grid,
    tested_by_either,
)
from rulec.audit.edit import Edit
from rulec.core.errors import counted
from rulec.core.layout import Block, Grid, as_text, percent
from rulec.core.model import Model
from rulec.core.outcomes import Outcome
from rulec.core.progress import Progress, no_progress
from rulec.core.schema import Label
from rulec.data.table import Table
from rulec.display.frames import Columns, columns_of
from rulec.display.result import Result
from rulec.dsl.outcome_text import outcome_text
from rulec.dsl.printer import spell_assertion, spell_value
from rulec.evaluate.evaluator import answers_of, deciders_of, outcomes_at, plain_outcomes
from rulec.evaluate.rates import Rates
from rulec.solver.equivalence import Pair, search_pairs
from rulec.solver.search import BUDGET, SEARCHES
from rulec.solver.space import Box, Space

_OF_PROBABILITIES = ("probability", "runners-up")
_EDITS_SHOWN = 20
_REGIONS_SHOWN = {"class": 3, "number": 3, "outcome": 3, "score alone": 2, "reason alone": 1}


@dataclass(frozen=True)
class Transition:
    old: Outcome
    new: Outcome
    rows: int


@dataclass(frozen=True)
class Accuracies:
    rows: int
    old: float
    new: float
    old_rows_are: str
    new_rows_are: str


@dataclass(frozen=True, repr=False)
class Difference(Result):
    """`same` is None where the search could neither find a difference nor rule one out, and so is `same_classes`.

    `changes` has the `edits` in words, and then a row whose points give another reason, if one was found.
    `rescored` counts the rows that change their score alone. Regions are of values as they are once read.
    `weakened` says how the new file promises less, which has no bearing on `same`.
    """

    same: bool | None
    regions: tuple[Region, ...]
    is_complete: bool
    rows: int | None = None
    moves: tuple[Transition, ...] = ()
    accuracy: Accuracies | None = None
    same_classes: bool | None = None
    old_ranked: Label | None = None
    new_ranked: Label | None = None
    rescored: int | None = None
    changes: tuple[str, ...] = ()
    reads_alike: bool = True
    weakened: tuple[Weakening, ...] = ()
    rates: tuple[Rates, ...] = ()  # The old and the new, in place of `accuracy`, if the labels are another outcome.
    edits: tuple[Edit, ...] = ()
    backtests: Backtests | None = None  # If a file is ranked, or the rows have a time or a value.
    amounts: Amounts | None = None  # If the target is a number, and every outcome is fixed.
    is_fixed: bool = True  # False if a rule gives an input's value, or a missing one.

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"edits": [asdict(each) | {"text": str(each)} for each in self.edits]}

    def _gist(self) -> str:
        if self.same is not False:
            return "the same answers" if self.same else "unknown"
        size = f"{'' if self.is_complete else 'at least '}{counted(len(self.regions), 'region')}"
        return f"they differ in {size}" if self.regions else "they differ"

    def _frames(self) -> dict[str, Columns]:
        return {
            "regions": columns_of(Region, self.regions),
            "edits": columns_of(Edit, self.edits) | {"text": list(map(str, self.edits))},
            "moves": columns_of(Transition, self.moves),
        }

    def _blocks(self) -> Iterator[Block]:
        yield from self._before_regions(None)
        if not self.same:
            yield region_grid(self.regions)

    def __str__(self) -> str:
        return self._text(None)

    def _changes_shown(self, limit: int | None) -> list[str]:
        changes = list(self.changes[: max(limit or 0, _EDITS_SHOWN)])
        if more := len(self.changes) - len(changes):
            changes.append(f"and {more:,} more, which --json lists")
        return changes

    def _regions_shown(self, limit: int | None) -> Iterator[str]:
        return _listed(self.regions, limit)

    def _text(self, limit: int | None) -> str:
        """With no limit, it keeps to about a screen."""
        return as_text([*self._before_regions(limit), *(() if self.same else self._regions_shown(limit))])

    def _before_regions(self, limit: int | None) -> Iterator[Block]:
        if changes := self._changes_shown(limit):
            yield "\n  ".join(["What changed:", *changes])
        if self.backtests and not self.same:
            yield from self.backtests._money_lines()
        yield self._verdict()
        if self.weakened:
            yield "\n".join(["The new file promises less:", *(indent(each.text, "  ") for each in self.weakened)])
        if not self.same:
            yield from self._effects()

    def _effects(self) -> Iterator[Block]:
        if self.amounts:
            yield from self.amounts._parts()
        elif self.rows is not None:
            moves = [[outcome_text(each.old), outcome_text(each.new), each.rows] for each in self.moves]
            summary = f"{sum(each.rows for each in self.moves):,} of {counted(self.rows, 'row')} change their outcome."
            if self.rescored is not None:
                summary += f" The score alone changes for {counted(self.rescored, 'row')}."
            yield Grid(["from", "to", "rows"], moves, 2, above=summary) if moves else summary
        if self.backtests:
            yield from self.backtests._tables()
        if each := self.accuracy:
            yield (
                f"On {counted(each.rows, 'labelled row')}, accuracy goes "
                f"from {percent(each.old)} ({each.old_rows_are}) to {percent(each.new)} "
                f"({each.new_rows_are}): {100 * (each.new - each.old):+.2f} points."
            )
        for side, rates in zip(("old", "new"), self.rates, strict=False):
            yield Grid(*rates.class_cells(), above=f"By the {side} rules:")

    def _verdict(self) -> str:
        if self.same:
            answers = "class and reason" if self.old_ranked is None else "class, score and reason"
            answers = "number and reason" if self.amounts else answers if self.is_fixed else "outcome and reason"
            agreement = f"the two agree on every possible row, in {answers}."
            if self.weakened:
                return f"Weaker promises, though {agreement}"
            is_restated = any(each.kind in _OF_PROBABILITIES for each in self.edits)
            return f"Other probabilities, though {agreement}" if is_restated else f"The same: {agreement}"
        if self.same is None and self.amounts and not (self.amounts.rise or self.amounts.fall):
            return "Unknown: the two agree but for rounding, and their terms may round differently."
        if self.same is None:
            return "Unknown: the search found no difference, but could not rule one out."
        sentences = []
        if not self.reads_alike:
            sentences.append("The two read a column in different ways, so the same text may get different answers.")
        if differ(self.old_ranked, self.new_ranked):
            old, new = (
                "no class" if each is None else spell_value(each) for each in (self.old_ranked, self.new_ranked)
            )
            sentences.append(
                f"The old file ranks {old} and the new one ranks {new}, so they do not give the same scores. "
                "Only their classes are compared."
            )
        if self.regions:
            more = "" if self.is_complete else "; there are more, or it is unknown whether there are (see --limit)"
            sentences.append(f"The two differ in {counted(len(self.regions), 'region')}{more}.")
        if not (sentences or self.regions):
            sentences.append(f"The two give different {'numbers' if self.amounts else 'reasons'}.")
        if self.same_classes is not False and self.reads_alike and self.is_fixed and not self.amounts:
            known = "Every possible row keeps its class."
            sentences.append(known if self.same_classes else "It is unknown whether any row changes its class.")
        return " ".join(sentences)


def _listed(regions: Sequence[Region], limit: int | None) -> Iterator[str]:
    left_out = []
    for what, most in _REGIONS_SHOWN.items():
        alike = [each for each in regions if each._changes == what]
        if shown := alike[: limit or most]:
            yield "\n".join([f"Changes of {what}:", *(indent(str(each), "  ") for each in shown)])
        if rest := alike[len(shown) :]:
            rows = "" if rest[0].rows is None else f" ({counted(sum(each.rows or 0 for each in rest), 'row')})"
            left_out.append(f"{counted(len(rest), 'change')} of {what}{rows}")
    if left_out:
        yield f"Not shown: {', '.join(left_out)}. To list them, give --limit {len(regions)} or --json."


def with_edits(found: Difference, old: Model, new: Model, shared: tuple[Model, Model]) -> Difference:
    """Files that read a column in different ways are never the same, whatever their rules."""
    # A refresh may move every score, which must not bury the edit that led to it.
    edits = tuple(sorted(_edits(old, new, shared), key=lambda each: each.kind in ("score", *_OF_PROBABILITIES)))
    found = replace(found, edits=edits, changes=(*map(str, edits), *found.changes))
    if not any(reading_changes(old, new)):
        return found
    return replace(found, same=False, same_classes=found.same_classes and None, reads_alike=False)


def _edits(old: Model, new: Model, shared: tuple[Model, Model]) -> Iterator[Edit]:
    yield from header_edits(old, new)
    if old.has_total or new.has_total:
        yield from rule_edits(Side(old.knock_outs, old.schema), Side(new.knock_outs, new.schema))
    elif not (old.is_additive or new.is_additive):
        yield from rule_edits(Side(old.decision_rules, old.schema), Side(new.decision_rules, new.schema))
    if old.is_additive and old.link is new.link:
        yield from point_edits(*shared, Space.of(tested_by_either(*shared)))
    before, after = ([spell_assertion(each, model.schema) for each in model.assertions] for model in (old, new))
    yield from (Edit("assertion added", new=each) for each in after if each not in before)
    yield from (Edit("assertion removed", each) for each in before if each not in after)


def diff(
    old: Model,
    new: Model,
    table: Table | None,
    limit: int,
    budget: int = BUDGET,
    old_table: Table | None = None,
    progress: Progress = no_progress,
    decided: Counter[Pair] | None = None,
) -> Difference:
    """The two share their inputs. Changes of class come first, then of score, then of reason.

    Within each kind, those with rows of the table come first. Changes of a number go by their size.
    `old_table` is the table as the old file reads it, if that is another way. For a table that stays in its engine,
    `decided` has the rows of each pair of rules.
    """
    if not (old.is_fixed and new.is_fixed):
        return replace(_by_rule(old, new, table, old_table, limit, budget, progress, decided), is_fixed=False)
    if not old.schema.is_numeric:
        return _by_rule(old, new, table, old_table, limit, budget, progress, decided)
    same, amounts = compare(old, new, SEARCHES // 2 * budget)
    if old.is_additive or new.is_additive:
        return Difference(same, (), same is not None, amounts=amounts)
    found = _by_rule(old, new, table, old_table, limit, budget, progress, decided)
    return replace(found, same=False if same is False else found.same, same_classes=None, amounts=amounts)


def _by_rule(
    old: Model,
    new: Model,
    table: Table | None,
    old_table: Table | None,
    limit: int,
    budget: int,
    progress: Progress,
    decided: Counter[Pair] | None,
) -> Difference:
    comparison: ModelComparison
    if not old.is_additive and not new.is_additive:
        comparison = ListComparison(old, new, budget, progress)
    else:
        comparison = PointsComparison(old, new, budget)
    olds, news, rank_alike = old.decision_rules, new.decision_rules, not differ(old.ranked, new.ranked)
    has_scores = rank_alike and old.ranked is not None

    is_scaled = bool(old.scale or new.scale)
    moved = _rescored_rows(old, new, (old_table or table, table)) if table and has_scores and is_scaled else Counter()

    def of_class(pair: Pair) -> bool:
        return differ(olds[pair[0]].outcome, news[pair[1]].outcome)

    def of_score(pair: Pair) -> bool:
        return has_scores and not of_class(pair) and (pair in moved or comparison.changes_score(pair))

    def has_fixed_reasons(pair: Pair) -> bool:
        return not (names_lists(old, pair[0]) or names_lists(new, pair[1]))

    def of_reason(pair: Pair) -> bool:
        is_reworded = olds[pair[0]].reason != news[pair[1]].reason and has_fixed_reasons(pair)
        return is_reworded and not (of_class(pair) or of_score(pair))

    def is_changed(pair: Pair) -> bool:
        return of_class(pair) or of_score(pair) or of_reason(pair)

    counts, all_rows = None, None
    if table:
        counts, all_rows = _counted(comparison, (old_table or table, table), is_changed), table.rows
        if is_scaled:  # Only some of a cut-off's rows get another score.
            counts = Counter({pair: moved[pair] if of_score(pair) else rows for pair, rows in counts.items()})
    elif decided:
        counts, all_rows = (
            Counter({pair: decided[pair] for pair in sorted(decided) if is_changed(pair)}),
            decided.total(),
        )
        comparison.seen.update(counts)
    regions, has_all = _regions(comparison, of_class, counts, limit)
    moves: Counter[tuple[Outcome, Outcome]] = Counter()
    for (before, after), rows in counts.items() if counts else ():
        if of_class((before, after)):
            moves[olds[before].outcome, news[after].outcome] += rows
    same_classes = False if regions else has_all or None
    has_reasons = any(each.reason is not None for each in (*olds, *news))
    for is_wanted, applies in ((of_score, has_scores), (of_reason, has_reasons)):
        if applies and len(regions) <= limit:
            more, has_the_rest = _regions(comparison, is_wanted, counts, limit - len(regions))
            regions, has_all = regions + more, has_all and has_the_rest
    same = False if regions or not rank_alike else has_all or None
    changes: tuple[str, ...] = ()
    if boxes := _of_open_reasons(comparison, of_class):
        if change := reason_change(old, new, comparison.real, boxes):
            same, changes = False, (change,)
        elif same:
            same = None
    rescored = None
    if has_scores and counts is not None and (table or not is_scaled):
        rescored = sum(rows for pair, rows in counts.items() if of_score(pair))
    return Difference(
        same, tuple(regions[:limit]), has_all, all_rows,
        tuple(Transition(*labels, rows) for labels, rows in moves.most_common()),
        same_classes=same_classes, old_ranked=old.ranked, new_ranked=new.ranked, changes=changes,
        rescored=rescored,
    )  # fmt: skip


def _of_open_reasons(comparison: ModelComparison, changes_class: Callable[[Pair], bool]) -> list[Box]:
    """Boxes of rows that keep their class, and take a reason from the points that is not proved to stay."""
    (old, new), boxes = comparison.models, list[Box]()
    are_kept = reasons_kept(old, new, comparison.space)
    for pair, box in comparison.boxes_of_totals():
        if not are_kept(*pair) and not changes_class(pair):
            boxes.append(box)
    return boxes


def _rescored_rows(old: Model, new: Model, tables: tuple[Table, Table]) -> Counter[Pair]:
    """For each pair of rules, the rows that get another score."""
    deciding, scores = [], []
    for model, table in zip((old, new), tables, strict=True):
        answers = answers_of(model, table)
        deciding.append(np.asarray(answers.deciding))
        scores.append(answers.probabilities()[:, model.schema.classes.index(model.ranked)])
    is_moved = scores[0] != scores[1]
    return Counter(zip(deciding[0][is_moved].tolist(), deciding[1][is_moved].tolist(), strict=True))


def _counted(
    comparison: ModelComparison, tables: tuple[Table, Table], is_changed: Callable[[Pair], bool]
) -> Counter[Pair]:
    """The rows of each changed pair. The first shows that the pair has a region, if both files read it alike."""
    before, after = map(deciders_of, comparison.models, tables)
    width = len(comparison.models[1].decision_rules)
    cells = before.astype(np.int64) * width + after
    counts: Counter[Pair] = Counter()
    places = np.arange(len(cells))
    if parting := [cell for cell in np.unique(cells).tolist() if comparison.may_part(divmod(cell, width))]:
        old, new = map(plain_outcomes, map(outcomes_at, comparison.models, tables, (before, after)))
        places = np.flatnonzero(~np.isin(cells, parting) | np.array(list(map(differ, old, new))))
    for cell, first, rows in zip(*np.unique(cells[places], return_index=True, return_counts=True), strict=True):
        if is_changed(pair := divmod(int(cell), width)):
            counts[pair] = int(rows)
            one, other = (table.take(places[[first]]).as_rows()[0] for table in tables)
            if one == other:
                comparison.seen.add(pair)
    return counts


def _regions(
    comparison: ModelComparison, is_wanted: Callable[[Pair], bool], counts: Counter[Pair] | None, limit: int
) -> tuple[list[Region], bool]:
    """Up to one more than the limit, and whether they are known to be all, and within it."""
    seen = counts or Counter()
    in_data = sorted(seen, key=lambda pair: -seen[pair] * comparison.size(pair))
    pairs = filter(is_wanted, chain(in_data, (each for each in comparison.pairs() if each not in seen)))
    regions, unknown = search_pairs(
        pairs, lambda pair: comparison.region(pair, None if counts is None else counts[pair]), limit + 1
    )
    return regions, comparison.has_all_pairs and not unknown and len(regions) <= limit
