"""What became of an assertion."""

from dataclasses import dataclass
from typing import Literal

from rulec.core.assertions import Assertion
from rulec.core.schema import Label, Row

Verdict = Literal["proved", "broken", "unknown"]


@dataclass(frozen=True)
class Witness:
    """A row of real columns, and what the evaluator makes of it. `rule` is None where no single rule decides."""

    row: Row
    derived: Row
    outcome: Label
    rule: str | None
    score: float | None = None


@dataclass(frozen=True)
class Proof:
    """A broken assertion has one witness or a pair. `notes` are sentences: what a proof rests on, or why it is unknown."""

    assertion: Assertion
    statement: str
    verdict: Verdict
    witnesses: tuple[Witness, ...] = ()
    notes: tuple[str, ...] = ()

    @property
    def is_proved(self) -> bool:
        return self.verdict == "proved"
