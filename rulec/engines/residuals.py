"""The sums of `evaluate/residuals.py` in SQL, over rows that have a `label`, an `answer` and a weight `w`."""

from collections.abc import Sequence

from rulec.backends.sql.dialects import Dialect
from rulec.core.target import LossName
from rulec.evaluate.residuals import least_expected


def residual_amounts(loss: LossName, mean: float, dialect: Dialect) -> list[str]:
    """What a row adds to each field of `Residuals`."""
    least = double(least_expected(mean), dialect)
    deviances = (_unit_deviance(loss, each, least) for each in ("answer", double(mean, dialect)))
    squared = _unit_deviance("squared", "answer", least)
    amounts = ["label", "answer", squared, "ABS(label - answer)", *deviances]
    reweighed = ["w", "w * (label - answer)", f"w * {squared}"]
    return ["1", "w", *(f"w * ({each})" for each in (*amounts, *reweighed))]


def _unit_deviance(loss: LossName, expected: str, least: str) -> str:
    if loss == "squared":
        return f"(label - {expected}) * (label - {expected})"
    ratio = f"GREATEST(label, {least}) / GREATEST({expected}, {least})"
    if loss == "poisson":
        return f"2 * (label * LN({ratio}) - label + GREATEST({expected}, 0))"
    return f"2 * ({ratio} - LN({ratio}) - 1)"


def band_of_answer(cuts: Sequence[float], dialect: Dialect) -> str:
    whens = " ".join(f"WHEN answer <= {double(cut, dialect)} THEN {at}" for at, cut in enumerate(cuts))
    return f"CASE {whens} ELSE {len(cuts)} END" if cuts else "0"


def double(value: float, dialect: Dialect) -> str:
    return dialect.scores.double.format(f"{value:.17e}")
