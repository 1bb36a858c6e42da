"""The settings that a file records: how they get there, and how pruning takes them up again."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import fields, replace
from numbers import Integral, Real
from typing import Any

import numpy as np

from rulec.core.errors import RulecError
from rulec.core.options import PruneOptions
from rulec.core.scorecard import Model

_NOT_OF_PRUNING = ("prune", "refine", "effort", "tidy")


def with_settings(model: Model, given: Mapping[str, Any], defaults: Mapping[str, Any]) -> Model:
    recorded = {name: value for name, each in given.items() if (value := _recordable(each)) is not None}
    shaping = {name: value for name, value in sorted(recorded.items()) if value != defaults.get(name)}
    return replace(model, settings=shaping)


def _recordable(value: Any) -> Any:
    """As the file would give it back. None for what it cannot hold, such as a table."""
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, str | Integral):
        return value
    if isinstance(value, Real):
        return float(value)
    if isinstance(value, Mapping):
        return {_key(key): float(number) for key, number in value.items()} or None
    return tuple(value) or None if isinstance(value, tuple) else None


def _key(key: Any) -> Any:
    if isinstance(key, tuple):
        return tuple(map(_key, key))
    key = _recordable(key)
    return int(key) if isinstance(key, float) else key


def inherited(model: Model, given: Mapping[str, Any]) -> dict[str, Any]:
    """The given settings of pruning, and those of the file that do not contradict them."""
    chosen = dict(given)
    PruneOptions(**chosen)
    for each in fields(PruneOptions):
        if each.name in model.settings and each.name not in (*given, *_NOT_OF_PRUNING):
            PruneOptions(**{each.name: model.settings[each.name]})
            with suppress(RulecError):
                PruneOptions(**chosen, **{each.name: model.settings[each.name]})
                chosen[each.name] = model.settings[each.name]
    return chosen
