"""What became of an assertion."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from rulec.core.assertions import Assertion
from rulec.core.errors import counted
from rulec.core.numbers import format_number
from rulec.core.rules import DEFAULT_ID
from rulec.core.schema import Label, Row, Schema, json_row
from rulec.display.frames import Columns
from rulec.dsl.outcome_text import outcome_text
from rulec.dsl.printer import spell_cell, spell_name, spell_row, spell_value
from rulec.solver.real import spell_proviso

ProofStatus = Literal["proved", "broken", "unknown", "vacuous"]


@dataclass(frozen=True)
class Witness:
    """A row of real columns, and what the evaluator makes of it. `rule` is None where no single rule decides.

    In a ranked file, `score` is the probability of the class `scored`: the one that the assertion keeps, or else the
    ranked one. `total` is that of a scorecard of points.
    """

    row: Row
    derived: Row
    outcome: Label | None
    rule: str | None
    score: float | None = None
    scored: Label | None = None
    total: int | None = None

    def _answer(self, schema: Schema) -> str:
        said = f"{spell_name(schema.target.name)} = {outcome_text(self.outcome)}"
        if self.score is not None and self.scored is not None:
            said += f" (probability of {spell_value(self.scored)} {format_number(self.score)})"
        if self.rule is not None:
            said += ", by the default" if self.rule == DEFAULT_ID else f", by rule {self.rule}"
        return said if self.total is None else f"{said}, at a total of {self.total}"

    def _to_dict(self, schema: Schema) -> dict[str, Any]:
        return vars(self) | {"row": json_row(self.row, schema), "derived": json_row(self.derived, schema)}


@dataclass(frozen=True)
class Proof:
    """A broken assertion has one witness or a pair. `notes` are sentences: what a proof rests on, or why it is unknown.

    A vacuous one says nothing of the rules: no row meets its conditions or, if `is_misspelled`, it has a name or a
    value that they do not know. `is_unread` says that no rule reads the input that the assertion is about. `ranges`
    names the inputs whose declared ranges the proof may need.
    """

    _assertion: Assertion
    statement: str
    verdict: ProofStatus
    witnesses: tuple[Witness, ...] = ()
    notes: tuple[str, ...] = ()
    _schema: Schema = field(kw_only=True, repr=False, compare=False)
    is_unread: bool = field(default=False, kw_only=True)
    is_misspelled: bool = field(default=False, kw_only=True)
    ranges: tuple[str, ...] = field(default=(), kw_only=True)

    @property
    def is_proved(self) -> bool:
        return self.verdict == "proved"

    @property
    def changed(self) -> tuple[str, ...]:
        """The columns in which a pair differs. There is one, unless the assertion is about a derived input."""
        rows = [each.row for each in self.witnesses]
        return tuple(name for name in rows[0] if rows[0][name] != rows[-1][name]) if rows else ()

    @property
    def evidence(self) -> tuple[str, ...]:
        """The witnesses in words, a line each."""
        lines: list[str] = []
        for opening, witness in zip(("The row", "With"), self.witnesses, strict=False):
            values = (self._changes() if lines else spell_row(witness.row, self._schema)) or "with any values"
            derived = f" (so {spell_row(witness.derived, self._schema)})" if witness.derived else ""
            derived += spell_proviso(self.changed if lines else witness.row, self._schema)
            lines.append(f"{opening} {values}{derived}{', it' if lines else ''} gets {witness._answer(self._schema)}.")
        return tuple(lines)

    def _changes(self) -> str:
        def change(name: str) -> str:
            before, after = (spell_cell(each.row[name], self._schema.by_name[name].kind) for each in self.witnesses)
            return f"{spell_name(name)} changed from {before} to {after}"

        return "only " + " and ".join(map(change, self.changed))

    def __str__(self) -> str:
        return "\n  ".join([f"{self.verdict}: {self.statement}", *self.evidence, *self.notes])

    def to_dict(self) -> dict[str, Any]:
        return {
            "statement": self.statement,
            "verdict": self.verdict,
            "witnesses": [each._to_dict(self._schema) for each in self.witnesses],
            "changed": list(self.changed),
            "notes": list(self.notes),
            "is_unread": self.is_unread,
            "is_misspelled": self.is_misspelled,
            "ranges": list(self.ranges),
        }


def proof_columns(proofs: Sequence[Proof]) -> Columns:
    return {
        "assertion": [each.statement for each in proofs],
        "verdict": [each.verdict for each in proofs],
        "details": ["\n".join((*each.evidence, *each.notes)) for each in proofs],
    }


def proof_tally(proofs: Sequence[Proof]) -> str:
    verdicts = Counter[str](each.verdict for each in proofs)
    others = "".join(f", {verdicts[each]:,} {each}" for each in ("broken", "vacuous", "unknown") if verdicts[each])
    return f"{verdicts['proved']:,} of {counted(len(proofs), 'assertion')} proved{others}."
