"""Whether some rows are those that shaped the rules."""

from dataclasses import dataclass
from typing import Literal

from rulec.core.fingerprint import TablePrint
from rulec.core.scorecard import Model
from rulec.data.sketch import LEAST_SHARE, Sketch, share_among
from rulec.data.table import UNREAD
from rulec.evaluate.tally import Tally

RowsAre = Literal["training", "mixed", "held-out", "unknown"]
_MOST = 2 / 3


@dataclass(frozen=True)
class Overlap:
    """`share` is the estimated share of training rows, in a table that has some and is not the training table."""

    rows_are: RowsAre
    share: float | None = None

    @property
    def amount(self) -> str:
        """The estimate is rough, so it is given in twentieths."""
        percent = 5 * round(20 * (self.share or 0))
        return "all or nearly all" if percent == 100 else f"about {percent}%"

    @property
    def measured_on(self) -> str:
        if self.share is not None:
            kind = "mostly training data" if self.rows_are == "training" else "a mix of training data and new rows"
            return f"{kind} ({self.amount} are training rows), so expect less on new rows"
        return {
            "training": "training data, so expect less on new rows",
            "held-out": "held-out data, unless it shares rows with the table that the rules were fitted to",
            "unknown": "rows that may be training data, for all that the rules record",
        }[self.rows_are]

    @property
    def whose(self) -> str:
        """The rows, as seen from the rules."""
        return {
            "training": "their training rows" if self.share is None else "mostly their training rows",
            "mixed": f"a mix, {self.amount} of it their training rows",
            "held-out": "held-out rows",
            "unknown": "possibly their training rows",
        }[self.rows_are]


def overlap_of(rules: Model, data: Tally) -> Overlap:
    """The values cannot be compared under other inputs, or for a table that was never fetched. Then only other counts
    of the classes clear it."""
    tables = [TablePrint.read(each) for each in (rules.provenance.data if rules.provenance else ())]
    given = TablePrint.read(data.fingerprint())
    if given.values != UNREAD and any(each.exact == given.exact for each in tables):
        return Overlap("training")
    sketches = [sketch for each in tables if each.columns == given.columns and (sketch := Sketch.read(each.sketch))]
    hashes = data.row_hashes() if sketches else None
    if hashes is not None and (share := share_among(sketches, hashes)) >= LEAST_SHARE:
        return Overlap("training" if share >= _MOST else "mixed", share)
    alike = [each for each in tables if each.classes == given.classes]
    may_be = any(each.columns != given.columns or UNREAD in (given.values, each.values) for each in alike)
    return Overlap("held-out" if tables and not may_be else "unknown")
