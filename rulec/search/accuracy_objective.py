"""What the search minimises: the list's loss + a penalty x its size."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from rulec.core.arrays import Floats
from rulec.core.rules import Rule
from rulec.core.settings import Settings
from rulec.search.accuracy_rows import SearchData
from rulec.search.accuracy_state import Candidate, ListState


class PenaltyTerms(NamedTuple):
    """The errors that a rule or a condition has to mend: `least`, a multiple of the list's error rate, and a share of
    its errors and of the rows spread over its size. So a noisy or a large table asks more of each condition, and one
    that takes many rules asks less."""

    least: float
    of_error_rate: float = 0.0
    of_errors: float = 0.0
    of_rows: float = 0.0


# On real rows alone, a low penalty would admit noise. Synthetic rows carry little, so there only length is charged.
_ON_REAL_ROWS = PenaltyTerms(least=0.2, of_error_rate=4.0, of_errors=0.02)
_WITH_SYNTHETIC_ROWS = PenaltyTerms(least=0.1, of_rows=0.007)
# A teacher that often errs passes noise on, so its error rate raises the penalty. Among more classes, errors scatter.
_OF_TEACHERS_ERROR = 3.0
_THOROUGH_SHARE = 0.6  # Of the penalty. More synthetic rows support more conditions.
# A thorough search goes after the last errors too, which a share of all the rows would price out.
_AROUND_EACH_ERROR = 20
_AROUND_EACH_EXCEPTION = 4
# A test on a new column was chosen among very many, so on real rows it has to mend this many penalties more.
_NEW_TEST_MARGIN = 3.0


# A listener loses track past this many conditions, so each further one counts for more.
# Telling more classes apart takes more, one for each doubling.
_READ_ALOUD, _LONG_CONDITION = 4, 5.0
_OR_MISSING = 0.5
# A rule that decides fewer rows than this, or a lesser share of two average classes, costs so many conditions more.
_FEW_ROWS, _SMALL_SHARE, _SMALL_RULE = 5, 0.003, 20.0
_AMPLE_ROWS = 150  # In a table of any size.
# A rule that decides this part of the average rule's rows, or of its class, is never small.
_ENOUGH_OF = 0.2
# A rule may be this much less accurate alone than in its place. Beyond that, so many conditions for each 100 points.
_LEANING_ALLOWED, LEANING_RULE = 0.2, 15.0


@dataclass(frozen=True)
class Objective:
    """`loss` has a row per answer and a column per bit of a cover. Only a list `for_reading` pays for its form."""

    data: SearchData
    loss: Floats
    penalty_terms: PenaltyTerms
    class_rows: Floats
    test_costs: Mapping[str, float]
    new_test_margin: float
    for_reading: bool
    is_thorough: bool

    @classmethod
    def of(cls, data: SearchData, settings: Settings) -> "Objective":
        usual = _WITH_SYNTHETIC_ROWS if data.is_augmented else _ON_REAL_ROWS
        noise = _OF_TEACHERS_ERROR * data.teachers_error / max(len(data.loss) - 1, 1) ** 2
        usual = usual._replace(
            least=(usual.least + noise) * data.row_stake, of_error_rate=usual.of_error_rate * data.row_stake
        )
        if is_thorough := data.is_augmented and settings.effort == "thorough":
            usual = PenaltyTerms(*(_THOROUGH_SHARE * each for each in usual))
        terms = usual if settings.size_penalty is None else PenaltyTerms(settings.size_penalty)
        return cls(
            data=data,
            loss=data.covers.laid_out(data.loss),
            penalty_terms=PenaltyTerms(*(settings.brevity * each for each in terms)),
            class_rows=data.real.class_counts(),
            test_costs=settings.attribute_costs or {},
            new_test_margin=0.0 if data.is_augmented else _NEW_TEST_MARGIN,
            for_reading=settings.refine and settings.sort and data.is_for_reading,
            is_thorough=is_thorough,
        )

    @cached_property
    def rows(self) -> float:
        return float(self.class_rows.sum())

    @cached_property
    def _rows_at_issue(self) -> float:
        """Where one class has nearly all the rows, a share of them all would shut the others' rules out."""
        return min(self.rows, _AROUND_EACH_EXCEPTION * float(self.loss.sum(axis=1).min()))

    @cached_property
    def _readable_length(self) -> int:
        return _READ_ALOUD + math.ceil(math.log2(max(len(self.class_rows), 2) / 2))

    @cached_property
    def _with_gaps(self) -> set[str]:
        return {name for name, column in self.data.real.table.columns.items() if column.missing.any()}

    def size(self, rule: Rule) -> float:
        size = 1 + sum(each.count * self.test_costs.get(each.feature, 1.0) for each in rule.conditions)
        if not self.for_reading:
            return size
        excess = max(rule.condition_count - self._readable_length, 0)
        routes = sum(each.clauses[0].or_missing for each in rule.conditions if each.feature in self._with_gaps)
        return size + _LONG_CONDITION * excess * (excess + 1) / 2 + _OR_MISSING * routes

    def surcharges(self, state: ListState, candidate: Candidate) -> tuple[float, float]:
        """In conditions: for deciding few rows, and for being true only below the rules above it."""
        if not self.for_reading:
            return 0.0, 0.0
        right, decided = self.data.weigh(candidate.cover & state.reaching(candidate), candidate.label)
        leaning = right / decided - candidate.right / candidate.support if decided else 0.0
        small = self._for_few_rows(candidate.label, right, decided, state.length_with(candidate))
        return small, LEANING_RULE * max(leaning - _LEANING_ALLOWED, 0)

    def all_surcharges(self, state: ListState) -> float:
        """The default pays for few rows too, or a list could hide a small rule there."""
        if not (self.for_reading and state.chosen):
            return 0.0
        right, decided = self.data.weigh(self.data.covers.everything & state.undecided, state.default)
        of_default = self._for_few_rows(state.default, right, decided, len(state.chosen) + 1)
        return of_default + sum(sum(self.surcharges(state, each)) for each in state.unlocked)

    def _for_few_rows(self, label: int, right: float, decided: float, rules: int) -> float:
        enough = _ENOUGH_OF * min(self.rows / rules, self.class_rows[label])
        is_small = decided < min(
            max(_FEW_ROWS, _SMALL_SHARE * self.rows * 2 / len(self.class_rows)),
            enough,
            _AMPLE_ROWS * self.data.share_drawn,
        )
        # Weights and costs can make a lone lucky row look like many.
        weight = self.data.class_weights[label]
        is_small |= right / weight < min(_FEW_ROWS / 2, _ENOUGH_OF * self.class_rows[label] / weight, enough)
        # Many classes need small rules.
        return _SMALL_RULE / max(len(self.class_rows) - 1, 1) ** 2 if is_small else 0.0

    def value(self, state: ListState, penalty: float) -> float:
        return float(state.cost.sum()) + penalty * self._size_of(state)

    def fair_penalty(self, state: ListState) -> float:
        errors, terms = float(state.cost.sum()), self.penalty_terms
        rows = min(self._rows_at_issue, _AROUND_EACH_ERROR * errors) if self.is_thorough else self._rows_at_issue
        spread = terms.of_errors * errors + terms.of_rows * rows
        return terms.least + terms.of_error_rate * errors / self.rows + spread / self._size_of(state)

    def _size_of(self, state: ListState) -> float:
        return sum(each.size for each in state.chosen)
