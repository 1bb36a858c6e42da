"""Holds each input's missing share, categories, spread and range against what the file records."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate

from rulec.audit.monitor import causes
from rulec.audit.monitor.result import Alarm, InputChange, Topic
from rulec.audit.monitor.significance import ShareTest, any_of, significant, two_shares
from rulec.core.baseline import Spread
from rulec.core.errors import counted
from rulec.core.model import Model
from rulec.core.schema import Feature, Kind, Value
from rulec.dsl.printer import derivation_text, spell_limits
from rulec.evaluate.profile import DataProfile, Values, is_amount, watched

# With no baseline to say how often they came before, unseen categories alarm from this share of the rows.
_MANY_UNSEEN = 0.05
_CATEGORY_TYPES = {Kind.TEXT: str, Kind.BOOLEAN: bool, Kind.NUMBER: float}


@dataclass(frozen=True)
class _Look:
    """One question about one input. Its words are only worked out if it alarms."""

    topic: Topic
    name: str
    test: ShareTest
    words: Callable[[], str]
    distance: float | None = None


def recorded_spreads(rules: Model) -> dict[str, Spread]:
    """Those that still describe an input of the rules."""
    spreads = {each.name: each for each in rules.baseline.spreads} if rules.baseline else {}
    found = ((each, spreads.get(each.name)) for each in watched(rules))
    return {each.name: spread for each, spread in found if spread and _describes(spread, each, rules)}


def _describes(spread: Spread, feature: Feature, rules: Model) -> bool:
    has_bands = feature.kind is Kind.DATE if spread.are_dates else is_amount(feature)
    is_listed = (
        type(each) is _CATEGORY_TYPES.get(feature.kind) and not is_amount(feature) for each, _ in spread.categories
    )
    is_same = spread.derivation == derivation_text(feature.name, rules.schema)
    return is_same and (has_bands or not spread.bands) and all(is_listed)


def compare_inputs(rules: Model, profile: DataProfile) -> tuple[list[InputChange], list[Alarm]]:
    """The alarms of each topic come largest first."""
    spreads, mentioned, rows = recorded_spreads(rules), rules.mentioned_categories, profile.rows
    looks: list[_Look] = []
    certain: list[_Look] = []
    unseen_shares: dict[str, float] = {}
    for feature in watched(rules):
        name, values, spread = feature.name, profile.inputs[feature.name], spreads.get(feature.name)
        if values.outside:
            certain.append(_Look("range", name, ShareTest(0, 0), partial(_of_range, feature, values.outside)))
        if spread:
            looks += _looks(spread, values, rows)
        elif values.missing == rows:
            certain.append(_Look("missing", name, ShareTest(0, math.pi), partial(_of_empty, name)))
        if feature.kind is not Kind.TEXT and not (feature.kind is Kind.NUMBER and feature.categories):
            continue
        known = {*feature.categories, *mentioned.get(name, ()), *dict(spread.categories if spread else ())}
        unseen = _unseen(values, known)
        if not (spread or feature.categories):  # Nothing says what else is usual.
            unseen = {each: unseen[each] for each in causes.respelled(unseen, known)}
        count, words = sum(unseen.values()), partial(causes.of_unseen, name, unseen, known, rows)
        unseen_shares |= {name: count / rows} if spread or feature.categories else {}
        if spread:
            other, luck = (0, 0) if feature.categories else (spread.other, _luck_of_listing(spread))
            usual, before = spread.rare + other, spread.present + spread.missing
            test = two_shares(usual, before, count, rows, luck)
            looks.append(_Look("unseen", name, test if count / rows > usual / before else ShareTest(), words))
        elif count / rows >= _MANY_UNSEEN:
            certain.append(_Look("unseen", name, ShareTest(0, count / rows), words))
    flags = significant([each.test for each in looks], "inputs")
    raised = [*certain, *(each for each, flag in zip(looks, flags, strict=True) if flag)]
    # Unseen categories take their rows from the known ones, which is no further news.
    explained = {each.name for each in raised if each.topic == "unseen"}
    raised = [each for each in raised if each.topic != "spread" or each.name not in explained]
    raised.sort(key=lambda each: (bool(rules.schema.by_name[each.name].derivation), -each.test.size))
    distances = {each.name: each.distance for each in looks if each.topic == "spread"}
    changes = [
        InputChange(
            name,
            values.missing / rows,
            spreads[name].missing / (spreads[name].missing + spreads[name].present) if name in spreads else None,
            unseen_shares.get(name),
            distances.get(name),
            values.outside if rules.schema.by_name[name].limits else None,
            any(each.name == name and each.topic != "range" for each in raised),
        )
        for name, values in profile.inputs.items()
    ]
    return changes, [Alarm(each.topic, each.name, each.words()) for each in raised]


def _of_range(feature: Feature, outside: int) -> str:
    return (
        f"{causes.named(feature.name)} is outside its declared range ({spell_limits(feature)}) in "
        f"{counted(outside, 'row')}. Assertions are proved only within it, so no proof holds for such a row."
    )


def _of_empty(name: str) -> str:
    return f"{causes.named(name)} is missing in every row."


def _unseen(values: Values, known: set[Value]) -> dict[Value, int]:
    found = (each for each in zip(values.levels.tolist(), values.counts.tolist(), strict=True) if each[0] not in known)
    return dict(sorted(found, key=lambda each: -each[1]))


def _looks(spread: Spread, values: Values, rows: int) -> Iterator[_Look]:
    name, before, present = spread.name, spread.present + spread.missing, rows - values.missing
    words = partial(causes.of_missing, name, spread.missing / before, values.missing / rows)
    yield _Look("missing", name, two_shares(spread.missing, before, values.missing, rows), words)
    if not (present and spread.present):
        return
    if spread.bands:
        test = compare_bands(spread.bands, values.in_bands(spread.cuts))
        yield _Look("spread", name, test, partial(causes.of_bands, spread, values), causes.gap_between(spread, values))
    elif spread.categories:
        yield _look_at_mix(spread, values, present)


def compare_bands(then: Sequence[int], now: Sequence[int]) -> ShareTest:
    """The rows up to each cut show a shift, and those of each inner band a heap."""
    pairs = [*zip(accumulate(then[:-1]), accumulate(now[:-1]), strict=True), *zip(then[1:-1], now[1:-1], strict=True)]
    return any_of([two_shares(one, sum(then), other, sum(now)) for one, other in pairs])


def _lucky_rows(spread: Spread) -> list[float]:
    """Only the commonest categories are listed, so those that just made the list may owe rows to luck."""
    least = min((count for _, count in spread.categories), default=0)
    return [2 * math.sqrt(count) if spread.other > 0 and count <= 2 * least else 0.0 for _, count in spread.categories]


def _luck_of_listing(spread: Spread) -> float:
    return min(sum(_lucky_rows(spread)), spread.other)


def _look_at_mix(spread: Spread, values: Values, present: int) -> _Look:
    found = dict(zip(values.levels.tolist(), values.counts.tolist(), strict=True))
    groups: list[tuple[Value | None, int, int, float]] = [
        (category, count, found.get(category, 0), luck)
        for (category, count), luck in zip(spread.categories, _lucky_rows(spread), strict=True)
    ]
    rest = present - sum(now for _, _, now, _ in groups)
    groups.append((None, spread.other + spread.rare, rest, _luck_of_listing(spread)))
    test = any_of([two_shares(then, spread.present, now, present, luck) for _, then, now, luck in groups])
    shares = [(category, then / spread.present, now / present) for category, then, now, _ in groups]
    category, then, now = max(shares, key=lambda each: abs(each[1] - each[2]))
    return _Look("spread", spread.name, test, partial(causes.of_mix, spread.name, category, then, now), abs(now - then))
