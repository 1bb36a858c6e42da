"""The split that a person is setting up, from the fields of its form."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date

import numpy as np

from rulec.core import limits
from rulec.core.arrays import Floats
from rulec.core.cuts import cuts_of
from rulec.core.errors import RulecError, shown
from rulec.core.schema import Feature, Kind, Value, day_number
from rulec.core.spelling import spell_value
from rulec.core.tree import Split
from rulec.core.values import NumberSet, ValueSet, excluding
from rulec.data.table import Dataset
from rulec.evaluate.match import matches
from rulec.trees.criteria import entropy
from rulec.workbench.bars import is_cut, value_counts
from rulec.workbench.work import Choice

OWN_BRANCH = "own"


@dataclass(frozen=True)
class Proposal:
    """`missing` and `unseen` are the branches that those values take."""

    choice: Choice
    counts: list[Floats]
    missing: int
    unseen: int | None
    has_own_missing: bool


class SplitForm:
    """Cuts and groups that the fields leave open are as in the `best` split."""

    def __init__(self, rows: Dataset, feature: Feature, best: Split | None, fields: Mapping[str, str]) -> None:
        self.rows, self.feature, self.fields = rows, feature, fields
        self.is_cut, self.keeps_equal = is_cut(feature), fields.get("equal") == "below"
        self._best = best.branches if best else ()
        self.cuts = ""
        self.groups: list[tuple[Value, Floats, str]] = []
        if self.is_cut:
            bounds = [cut.bound for values in self._best[:1] for cut in cuts_of(values)]
            self.cuts = fields.get("cuts", " ".join(spell_value(each, feature.kind) for each in bounds))
            return
        values, counts, _ = value_counts(rows, feature)
        common = sorted(range(len(values)), key=lambda at: -counts[at].sum())[: limits.GROUPS.most]
        for number, at in enumerate(sorted(common)):
            usual = next((branch for branch, each in enumerate(self._best, 1) if values[at] in each), 1)
            self.groups.append((values[at], counts[at], fields.get(f"group{number}", str(usual)).strip()))

    def proposal(self) -> Proposal:
        branches = self._ranges() if self.is_cut else self._sets()
        column = self.rows.table.columns[self.feature.name]
        sizes = [int(matches(each, column).sum()) for each in branches]
        heaviest, unseen = sizes.index(max(sizes)), None
        if not self.is_cut:
            unseen, listed = self._branch("unseen", len(branches), heaviest), [each[0] for each in self.groups]
            branches[unseen] |= excluding(self.feature.set_of(listed))
        is_own = len(branches) == 1 or self.fields.get("missing") == OWN_BRANCH
        if len(branches) == 1 and not column.missing.any():
            raise RulecError("Give a cut point." if self.is_cut else "Put the categories in at least two groups.")
        missing = len(branches) if is_own else self._branch("missing", len(branches), self._likest(branches, heaviest))
        branches += [self.feature.set_of(())] * is_own
        branches[missing] = branches[missing].with_missing(True)
        counts = [self.rows.class_counts(matches(each, column)) for each in branches]
        return Proposal(Choice(self.feature.name, tuple(branches)), counts, missing, unseen, is_own)

    def _likest(self, branches: list[ValueSet], heaviest: int) -> int:
        """The branch whose classes are most like those of the missing rows, if there are any."""
        column = self.rows.table.columns[self.feature.name]
        if not column.missing.any():
            return heaviest
        counts = np.array([self.rows.class_counts(matches(each, column)) for each in branches]).T
        return int((entropy(counts + self.rows.class_counts(column.missing)[:, None]) - entropy(counts)).argmin())

    def _branch(self, field: str, count: int, usual: int) -> int:
        return {str(branch): branch for branch in range(count)}.get(self.fields.get(field, ""), usual)

    def _ranges(self) -> list[ValueSet]:
        bounds = sorted({self._bound(each) for each in re.split(r",?[\s;]+", self.cuts.strip().rstrip(",")) if each})
        limits.GROUPS.require(len(bounds) + 1, "The split")
        left: ValueSet = excluding(NumberSet())
        ranges: list[ValueSet] = []
        for bound in bounds:
            below = NumberSet.below(bound, closed=self.keeps_equal)
            ranges.append(left & below)
            left &= ~below
        return [*ranges, left]

    def _bound(self, text: str) -> float:
        is_date = self.feature.kind is Kind.DATE
        try:
            bound = day_number(date.fromisoformat(text)) if is_date else float(text)
        except ValueError:
            bound = math.nan
        if not math.isfinite(bound):
            example = "dates such as 2024-03-01" if is_date else "numbers with a decimal point, such as 18 30.5"
            raise RulecError(f"Cannot cut at {shown(text)}. Give {example}, with spaces between them.")
        return bound

    def _sets(self) -> list[ValueSet]:
        members: dict[str, list[Value]] = {}
        for value, _, group in self.groups:
            members.setdefault(group, []).append(value)
        ordered = sorted(members, key=lambda group: (len(group), group))
        return [self.feature.set_of(members[group]) for group in ordered] or [self.feature.set_of(())]
