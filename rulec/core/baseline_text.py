"""How a baseline is spelled in the rule language."""

from collections.abc import Iterable, Sequence

from rulec.core.baseline import Baseline, Spread
from rulec.core.layout import wrapped
from rulec.core.schema import Label, Schema, Value, date_of
from rulec.core.spelling import quoted, spell_expression, spell_name, spell_value

# Each line's word, and its field of the baseline.
TALLIES = {"classes": "classes", "answers": "answers", "rules": "decided", "right": "right"}
POOLS = ("other", "rare", "missing")


def derivation_text(name: str, schema: Schema) -> str:
    """Its expression, after those of the derived inputs that it needs. Empty for a column."""
    return "; ".join(spell_expression(each.derivation) for each in schema.behind([name]) if each.derivation)


def baseline_line(opening: str, listed: Sequence[str], pools: Sequence[str] = ()) -> str:
    """From spelled parts, so that the writer and the formatter agree."""
    if not listed:
        return ", ".join([f"  {opening}", *pools])
    return wrapped([*listed[:-1], f"{listed[-1]})", *pools], f"  {opening} (")


def input_opening(name: str, derivation: str) -> str:
    return f"INPUT {spell_name(name)}" + f" AS {quoted(derivation)}" * bool(derivation)


def spell_baseline(baseline: Baseline) -> str:
    tallies = [(word, getattr(baseline, field)) for word, field in TALLIES.items()]
    lines = [f"BASELINE {baseline.rows} ROWS"]
    lines += [baseline_line(word.upper(), _counts(counts)) for word, counts in tallies if counts]
    lines += map(_spread, baseline.spreads)
    lines += [f"  LOGIC {quoted(' '.join(baseline.logic))}"] * bool(baseline.logic)
    return "\n".join(lines)


def _counts(counts: Iterable[tuple[Label | Value, int]]) -> list[str]:
    return [f"{spell_value(label)}: {count}" for label, count in counts]


def _spread(spread: Spread) -> str:
    cuts = [spell_value(date_of(cut).isoformat() if spread.are_dates else cut) for cut in spread.cuts]
    bounds = [*(f"<= {cut}" for cut in cuts), *(f"> {cut}" for cut in cuts[-1:])]
    listed = [f"{bound}: {count}" for bound, count in zip(bounds, spread.bands, strict=True)]
    pools = [f"{word} {count}" for word in POOLS if (count := getattr(spread, word))]
    return baseline_line(input_opening(spread.name, spread.derivation), listed or _counts(spread.categories), pools)
