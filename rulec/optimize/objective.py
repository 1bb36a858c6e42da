"""The errors that a rule or a condition has to mend to stay in the list."""

from dataclasses import dataclass

from rulec.core.options import PruneOptions


@dataclass(frozen=True)
class Pricing:
    """The price is `least`, a multiple of the list's error rate, and a share of its errors and of the rows spread over
    its size. So a noisy or a large table asks more of each condition, and one that takes many rules asks less."""

    least: float
    of_error_rate: float = 0.0
    of_errors: float = 0.0
    of_rows: float = 0.0

    def price(self, errors: float, rows: float, size: float) -> float:
        return self.least + self.of_error_rate * errors / rows + (self.of_errors * errors + self.of_rows * rows) / size


# On real rows alone, a low price would buy noise. Made-up rows carry little, so there only length is charged for.
_ON_REAL_ROWS = (0.2, 4.0, 0.015, 0.0)
_WITH_MADE_UP_ROWS = (0.05, 0.0, 0.0, 0.012)


def pricing(options: PruneOptions, *, has_made_up_rows: bool) -> Pricing:
    terms = _WITH_MADE_UP_ROWS if has_made_up_rows else _ON_REAL_ROWS
    return Pricing(
        *(options.brevity * each for each in (terms if options.size_penalty is None else [options.size_penalty]))
    )
