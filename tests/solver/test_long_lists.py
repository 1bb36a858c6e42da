"""Long lists take other roads through nesting, probing and explaining. Each is held against a table of every row."""

import cProfile
import itertools
import random
from functools import cache

import pytest

import rulec
from rulec.solver import nesting
from rulec.solver.probes import probe_rows
from rulec.verify.own_rows import own_rows

NUMBERS, CATEGORIES = [None, *map(float, range(-1, 26))], [None, *(f"c{each}" for each in range(21))]
GRID = [dict(zip("xwz", each, strict=True)) for each in itertools.product(NUMBERS, NUMBERS, CATEGORIES)]
SHAPES = {
    "bands": lambda at: f"x <= {at}",
    "bands within a category": lambda at: f'z = "c{at % 2}" AND x <= {at}',
    "two-sided": lambda at: f"x > {at} AND x <= {at + 1}",
    "lookups": lambda at: f'z = "c{at}"',
    "two columns": lambda at: f'z = "c{at // 20}" AND v = "d{at % 20}"',
}


@cache
def shaped(shape):
    lines = [f"IF {SHAPES[shape](at)} THEN y = {'abc'[at % 3]}" for at in range(600)]
    return rulec.parse("\n".join([*lines, "OTHERWISE y = a"]))


@cache
def tangled(seed):
    """Rules that overlap, and the one that decides each row of the grid, which has a row in every cell."""
    chance = random.Random(seed)

    def number(name):
        low = chance.randrange(22)
        band = f"{name} > {low} AND {name} <= {low + chance.randint(1, 3)}"
        return chance.choice([band] * 6 + [f"{name} <= {low // 3}", f"({name} > {low} OR MISSING)"])

    def category():
        return f"z {chance.choice(['=', '=', '=', '!='])} c{chance.randrange(20)}"

    tests = (chance.sample([number("x"), number("w"), category()], chance.choice([2, 3, 3])) for _ in range(520))
    lines = [f"IF {' AND '.join(each)} THEN y = {chance.choices('abc', [30, 5, 1])[0]}" for each in tests]
    rules = rulec.parse("\n".join([*lines, "OTHERWISE y = a"]))
    return rules, list(rules.predict_rule(GRID))


def walked(block, row):
    """The position of the rule that decides, and the branches tried on the way."""
    for tried, branch in enumerate(block.branches, 1):
        if all(row[each.feature] in each.values for each in branch.conditions):
            position, more = (branch.then, 0) if isinstance(branch.then, int) else walked(branch.then, row)
            return position, tried + more
    return block.otherwise, len(block.branches)


@pytest.mark.parametrize("shape", SHAPES)
def test_each_band_and_lookup_has_a_probe_and_a_short_path(shape):
    rules = shaped(shape)
    probes, ids = probe_rows(rules._model, own_rows), [rule.id for rule in rules._model.with_default]
    rows = [row for row in probes.rows if row.get("x") == row.get("x")]
    deciding = list(rules.predict_rule(rows))
    assert set(deciding) == set(ids)
    assert not probes.unknown
    block = nesting.nested(rules._model.decision_list, 40)
    positions, paths = zip(*(walked(block, row) for row in rows), strict=True)
    assert [ids[each] for each in positions] == deciding
    assert max(paths) < 40


@pytest.mark.parametrize("seed", range(2))
def test_tangled_rules_are_probed_and_nested(seed):
    rules, deciding = tangled(seed)
    probes, ids = probe_rows(rules._model, own_rows), [rule.id for rule in rules._model.with_default]
    assert set(rules.predict_rule(probes.rows)) == set(deciding) < set(ids)
    assert not probes.unknown
    for depth in (3, 40):
        block = nesting.nested(rules._model.decision_list, depth)
        assert [ids[walked(block, row)[0]] for row in GRID[::17]] == deciding[::17]


@pytest.mark.parametrize("seed", range(2))
def test_the_change_is_of_the_fewest_columns(seed):
    rules, deciding = tangled(seed)
    outcomes = {rule.id: rule.outcome for rule in rules._model.with_default}
    usual = [(row, outcomes[rule]) for row, rule in zip(GRID, deciding, strict=True) if None not in row.values()]
    for row, outcome in random.Random(seed).sample(usual, 8):
        wanted = "b" if outcome == "c" else "c"
        fewest = min(sum(row[name] != other[name] for name in row) for other, each in usual if each == wanted)
        change = rules.explain(row, outcome=wanted).change
        assert (change.outcome, len(change.values)) == (wanted, fewest)


def test_the_nearest_band_is_found_among_many():
    assert shaped("bands").explain({"x": 300}, outcome="b").change.values == {"x": 301}
    change = shaped("bands within a category").explain({"x": 300, "z": "c0"}, fixed=["z"], outcome="c").change
    assert change.values == {"x": 301}


@pytest.mark.parametrize("tool", ["to_python", "to_javascript", "check"])
def test_the_calls_that_a_tool_makes_grow_no_faster_than_the_list(tool):
    def calls(size):
        lines = [f"IF x <= {at} THEN y = {'abc'[at % 3]}" for at in range(size)]
        rules = rulec.parse("\n".join([*lines, "OTHERWISE y = a"]))
        with cProfile.Profile() as profile:
            getattr(rules, tool)()
        return sum(each.callcount for each in profile.getstats())

    calls(20)  # Imports and templates.
    assert calls(400) < 5 * calls(100)  # A call for each pair of rules would make it over 10.
