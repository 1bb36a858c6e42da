"""Makes those of an additive model's supported edits that its limits allow."""

from dataclasses import dataclass, field

import numpy as np

from rulec.core.arrays import Floats
from rulec.core.limits import AMOUNTS
from rulec.core.model import Model
from rulec.data.table import Dataset
from rulec.evaluate.accuracy import Deviance
from rulec.evaluate.evaluator import numbers_of
from rulec.fit.facts import HeldBack
from rulec.search.refit import Edit
from rulec.search.refit_amounts import supported_amounts
from rulec.solver.proofs.prover import worsened


@dataclass
class AmountRefitter:
    """Moved rows count by their `sizes`. An edit's gain is in the share of the deviance that is explained."""

    data: Dataset
    sizes: Floats
    most_moved: float
    design_effect: float
    moved: float = 0.0
    edits: list[Edit] = field(default_factory=list)
    held_back: list[HeldBack] = field(default_factory=list)

    def run(self, model: Model) -> Model:
        AMOUNTS.require(len(model.rules) + len(model.terms), "This model")
        first = now = numbers_of(model, self.data.table).values
        explained = Deviance.of_answers(now, self.data).value
        wanted, unlimited = supported_amounts(model, self.data, self.design_effect), model
        for amount, new in wanted.items():
            edited, name, change = amount.set(model, new), amount.name(model), amount.change(model, new)
            values, unlimited = numbers_of(edited, self.data.table).values, amount.set(unlimited, new)
            moved, explained_after = float(self.sizes @ (values != first)), Deviance.of_answers(values, self.data).value
            gain = explained_after - explained
            # One that was fitted beside an edit that is held back may do harm without it.
            limit = self.held_back[-1].limit if self.held_back and gain <= 0 else None
            limit = "max_change" if moved > self.most_moved else limit
            if limit := limit or ("an assertion" if model.assertions and worsened(model, edited) else None):
                needed = numbers_of(unlimited, self.data.table).values
                self.held_back.append(HeldBack(limit, name, change, float(np.average(needed != first, 0, self.sizes))))
            else:
                self.edits.append(Edit(name, change, int(np.count_nonzero(values != now)), gain))
                model, now, explained, self.moved = edited, values, explained_after, moved
        return model
