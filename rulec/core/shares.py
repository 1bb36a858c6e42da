"""Class probabilities that are never 0 or 1."""

from collections.abc import Sequence
from decimal import Decimal


def smoothed(counts: Sequence[float]) -> list[float]:
    """Class shares under Perks's prior, which spreads one more row evenly over the classes."""
    total = sum(counts) + 1
    return [(count + 1 / len(counts)) / total for count in counts]


def rest_of(probability: float) -> float:
    """As short a decimal as the probability is."""
    return float(1 - Decimal(str(probability)))


def around(probability: float, own: int, counts: Sequence[float]) -> tuple[float, ...]:
    """Class `own` gets `probability`, and the others share the rest by their counts, in short decimals."""
    if len(counts) == 1:
        return (1.0,)
    rest = Decimal(str(rest_of(probability)))
    digits = 2 + len(str(len(counts)))  # So many that the largest share can take up the rounding of all the others.
    others = [Decimal(f"{float(rest) * each:.{digits}g}") for each in smoothed([*counts[:own], *counts[own + 1 :]])]
    others[others.index(max(others))] += rest - sum(others)
    return (*map(float, others[:own]), float(probability), *map(float, others[own:]))
