"""Compares what two files mean: rule lists, or scorecards of points."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass, replace
from itertools import chain
from typing import Any

import numpy as np

from rulec.analysis.search import BUDGET, OutOfBudget
from rulec.audit.comparing import Comparison, ListComparison, Pair, PointsComparison, Region, differ
from rulec.audit.point_changes import point_changes
from rulec.core.errors import RulecError, counted, shown
from rulec.core.layout import percent, text_table
from rulec.core.rules import Condition, Rule, RuleList
from rulec.core.schema import Feature, Kind, Label
from rulec.core.scorecard import Model, Scorecard
from rulec.core.spelling import spell_value
from rulec.core.values import excluding
from rulec.data.table import Table
from rulec.evaluate.scoring import answers_of

_MOST_UNKNOWN = 3


@dataclass(frozen=True)
class Move:
    old: Label
    new: Label
    rows: int


@dataclass(frozen=True)
class Accuracies:
    rows: int
    old: float
    new: float
    old_rows_are: str
    new_rows_are: str


@dataclass(frozen=True)
class Difference:
    """`same` is None where the search ran out of budget before it found a difference, and so is `same_classes`.

    `rescored` counts the rows that change their score alone, and `changes` says how two scorecards of points differ.
    """

    same: bool | None
    regions: tuple[Region, ...]
    is_complete: bool
    rows: int | None = None
    moves: tuple[Move, ...] = ()
    accuracy: Accuracies | None = None
    same_classes: bool | None = None
    old_ranked: Label | None = None
    new_ranked: Label | None = None
    rescored: int | None = None
    changes: tuple[str, ...] = ()

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def __str__(self) -> str:
        if self.same:
            return "The same: the two agree on every possible row."
        parts = [self._verdict()]
        parts += ["\n  ".join(["What changed:", *self.changes])] * bool(self.changes)
        of_class = [str(each) for each in self.regions if each.changes_class]
        of_score = [str(each) for each in self.regions if not each.changes_class]
        parts += ["Changes of class:"] * bool(of_class and of_score) + of_class
        parts += ["Changes of score alone:"] * bool(of_score) + of_score
        if self.rows is not None:
            moves = [[spell_value(each.old), spell_value(each.new), each.rows] for each in self.moves]
            summary = f"{sum(each.rows for each in self.moves):,} of {counted(self.rows, 'row')} change their outcome."
            if self.rescored is not None:
                summary += f" The score alone changes for {counted(self.rescored, 'row')}."
            parts.append("\n".join([summary, *[text_table(["from", "to", "rows"], moves, 2)] * bool(moves)]))
        if each := self.accuracy:
            parts.append(
                f"On {counted(each.rows, 'labelled row')}, accuracy goes "
                f"from {percent(each.old)} ({each.old_rows_are}) to {percent(each.new)} "
                f"({each.new_rows_are}): {100 * (each.new - each.old):+.2f} points."
            )
        return "\n\n".join(parts)

    def _verdict(self) -> str:
        if self.same is None:
            return "Unknown: the search found no difference, but ran out of budget before it could rule one out."
        sentences = []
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
        if self.same_classes is not False:
            known = "Every possible row keeps its class."
            sentences.append(known if self.same_classes else "It is unknown whether any row changes its class.")
        return " ".join(sentences)


def on_shared_inputs(old: Model, new: Model) -> tuple[Model, Model]:
    """Both models, with the inputs of either."""
    features = {each.name: each for each in (*new.schema.features, *old.schema.features, *old.used_features)}
    tested = {each.name for each in old.used_features if each.kind is not Kind.ANY}
    for feature in new.used_features:
        known = features[feature.name]
        if known.kind is feature.kind:
            both = sorted({*known.categories, *feature.categories})
            features[feature.name] = replace(feature, categories=tuple(both))
        elif feature.name not in tested:
            features[feature.name] = feature
        elif feature.kind is not Kind.ANY:
            raise RulecError(
                f"The old rules read {shown(feature.name)} as {known.kind}, and the new ones as {feature.kind}. "
                "No row fits both, so give it one type."
            )
    return _with_inputs(old, features), _with_inputs(new, features)


def _with_inputs(rules: Model, features: dict[str, Feature]) -> Model:
    def typed(condition: Condition) -> Condition:
        if rules.schema.by_name[condition.feature].kind is not Kind.ANY:
            return condition
        nothing, takes_present = features[condition.feature].set_of(()), "" in condition.values
        values = excluding(nothing) if takes_present else nothing
        return Condition(condition.feature, values.with_missing(condition.values.missing))

    def retyped(some: Iterable[Rule]) -> tuple[Rule, ...]:
        return tuple(replace(rule, conditions=tuple(map(typed, rule.conditions))) for rule in some)

    schema = replace(rules.schema, features=tuple(features.values()))
    if isinstance(rules, RuleList):
        return replace(rules, schema=schema, rules=retyped(rules.rules))
    terms = tuple(replace(term, rules=retyped(term.rules)) for term in rules.lists)
    return replace(rules, schema=schema, terms=terms, answering=(*retyped(rules.knock_outs), *rules.bands))


def diff(old: Model, new: Model, table: Table | None, limit: int, budget: int = BUDGET) -> Difference:
    """The two share their inputs. Changes of class come first, and within each kind those with rows of the table."""
    comparison: Comparison
    if isinstance(old, RuleList) and isinstance(new, RuleList):
        comparison = ListComparison(old, new, budget)
    else:
        comparison = PointsComparison(old, new, budget)
    olds, news, rank_alike = old.deciders, new.deciders, not differ(old.ranked, new.ranked)
    has_scores = rank_alike and old.ranked is not None

    def of_class(pair: Pair) -> bool:
        return differ(olds[pair[0]].outcome, news[pair[1]].outcome)

    def of_score(pair: Pair) -> bool:
        return has_scores and not of_class(pair) and olds[pair[0]].score != news[pair[1]].score

    counts = _counted(comparison, table, lambda pair: of_class(pair) or of_score(pair)) if table else None
    regions, has_all = _regions(comparison, of_class, counts, limit)
    moves: Counter[tuple[Label, Label]] = Counter()
    for (before, after), rows in counts.items() if counts else ():
        if of_class((before, after)):
            moves[olds[before].outcome, news[after].outcome] += rows
    same_classes = False if regions else has_all or None
    if has_scores and len(regions) <= limit:
        rescored, has_all_scores = _regions(comparison, of_score, counts, limit - len(regions))
        regions, has_all = regions + rescored, has_all and has_all_scores
    same = False if regions or not rank_alike else has_all or None
    changes: tuple[str, ...] = ()
    if not same and isinstance(old, Scorecard) and isinstance(new, Scorecard):
        changes = point_changes(old, new, comparison.space)
    return Difference(
        same, tuple(regions[:limit]), has_all, table.rows if table else None,
        tuple(Move(*labels, rows) for labels, rows in moves.most_common()),
        same_classes=same_classes, old_ranked=old.ranked, new_ranked=new.ranked, changes=changes,
        rescored=counts.total() - moves.total() if has_scores and counts is not None else None,
    )  # fmt: skip


def _counted(comparison: Comparison, table: Table, is_changed: Callable[[Pair], bool]) -> Counter[Pair]:
    """The rows of each changed pair. The first becomes its example."""
    before, after = (answers_of(model, table).deciding for model in comparison.models)
    assert before is not None and after is not None
    width = len(comparison.models[1].deciders)
    cells = before.astype(np.int64) * width + after
    counts: Counter[Pair] = Counter()
    for cell, first, rows in zip(*np.unique(cells, return_index=True, return_counts=True), strict=True):
        if is_changed(pair := divmod(int(cell), width)):
            counts[pair], comparison.seen[pair] = int(rows), table.take(np.array([first])).as_rows()[0]
    return counts


def _regions(
    comparison: Comparison, is_wanted: Callable[[Pair], bool], counts: Counter[Pair] | None, limit: int
) -> tuple[list[Region], bool]:
    """Up to one more than the limit, and whether they are known to be all, and within it."""
    regions: list[Region] = []
    unknown = 0
    in_data = [pair for pair, _ in counts.most_common()] if counts else []
    for pair in filter(is_wanted, chain(in_data, (each for each in comparison.pairs() if each not in comparison.seen))):
        try:
            regions += filter(None, [comparison.region(*pair, None if counts is None else counts[pair])])
        except OutOfBudget:
            unknown += 1
        if len(regions) > limit or unknown > _MOST_UNKNOWN:
            break
    return regions, comparison.has_all_pairs and not unknown and len(regions) <= limit
