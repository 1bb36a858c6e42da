"""What a rule gives: a fixed class or number, the row's own value of an input, or None for a missing value."""

from dataclasses import dataclass

from rulec.core.target import Label


@dataclass(frozen=True)
class ValueOf:
    """A formula is the value of a derived input whose name is its text."""

    name: str


Outcome = Label | ValueOf | None
