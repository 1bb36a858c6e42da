"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from rulec.core.errors import RulecError, shown

Data = Annotated[str, Argument(metavar="DATA", help="A table.")]
Rules = Annotated[Path, Argument(metavar="RULES", help="A .rules file.")]
Output = Annotated[Path | None, Option("--output", "-o", metavar="FILE", help="Write here, not to standard output.")]
Json = Annotated[bool, Option("--json", help="Report as JSON.")]
OwnTarget = Annotated[str | None, Option(metavar="COL", help="The column of true classes, if not the rules' target.")]
Weights = Annotated[str | None, Option(metavar="COL", help="A column that says how many rows each row stands for.")]

Prune = Annotated[bool, Option(help="Post-prune. Without it, the rules equal the tree on every row.")]
MaxRules = Annotated[int | None, Option(metavar="N", help="Keep at most this many rules, besides the default.")]
Estimate = Annotated[str, Option(metavar="NAME", help="The pessimistic bound: clopper-pearson, wilson or normal.")]
Confidence = Annotated[
    float | None, Option(metavar="P", help="Lower is more pessimistic. [default: 0.25; for normal, 0.025]")
]
DropConditions = Annotated[bool, Option(help="Drop the conditions that the estimate does not support.")]
Deduplicate = Annotated[bool, Option(help="Remove duplicate rules.")]
Sort = Annotated[bool, Option(help="Sort the rules by their estimate.")]
Select = Annotated[bool, Option(help="Keep only the rules that earn their place.")]
ChooseDefault = Annotated[bool, Option(help="Choose the default from the rows that no rule covers.")]
SizePenalty = Annotated[float, Option(metavar="X", help="The errors that a rule or a condition must mend to stay.")]
Trace = Annotated[bool, Option("--trace", help="Show each dropped condition, with the estimate before and after.")]


def pairs(option: str, given: list[str] | None) -> dict[str, str]:
    """NAME=VALUE arguments. The name may hold an equals sign; the value may not."""
    for each in given or ():
        if "=" not in each:
            raise RulecError(f"{option} takes NAME=VALUE, not {shown(each)}.")
    return {name: value for name, _, value in (each.rpartition("=") for each in given or ())}


def number_pairs(option: str, given: list[str] | None) -> dict[str, float]:
    try:
        return {name: float(value) for name, value in pairs(option, given).items()}
    except ValueError:
        raise RulecError(f"{option} takes NAME=NUMBER, as in {option} age=2.5.") from None
