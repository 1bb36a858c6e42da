"""Linear, logistic and generalised linear models: a slope or a table for each of the user's columns."""

from collections.abc import Iterator, Sequence

import numpy as np

from rulec.core.errors import RulecError, listing, note
from rulec.core.terms import BASE_ID
from rulec.importers.derived import Derived, Sources
from rulec.importers.ensemble import GAMMA, IDENTITY, POISSON, Ensemble, Objective, RawTerm, effect_terms
from rulec.importers.pieces import effects_of
from rulec.importers.sklearn.pipeline import Matrix, is_a


class Linear(Ensemble):
    rounding = 2.0**-44  # Undoing a scaler costs some digits.

    @property
    def objective(self) -> Objective:
        if (
            not is_a(self.model, "_GeneralizedLinearRegressor")
            or type(self.model._base_loss.link).__name__ != "LogLink"
        ):
            return IDENTITY
        return GAMMA if is_a(self.model, "GammaRegressor") or getattr(self.model, "power", 1) >= 2 else POISSON

    def columns(self, matrix: Matrix) -> Sequence[Derived]:
        return matrix.columns

    def other_terms(self, columns: Sequence[Derived], sources: Sources) -> Iterator[RawTerm]:
        stored = self.model.coef_
        coefficients = np.atleast_2d(stored.toarray() if hasattr(stored, "toarray") else stored).astype(np.float64)
        intercepts = np.broadcast_to(np.asarray(self.model.intercept_, np.float64), len(coefficients))
        if not self.classes and len(coefficients) > 1:
            raise RulecError(f"The {self.source} has several outputs. Fit one model per output.")
        if self.classes and len(coefficients) == 1:  # The one score is the second class's lead.
            coefficients, intercepts = np.vstack([0 * coefficients, coefficients]), np.array([0, *intercepts])
        effects = effects_of(list(zip(columns, coefficients.T, strict=True)), sources)
        if needed := [name for name, each in effects.items() if each.slopes and not each.takes_missing]:
            note(f"The model takes no missing value in {listing(needed)}. In the rules, a slope adds nothing for one.")
        yield BASE_ID, [((), dict(enumerate(intercepts + sum(each.constant for each in effects.values()))))]
        yield from effect_terms(effects)
