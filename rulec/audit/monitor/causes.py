"""Says how an input has changed, in the words most likely to lead to the fault."""

import math
import unicodedata
from collections.abc import Collection, Mapping
from itertools import accumulate

import numpy as np

from rulec.core.baseline import Spread
from rulec.core.errors import counted, listing, shown
from rulec.core.layout import percent
from rulec.core.limits import FEW_ROWS
from rulec.core.schema import Kind, Value
from rulec.dsl.printer import quoted, spell_value
from rulec.evaluate.profile import Values

_LEAST_FACTOR = 1.5
_LEFT_BY_A_FACTOR = 0.35  # A factor explains a shift if undoing it leaves no more than this part of the gap.


def named(name: str) -> str:
    return quoted(name, "`")


def from_to(then: float, now: float) -> str:
    return f"{percent(now)} of rows, against {percent(then)} before"


def of_missing(name: str, then: float, now: float) -> str:
    if now > 0.5 > then:
        return f"{named(name)} is now {'always' if now == 1 else 'mostly'} missing: {from_to(then, now)}."
    advice = " A filler may have taken the place of missing values." if now == 0 else ""
    return f"{named(name)} is missing in {from_to(then, now)}.{advice}"


def _folded(category: object) -> str:
    return unicodedata.normalize("NFKC", str(category)).strip().casefold()


def respelled(unseen: Mapping[Value, int], known: Collection[Value]) -> dict[Value, Value]:
    """The unseen categories that are known ones in another letter case or with padding, and those."""
    by_fold = {_folded(each): each for each in sorted(known, key=str) if isinstance(each, str)}
    return {each: by_fold[_folded(each)] for each in unseen if _folded(each) in by_fold}


def of_unseen(name: str, unseen: Mapping[Value, int], known: Collection[Value], rows: int) -> str:
    """`unseen` has the commonest first."""
    total, alike = sum(unseen.values()), respelled(unseen, known)
    if 2 * (count := sum(unseen[each] for each in alike)) < total:
        common = [each for each in unseen if unseen[each] >= FEW_ROWS]
        rare = f"{counted(len(unseen) - len(common), 'value')} that under {FEW_ROWS} rows hold"
        which = [text for text, is_due in ((listing(common, 3), common), (rare, len(common) < len(unseen))) if is_due]
        return f"{named(name)} has unseen categories in {percent(total / rows)} of rows: {', and '.join(which)}."
    now, then = map(str, next(iter(alike.items())))
    ways = ["padded with spaces"] if now != now.strip() else []
    ways += ["without their padding"] if then != then.strip() else []
    if now.strip() != then.strip():
        ways.append("in another letter case" if now.strip().lower() == then.strip().lower() else "spelled otherwise")
    example = f", such as {shown(now)} for {shown(then)}" if unseen[next(iter(alike))] >= FEW_ROWS else ""
    return (
        f"{named(name)} has its categories {' and '.join(ways)} in {percent(count / rows)} of rows{example}. "
        "The rules take them for unseen ones."
    )


def running_shares(bands: Collection[int]) -> list[float]:
    """The share up to each cut."""
    return [each / sum(bands) for each in accumulate(bands)][:-1]


def gap_between(spread: Spread, values: Values, factor: float = 1.0, shift: float = 0.0) -> float:
    """The largest difference of the shares up to a cut, once the cuts are multiplied by `factor` and shifted."""
    cuts = [float(f"{cut * factor + shift:.12g}") for cut in spread.cuts]
    pairs = zip(running_shares(spread.bands), running_shares(values.in_bands(cuts)), strict=True)
    return max(abs(now - then) for then, now in pairs)


def _factor(spread: Spread, values: Values) -> float | None:
    """The ratio of the new quantiles to the old, if it explains more than a difference. Units differ by round ones."""
    running, shares = np.cumsum(values.counts) / values.counts.sum(), [0.0, *running_shares(spread.bands)]
    # Where many rows share a cut's value, the middle of its band finds their new value more surely than its end.
    estimates, most_left = [], _LEFT_BY_A_FACTOR * gap_between(spread, values)
    for inward in (0.0, 0.5):
        wanted = np.array(shares[1:]) - inward * np.diff(shares)
        quantiles = values.levels[np.minimum(np.searchsorted(running, wanted), len(running) - 1)].tolist()
        ratios = [now / cut for now, cut in zip(quantiles, spread.cuts, strict=True) if now * cut > 0]
        estimates += [float(np.median(ratios))] if ratios else []
        shift = float(np.median(np.subtract(quantiles, spread.cuts)))
        most_left = min(most_left, gap_between(spread, values, shift=shift))
    for digits in (0, 1, 2):
        for estimate in (each for each in estimates if 1e-60 < each < 1e60):
            times = max(estimate, 1 / estimate)
            times = float(f"{times:.{digits}g}") if digits else 10.0 ** round(math.log10(times))
            factor = times if estimate > 1 else 1 / times
            is_near = abs(math.log(factor / estimate)) < math.log(1.15)
            if times >= _LEAST_FACTOR and is_near and gap_between(spread, values, factor) <= most_left:
                return factor
    return None


def of_bands(spread: Spread, values: Values) -> str:
    name, kind = named(spread.name), Kind.DATE if spread.are_dates else Kind.NUMBER
    if not spread.are_dates and (factor := _factor(spread, values)):
        size = f"{factor:,.12g} times" if factor > 1 else f"1/{1 / factor:,.12g}"
        return f"{name} is about {size} as large as before. Its unit may have changed."
    bands, commonest = values.in_bands(spread.cuts), int(values.counts.argmax())
    level, share = float(values.levels[commonest]), values.counts[commonest] / sum(bands)
    at_most = spread.bands[int(np.searchsorted(spread.cuts, level))] / spread.present
    if values.counts[commonest] >= FEW_ROWS and share - at_most > gap_between(spread, values) / 2:
        return (
            f"{name} is now {spell_value(level, kind)} in {percent(share)} of rows, against at most {percent(at_most)} "
            "before. It may be a filler."
        )
    return f"{name} has shifted: it is {of_widest_gap(spread, values, kind)}."


def of_widest_gap(spread: Spread, values: Values, kind: Kind = Kind.NUMBER) -> str:
    then, now, cut = max(
        zip(running_shares(spread.bands), running_shares(values.in_bands(spread.cuts)), spread.cuts, strict=True),
        key=lambda each: abs(each[0] - each[1]),
    )
    return f"above {spell_value(cut, kind)} in {from_to(1 - then, 1 - now)}"


def of_mix(name: str, category: Value | None, then: float, now: float) -> str:
    """None stands for the categories that the baseline does not list."""
    which = "one of its rarer categories" if category is None else spell_value(category)
    return f"{named(name)} has another mix: it is {which} in {from_to(then, now)}."
