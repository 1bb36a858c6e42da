"""Two files on the same rows: what each catches and costs, and the rows that swap in and out of the flagged."""

from collections.abc import Iterator
from dataclasses import dataclass

from rulec.core.arrays import Mask
from rulec.core.layout import Grid, cell_text, percent
from rulec.evaluate.backtest import Backtest, Entries, Period, amount_text, backtest
from rulec.evaluate.ranking import share


@dataclass(frozen=True)
class Swap:
    """Rows that only one file flags, the events among them, and the value of those."""

    rows: float
    events: float | None
    money: float | None


@dataclass(frozen=True)
class Backtests:
    old: Backtest
    new: Backtest
    swapped_in: Swap
    swapped_out: Swap
    old_rows_are: str | None
    new_rows_are: str | None

    @classmethod
    def of(cls, old: Entries, new: Entries, review_cost: float, *whose: str | None) -> "Backtests":
        def swap(rows: Mask) -> Swap:
            events = None if new.aim.event is None else float(new.events[rows].sum())
            money = None if new.at_stake is None else float(new.at_stake[rows].sum())
            return Swap(float(new.ledger.weights[rows].sum()), events, money)

        both = backtest(old, review_cost), backtest(new, review_cost)
        return cls(*both, swap(new.flagged & ~old.flagged), swap(old.flagged & ~new.flagged), *whose)

    def _money_lines(self) -> Iterator[str]:
        if (old := self.old.total.money) and (new := self.new.total.money):
            shares = (percent(share(each.caught, each.caught + each.missed)) for each in (old, new))
            yield (
                f"The net gain goes from {amount_text(old.net, new)} to {amount_text(new.net, new)}: "
                f"{amount_text(new.net - old.net, new, '+')}, with reviews at {cell_text(self.new.review_cost)} each. "
                f"The share of the money that is caught goes from {' to '.join(shares)}."
            )

    def _tables(self) -> Iterator[Grid]:
        totals = {"old": self.old.total._figures(), "new": self.new.total._figures()}
        whose = f"For the old rules: {self.old_rows_are}. For the new: {self.new_rows_are}."
        yield _table("rules", totals, f"{self.new._meaning()}:", whose if self.new_rows_are else "")
        swaps = {"in (only the new rules flag)": self.swapped_in, "out (only the old rules flag)": self.swapped_out}
        yield _table("swapped", {name: self._swap_figures(each) for name, each in swaps.items()})
        if self.new.unit:
            pairs = zip(self.old.periods, self.new.periods, strict=True)
            changes = {after.name: _changes(before, after) for before, after in pairs}
            yield _table(self.new.unit, changes, f"By {self.new.unit}, from the old rules to the new:")

    def _swap_figures(self, swap: Swap) -> dict[str, str]:
        figures = {"rows": cell_text(swap.rows)}
        if swap.events is not None:
            figures |= {"events": cell_text(swap.events), "rate": percent(share(swap.events, swap.rows))}
        if swap.money is not None and self.new.total.money:
            figures["money"] = amount_text(swap.money, self.new.total.money)
        return figures


def _changes(old: Period, new: Period) -> dict[str, str]:
    before, after = old._figures(), new._figures()
    titles = (each for each in ("flagged", "caught", "money caught", "missed", "spent") if each in after)
    changes: dict[str, str] = {title: f"{before[title]} to {after[title]}" for title in titles}
    if old.money and new.money:
        changes["net"] = amount_text(new.money.net - old.money.net, new.money, "+")
    return changes


def _table(title: str, rows: dict[str, dict[str, str]], above: str = "", below: str = "") -> Grid:
    cells = [[name, *each.values()] for name, each in rows.items()]
    return Grid([title, *next(iter(rows.values()))], cells, above=above, below=below)
