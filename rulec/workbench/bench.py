"""The rows, the work on them as it stands, and the policies that it is judged by."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path

from rulec.core.errors import RulecError
from rulec.core.fingerprint import TablePrint
from rulec.core.ranges import SHARE
from rulec.core.rules import RuleList
from rulec.data.sampling import set_aside
from rulec.data.table import Dataset
from rulec.evaluate.scoring import accuracy
from rulec.workbench.compiling import compiled, learned, require_learnable
from rulec.workbench.draft import Draft
from rulec.workbench.overruled import Overruled, overruled
from rulec.workbench.work import Work, restore, save, unreadable

# A smaller table needs all its rows to be seen, and a few held out would say nothing.
_LEAST_TO_HOLD_OUT, _HOLDOUT = 50, 0.25


@dataclass(frozen=True)
class Policy:
    rules: RuleList
    accuracy: float
    overruled: list[Overruled]


class Bench:
    """The person sees the `training` rows. Accuracy is measured on the `test` rows, which may be the same."""

    def __init__(self, data: Dataset, state: Path, holdout: float | None, seed: int) -> None:
        SHARE.require("holdout", holdout or None)
        require_learnable(data)
        share = _HOLDOUT * (data.rows >= _LEAST_TO_HOLD_OUT) if holdout is None else holdout
        self.training, self.test = set_aside(data, share, seed, "holdout") if share else (data, data)
        self.state, self._table = state, data.fingerprint()
        kinds = [[each.name, each.kind.value, bool(each.categories)] for each in data.schema.features]
        made_on = {
            "target": data.schema.target,
            "table": TablePrint.read(self._table).exact,
            "typing of the columns": kinds,
        }
        self._open(restore(state, made_on | {"holdout share": share, "seed": seed}))
        self.policy = lru_cache(maxsize=2)(self._policy)

    def _open(self, work: Work) -> None:
        try:
            self.draft = Draft(work, self.training)
        except (LookupError, TypeError, AssertionError, StopIteration):
            raise unreadable(self.state) from None

    def take(self, work: Work) -> None:
        """What cannot be saved is not done, and what another workbench has saved is not overwritten."""
        draft = Draft(work, self.training)
        if self.state.exists() and (saved := restore(self.state, work.data)) != self.draft.work:
            self._open(saved)
            raise RulecError(
                f"Another workbench has saved to {self.state}, so your step was not taken. This is its tree. "
                "Take the step again, or start with another --state to work apart."
            )
        save(work, self.state)
        self.draft = draft

    def _policy(self, draft: Draft, *, prune: bool) -> Policy:
        rules = compiled(draft, self._table, prune=prune)
        return Policy(rules, accuracy(rules, self.test), overruled(draft, rules) if prune else [])

    @cached_property
    def automatic(self) -> Policy:
        rules = learned(self.training)
        return Policy(rules, accuracy(rules, self.test), [])
