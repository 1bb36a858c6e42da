"""What an importer hands on."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from rulec.core.errors import listing
from rulec.core.rules import RuleList
from rulec.core.schema import Label
from rulec.core.tree import Tree


@dataclass(frozen=True)
class Weighting:
    """How a model's training rows were weighted. `rows` has the number of them behind each rule, the default last."""

    class_weights: Mapping[Label, float] | str | None
    rows: tuple[int, ...]


@dataclass(frozen=True)
class Imported:
    """`rules` equal the model. `counts` are its own class counts for each rule, where it has them, the default last."""

    source: str
    rules: RuleList
    counts: tuple[tuple[float, ...] | None, ...]
    is_disjoint: bool = True
    training_rows: int = 0
    tree: Tree | None = None
    weighting: Weighting | None = None


def scope_of(whole_numbers: Collection[str]) -> str:
    """What limits a claim to be exact."""
    return f" where {listing(whole_numbers, 1000)} hold whole numbers" if whole_numbers else ""
