"""What each pane shows, for the node and the settings that a request names."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

from rulec.core.errors import RulecError
from rulec.core.rules import Condition
from rulec.core.schema import Feature, Kind
from rulec.core.spelling import spell_clauses
from rulec.core.tree import Node, Split
from rulec.core.values import ValueSet, excluding
from rulec.data.table import Dataset
from rulec.trees.grow import best_splits
from rulec.trees.memory import MemoryCounts
from rulec.workbench.bars import Bar, bar_of, is_cut
from rulec.workbench.bench import Draft
from rulec.workbench.splitting import Proposal, SplitForm
from rulec.workbench.work import Place

RANKINGS = {"id3": "gain", "c45": "gain ratio", "cart": "Gini"}
COLUMNS_PER_PAGE = 30
_NODES_SHOWN, _CATEGORIES_NAMED = 150, 6


def place_text(place: Place) -> str:
    return ".".join(map(str, place))


@dataclass(frozen=True)
class Line:
    """A node in the tree pane. `routes` names the odd values that come this way."""

    place: Place
    node: Node
    test: str
    routes: str
    is_folded: bool


class View:
    """A node that is gone, as after an undo, stands for its nearest ancestor."""

    def __init__(self, draft: Draft, fields: Mapping[str, str]) -> None:
        self.draft, self.fields, self.schema = draft, fields, draft.tree.schema
        self.place: Place = tuple(
            int(each) for each in fields.get("node", "").split(".") if each.isdecimal() and len(each) < 9
        )
        while self.place not in draft.nodes:
            self.place = self.place[:-1]
        self.node = draft.nodes[self.place]
        self.rank = fields["rank"] if fields.get("rank") in RANKINGS else "id3"
        self.prune = fields.get("rules") == "pruned"
        self.pages = range(1, (len(self.schema.features) - 1) // COLUMNS_PER_PAGE + 2)
        self.page = {str(each): each for each in self.pages}.get(fields.get("page", ""), 1)
        self.numbers = {feature.name: str(number) for number, feature in enumerate(self.schema.features)}

    @cached_property
    def rows(self) -> Dataset:
        return self.draft.rows_at(self.place)

    @cached_property
    def ranked(self) -> list[tuple[Feature, float | None, Split | None]]:
        """Last come the columns that cannot part these rows."""
        if not self.rows.rows:
            return []
        best: dict[str, tuple[float | None, Split | None]] = {
            split.feature: (score, split) for score, split in best_splits(MemoryCounts(self.rows), self.rank)
        }
        names = dict.fromkeys([*best, *self.schema.by_name])
        return [(self.schema.by_name[name], *best.get(name, (None, None))) for name in names]

    def bars(self) -> Iterator[tuple[Feature, float | None, str, Bar]]:
        """The column that is being split comes first, next to its form."""
        shown = self.ranked[(self.page - 1) * COLUMNS_PER_PAGE :][:COLUMNS_PER_PAGE]
        for feature, score, split in sorted(shown, key=lambda each: not self.form or each[0] != self.form.feature):
            best = self.spelled(feature.name, split.branches[0]) if split and is_cut(feature) else ""
            yield feature, score, best, bar_of(self.rows, feature, split)

    @cached_property
    def form(self) -> SplitForm | None:
        for feature, _, split in self.ranked if "column" in self.fields else ():
            if self.numbers[feature.name] == self.fields["column"]:
                return SplitForm(self.rows, feature, split, self.fields)
        return None

    @cached_property
    def preview(self) -> Proposal | str:
        """Or what is wrong with the form."""
        try:
            return self.form.proposal() if self.form else "Choose a column to split on."
        except RulecError as error:
            return str(error)

    def spelled(self, column: str, values: ValueSet) -> str:
        """Without its route for missing values, which is shown apart."""
        present = values.with_missing(False)
        return " AND ".join(spell_clauses((Condition(column, values if present.is_empty else present),), self.schema))

    def line(self, place: Place, *, is_folded: bool = False) -> Line:
        node = self.draft.nodes[place]
        if not place or not (split := self.draft.nodes[place[:-1]].split):
            return Line(place, node, "all rows", "", is_folded)
        values, feature = split.branches[place[-1]], self.schema.by_name[split.feature]
        is_open = not is_cut(feature) and feature.kind is not Kind.BOOLEAN
        takes_unseen = is_open and not (values & excluding(feature.set_of(feature.categories))).is_empty
        routes = " and ".join(["missing"] * values.missing + ["unseen"] * takes_unseen)
        if is_open:
            own = [each for each in feature.categories if each in values]
            values = feature.set_of(own) if 0 < len(own) <= _CATEGORIES_NAMED else values
        return Line(place, node, self.spelled(split.feature, values), routes, is_folded)

    def lines(self) -> list[Line]:
        """The way to the chosen node is open, and then as much as there is room for, nearest to it first."""
        opened = {self.place[:depth] for depth in range(len(self.place) + 1)}
        room = _NODES_SHOWN
        for place in sorted(self.draft.places, key=lambda each: each[: len(self.place)] != self.place):
            if (split := self.draft.nodes[place].split) and place[:-1] in opened and room > 0:
                opened.add(place)
                room -= len(split.children)
        shown = sorted(place for place in self.draft.places if place[:-1] in opened)
        return [self.line(each, is_folded=each not in opened and bool(self.draft.nodes[each].split)) for each in shown]
