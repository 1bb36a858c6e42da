"""A scorecard's probability of one class in SQL, in levels that are few enough to fetch."""

from rulec.backends.sql.answers import ScoreWriter
from rulec.backends.sql.case import CaseWriter
from rulec.core.model import Model
from rulec.core.schema import Label
from rulec.engines.rows import double

# Past this many rows, scores whose log odds agree to three decimals come back as one, so that the result stays small.
_MOST_EXACT_ROWS = 100_000
_LEAST_ODDS = 1e-16


def score_levels(card: Model, label: Label, cases: CaseWriter, rows_sql: str, rows: int) -> str:
    """The rows with their class y, weight w, probability p of `label`, and level k of that."""
    syntax, own = cases.dialect.scores, card.schema.class_index[label]
    writer = ScoreWriter(card, cases, nest=False)
    totals = writer.totals({})
    names = [f"t{at}" for at in range(len(totals))]
    selected = ", ".join(f"{total} AS {name}" for total, name in zip(totals, names, strict=True))
    totalled = f"(SELECT y, w, {selected} FROM {rows_sql}{syntax.fence}) AS totalled"
    scored = f"(SELECT y, w, {writer.probability(names, own)} AS p FROM {totalled}) AS scored"
    least = double(_LEAST_ODDS, cases.dialect)
    odds = f"(p + {least}) / (1 - p + {least})"
    level = "p" if rows <= _MOST_EXACT_ROWS else f"FLOOR(1000 * LN({odds}))"
    return f"(SELECT y, w, p, {level} AS k FROM {scored}) AS levels"
