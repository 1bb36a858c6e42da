"""GaussianNB. A column that takes few values becomes a list, and one that is only scaled stays a normal term."""

from collections.abc import Iterator, Sequence

from rulec.core.errors import NotExact, RulecError, shown
from rulec.core.rules import Condition
from rulec.core.steps import Fixed
from rulec.core.terms import FAR, Normal, log_points
from rulec.core.values import NumberSet
from rulec.importers.derived import Derived, Sources
from rulec.importers.ensemble import Awards, Ensemble, Leaf, RawTerm
from rulec.importers.pieces import Line, Piece, pieces_of
from rulec.importers.sklearn.pipeline import Matrix


class GaussianBayes(Ensemble):
    rounding = 2.0**-44  # Undoing a scaler costs some digits.

    def columns(self, matrix: Matrix) -> Sequence[Derived]:
        return matrix.columns

    def base(self) -> Leaf:
        return {index: log_points(each) for index, each in enumerate(self.model.class_prior_)}

    def other_terms(self, columns: Sequence[Derived], sources: Sources) -> Iterator[RawTerm]:
        curves = zip(columns, self.model.theta_.T, self.model.var_.T, strict=True)
        for number, (column, means, variances) in enumerate(curves, 1):
            if not (1 / FAR < variances.min() <= variances.max() < FAR):
                raise RulecError(f"The variance of {shown(column.source)} is {variances.min()}. Raise var_smoothing.")
            own = Normal(column.source, tuple(means.tolist()), tuple(variances.tolist()))
            pieces = pieces_of(column, sources.features[column.source])
            if all(isinstance(result, Fixed) for _, result in pieces):
                results = {each.value for _, each in pieces if isinstance(each, Fixed)}
                numbers = sorted(each for each in results if isinstance(each, float))
                yield f"column{number}", _listed(own, column, numbers, sources)
            else:
                yield from _unscaled(own, pieces, f"column{number}")


def _at(term: Normal, value: float) -> Leaf:
    return {index: peak - (value - mean) ** 2 / width for index, (mean, peak, width) in enumerate(term.curves)}


def _listed(term: Normal, column: Derived, results: list[float], sources: Sources) -> Awards:
    """The least result is the default, which also takes what the model refuses."""
    tests = sources.conditions([(column, NumberSet.points([each])) for each in results[1:]])
    awards: Awards = []
    for test, value in zip(tests, results[1:], strict=True):
        if test.values.is_everything:
            return [((), _at(term, value))]
        if not test.values.is_empty:
            awards.append(((test,), _at(term, value)))
    return [*awards, ((), _at(term, results[0]))]


def _unscaled(term: Normal, pieces: Sequence[Piece], name: str) -> Iterator[RawTerm]:
    """In the user's units. That shifts every class's points alike, so the probabilities stay."""
    match pieces:
        case [(missing, Fixed(filled)), (_, Line(slope, offset))] if missing == NumberSet(missing=True):
            if isinstance(filled, float):
                yield name, [((Condition(term.feature, missing),), _at(term, filled)), ((), {})]
            means = tuple((each - offset) / slope for each in term.means)
            yield Normal(term.feature, means, tuple(each / slope**2 for each in term.variances))
        case _:
            raise NotExact(
                f"{shown(term.feature)} is not only scaled and filled in, so it is no normal term. Give data."
            )
