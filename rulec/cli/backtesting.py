"""The options of the commands that give figures in money and by period."""

from dataclasses import dataclass
from typing import Annotated, ClassVar

from typer import Option

from rulec.core.errors import RulecError
from rulec.core.settings import DECLARED
from rulec.data.reader import Context


@dataclass(frozen=True)
class Backtesting:
    title: ClassVar = "Backtest (by default, as the rules record)"
    value: Annotated[str | None, Option(metavar="COL", help=DECLARED["value"].help)] = None
    review_cost: Annotated[float | None, Option(metavar="X", help=DECLARED["review_cost"].help)] = None
    time: Annotated[str | None, Option(metavar="COL", help="When each row happened: give figures by period.")] = None
    no_time: Annotated[bool, Option("--no-time", help="Give no figures by period.")] = False

    def context(self, group: str | None = None) -> Context:
        if self.no_time and self.time is not None:
            raise RulecError("Give --time or --no-time, not both.")
        return Context(group, False if self.no_time else self.time, self.value)
