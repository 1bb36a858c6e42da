"""What the search minimises: the list's loss + a price x its size."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from rulec.core.arrays import Floats
from rulec.core.rules import Rule
from rulec.core.settings import Settings
from rulec.optimize.state import ListState
from rulec.passes.search_data import SearchData


class Pricing(NamedTuple):
    """The errors that a rule or a condition has to mend: `least`, a multiple of the list's error rate, and a share of
    its errors and of the rows spread over its size. So a noisy or a large table asks more of each condition, and one
    that takes many rules asks less."""

    least: float
    of_error_rate: float = 0.0
    of_errors: float = 0.0
    of_rows: float = 0.0


# On real rows alone, a low price would buy noise. Synthetic rows carry little, so there only length is charged for.
_ON_REAL_ROWS = Pricing(least=0.2, of_error_rate=4.0, of_errors=0.015)
_WITH_SYNTHETIC_ROWS = Pricing(least=0.05, of_rows=0.012)
# A test on a new column was chosen among very many, so on real rows it has to mend this many prices more.
_NEW_TEST_MARGIN = 3.0


@dataclass(frozen=True)
class Objective:
    """`loss` has a row per answer and a column per bit of a cover."""

    loss: Floats
    pricing: Pricing
    rows: float
    test_costs: Mapping[str, float]
    new_test_margin: float

    @classmethod
    def of(cls, data: SearchData, settings: Settings) -> "Objective":
        usual = _WITH_SYNTHETIC_ROWS if data.is_augmented else _ON_REAL_ROWS
        terms = usual if settings.size_penalty is None else Pricing(settings.size_penalty)
        return cls(
            loss=data.covers.laid_out(data.loss),
            pricing=Pricing(*(settings.brevity * each for each in terms)),
            rows=float(data.evidence.sum()),
            test_costs=settings.attribute_costs or {},
            new_test_margin=0.0 if data.is_augmented else _NEW_TEST_MARGIN,
        )

    def size(self, rule: Rule) -> float:
        return 1 + sum(each.count * self.test_costs.get(each.feature, 1.0) for each in rule.conditions)

    def value(self, state: ListState, price: float) -> float:
        return float(state.cost.sum()) + price * self._size_of(state)

    def fair_price(self, state: ListState) -> float:
        errors, terms = float(state.cost.sum()), self.pricing
        spread = terms.of_errors * errors + terms.of_rows * self.rows
        return terms.least + terms.of_error_rate * errors / self.rows + spread / self._size_of(state)

    def _size_of(self, state: ListState) -> float:
        return sum(each.size for each in state.chosen)
