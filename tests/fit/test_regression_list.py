"""A regression list, from rows to rules: planted numbers, noise, assertions, time, engines, pruning and the refit."""

import duckdb
import numpy as np
import pandas as pd
import pytest
from sklearn.neighbors import KNeighborsRegressor

import rulec
from rulec.core.errors import RulecError, RulecNote


def trips(seed=0, rows=2000, noise=1.0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"km": rng.integers(90, size=rows), "zone": rng.choice([*"abcd"], rows)})
    frame["hour"], frame["brand"] = rng.integers(24, size=rows), rng.choice([f"b{n}" for n in range(25)], rows)
    return frame.assign(fare=planted(frame) + noise * rng.normal(size=rows))


def planted(frame):
    return np.select([frame.km >= 37, frame.zone.isin(["a", "c"])], [20, 8.5], -2)


def claims(seed=0, rows=20_000):
    """Exposure follows an input that has no effect."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"age": rng.integers(18, 80, rows), "fleet": rng.random(rows) < 0.5})
    frame["years"] = rng.uniform(0.1, 1, rows) * np.where(frame.fleet, 3, 1)
    return frame.assign(claims=rng.poisson(np.where(frame.age < 30, 0.3, 0.1) * frame.years))


def predicted(rules, frame):
    return np.asarray(rules.predict(frame), float)


def size(rules):
    return rules._model.condition_count


@pytest.mark.parametrize(("offset", "unit"), [(0, 1), (0, 1e-9), (0, 1e9), (1e9, 1)])
def test_planted_fares_are_found_in_any_units(offset, unit):
    frame = trips()
    rules = rulec.learn(frame.assign(fare=offset + unit * frame.fare), "fare")
    assert size(rules) == 2
    assert (predicted(rules, frame) - offset) / unit == pytest.approx(planted(frame), abs=0.15)


def test_rows_without_noise_give_their_own_numbers():
    frame = trips(noise=0)
    frame.loc[(frame.hour == 23) & (frame.km < 37), "fare"] = 8.75
    assert list(predicted(rulec.learn(frame, "fare"), frame)) == list(frame.fare)


@pytest.mark.parametrize("seed", range(3))
def test_planted_rules_are_found_on_inputs_that_the_tree_misses(seed):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.integers(10, size=(4000, 20))).add_prefix("x")
    pairs = (rng.choice(frame.columns, 2, replace=False) for _ in range(8))
    covers = [(frame[high] >= rng.integers(5, 9)) & (frame[low] < rng.integers(2, 6)) for high, low in pairs]
    fares = np.select(covers, rng.integers(-20, 20, 8))
    rules = rulec.learn(frame.assign(fare=fares + rng.normal(size=4000)), "fare")
    assert np.square(predicted(rules, frame) - fares).mean() < 0.01 * fares.var()


def test_noise_gets_hardly_a_rule():
    noise = (trips(seed, 600).assign(fare=np.random.default_rng(seed + 99).normal(size=600)) for seed in range(6))
    assert sum(size(rulec.learn(each, "fare")) for each in noise) <= 3


@pytest.mark.parametrize("unit", [1, 365, 0.001])
def test_rates_are_for_one_unit_of_exposure(unit):
    frame = claims()
    rules = rulec.learn(frame.assign(years=frame.years * unit), "claims", exposure="years")
    assert size(rules) == 1
    assert predicted(rules, frame) * unit == pytest.approx(np.where(frame.age < 30, 0.3, 0.1), rel=0.08)


def test_gamma_loss_finds_a_ratio_among_small_amounts():
    frame = trips()
    means = np.select([frame.km >= 37, frame.zone == "a"], [5000, 20], 10)
    frame["fare"] = means * np.random.default_rng(0).gamma(10, 0.1, len(frame))
    assert predicted(rulec.learn(frame, "fare", loss="gamma"), frame) == pytest.approx(means, rel=0.06)


@pytest.mark.parametrize("settings", [{}, {"prune": False}, {"select": False}, {"refine": False}, {"validation": 0.3}])
def test_no_rule_gives_the_mean_of_a_few_rows(settings):
    frame = trips(rows=300)
    frame.loc[frame.km.idxmax(), ["km", "fare"]] = 500, 123_456.0
    rules = rulec.learn(frame, "fare", **settings)
    assert pd.Series(predicted(rules, frame)).value_counts().min() >= 5 and "123456" not in str(rules)


def heavy_trips(seed=0):
    """The first row stands alone."""
    frame = trips(seed, rows=400).assign(n=np.random.default_rng(seed).uniform(50, 300, 400)).drop(columns="brand")
    frame.loc[0, ["km", "fare"]] = 140, 9876.0
    return frame


def assert_no_number_of_few_rows(rules, frame):
    assert pd.Series(predicted(rules, frame)).value_counts().min() >= 5 and predicted(rules, frame).max() < 9000


@pytest.mark.parametrize("role", ["weights", "exposure"])
@pytest.mark.parametrize("settings", [{}, {"prune": False}, {"select": False}, {"refine": False}, {"validation": 0.3}])
@pytest.mark.parametrize("first_weight", [200, 5000])
def test_a_heavy_row_is_still_one_row(role, settings, first_weight):
    frame = heavy_trips()
    frame.loc[0, "n"] = first_weight
    if role == "exposure":
        frame["fare"] = (frame.fare + 10) * frame.n
    assert_no_number_of_few_rows(rulec.learn(frame, "fare", **{role: "n"}, **settings), frame)


@pytest.mark.parametrize("settings", [{}, {"prune": False}])
def test_heavy_rows_still_get_their_rules(settings):
    frame = heavy_trips()[1:]
    rules = rulec.learn(frame, "fare", weights="n", **settings)
    assert np.abs(predicted(rules, frame) - planted(frame)).mean() < 0.8


def test_pruning_a_refit_and_distilling_do_not_state_a_heavy_row():
    frame = heavy_trips()
    written = rulec.parse("IF km >= 100 THEN fare = 30.5 OTHERWISE fare = 10")
    teacher = KNeighborsRegressor(1).fit(frame[["km", "hour"]], frame.fare)
    for rules in (
        written.prune(frame, weights="n"),
        written.refit(frame, weights="n", max_change=1),
        rulec.from_model(teacher, frame[["km", "hour", "fare", "n"]], "fare", weights="n"),
    ):
        assert predicted(rules, frame).max() < 9000


def test_a_small_table_of_frequencies_is_told_why_it_has_few_rules():
    frame = pd.DataFrame({"km": range(6), "fare": np.arange(6) * 10.5, "n": 1000})
    with pytest.warns(RulecNote, match="These 6 rows leave room for at most 1 number"):
        assert not rulec.learn(frame, "fare", weights="n").rules


@pytest.mark.parametrize("weights", [None, [1000] * 3])
def test_too_few_rows_are_refused(weights):
    with pytest.raises(RulecError, match="Give 5 or more"):
        rulec.learn(trips(rows=3), "fare", weights=weights)


def test_the_limits_on_size_hold():
    frame = trips().assign(fare=lambda each: each.fare + each.km * each.hour / 20)
    rules = rulec.learn(frame, "fare", max_rules=4, max_conditions=1, min_support=200)
    assert [(each.condition_count, each.support >= 200) for each in rules._model.rules] == [(1, True)] * 4


@pytest.mark.parametrize(
    "asserts",
    [
        ["MORE hour NEVER LOWERS fare", "MORE km NEVER LOWERS fare"],
        ["IF hour > 20 THEN fare >= 5"],
        ["IF hour > 20 THEN fare > 8.5", "IF km < 3 AND hour < 5 THEN fare < -3"],
        ["IF km > 34 AND km < 36 THEN fare = 9", "MORE km NEVER LOWERS fare"],
        ["IF km > 50 THEN fare != 20", "IGNORES brand"],
    ],
)
def test_assertions_are_proved_and_cost_little(asserts):
    frame = trips().assign(fare=lambda each: each.fare - 2 * (each.hour > 12))
    rules = rulec.learn(frame, "fare", asserts=asserts)
    assert f"Proved {len(asserts)} assertion" in str(rules.history) and rules.history.accuracy > 0.9
    assert rules.prune(trips(1)).history.accuracy > 0.85


def test_assertions_that_contradict_each_other_are_refused():
    with pytest.raises(RulecError, match="contradict"):
        rulec.learn(trips(), "fare", asserts=["IF km > 50 THEN fare >= 5", "IF km > 60 THEN fare <= 4"])


@pytest.mark.parametrize("algorithm", ["c45", "additive"])
def test_an_input_that_must_go_both_ways_is_left_out(algorithm):
    rising, falling = "MORE km NEVER LOWERS fare", "MORE km NEVER RAISES fare"
    assert "km" in rulec.learn(trips(), "fare", algorithm=algorithm, asserts=[rising]).inputs
    assert "km" not in rulec.learn(trips(), "fare", algorithm=algorithm, asserts=[rising, falling]).inputs


def test_a_locked_rule_leads_and_keeps_its_number():
    start = rulec.parse("LOCKED IF hour < 3 THEN fare = 30.5\nOTHERWISE fare = 1")
    frame = trips()
    found = predicted(rulec.learn(frame, "fare", start=start), frame)
    assert found == pytest.approx(np.where(frame.hour < 3, 30.5, planted(frame)), abs=0.15)


def test_repeats_of_a_customer_are_no_evidence():
    rng = np.random.default_rng(0)
    people = pd.DataFrame({"customer_id": range(60), "age": rng.normal(size=60), "spend": rng.normal(size=60)})
    frame = people.loc[people.index.repeat(30)].assign(spend=lambda each: each.spend + rng.normal(0, 0.1, 1800))
    assert size(rulec.learn(frame, "spend")) <= 1 < size(rulec.learn(frame, "spend", group=False, ignore="customer_id"))


@pytest.mark.parametrize("noise", [0, 1])
def test_prices_that_have_passed_shape_nothing(noise):
    frame = trips(noise=noise).assign(day=np.arange(2000) // 20)
    changed = frame.assign(fare=frame.fare - 3 * (frame.day < 40))
    assert predicted(rulec.learn(changed, "fare", time="day"), frame) == pytest.approx(planted(frame), abs=0.2)
    assert rulec.learn(frame, "fare", time="day")._model.provenance.rows == 2000


def test_a_shorter_exposure_of_late_is_no_change_but_a_higher_rate_is():
    frame = claims().sort_values("years", ascending=False).assign(day=np.arange(20_000) // 200)
    assert rulec.learn(frame, "claims", exposure="years", time="day")._model.provenance.rows == 20_000
    frame["claims"] = np.random.default_rng(0).poisson(np.where(frame.day < 40, 0.1, 0.3) * frame.years)
    assert predicted(rulec.learn(frame, "claims", exposure="years", time="day"), frame) == pytest.approx(0.3, rel=0.1)


def test_a_table_that_stays_in_its_engine_gives_the_rates_of_all_rows(tmp_path):
    frame = claims(rows=60_000)
    with duckdb.connect(tmp_path / "claims.duckdb") as connection:
        connection.from_df(frame).create("policies")
    rules = rulec.learn(
        f"duckdb:///{tmp_path}/claims.duckdb", "claims", table="policies", exposure="years", memory="2MB"
    )
    assert rules.history.rows_fetched < len(frame)
    assert list(predicted(rules, frame)) == list(predicted(rulec.learn(frame, "claims", exposure="years"), frame))


WRITTEN = """IF km >= 37 AND hour >= 0 THEN fare = 20
IF brand = b3 AND zone = b THEN fare = -2.5
IF zone IN (a, c) THEN fare = 12
OTHERWISE fare = -2
"""


def test_pruning_drops_what_saves_nothing_and_restates_only_a_number_that_the_rows_belie():
    rules = rulec.parse(WRITTEN).prune(trips())
    assert size(rules) == 2
    assert [each.outcome for each in rules._model.decision_rules] == [20, pytest.approx(8.5, abs=0.1), -2]
    assert len(rulec.parse(WRITTEN).prune(trips(), max_rules=1).rules) == 1


def test_a_refit_makes_only_the_edits_that_new_rows_ask_for():
    rules, later = rulec.learn(trips(), "fare"), trips(1)
    assert not rules.refit(later).history.edits
    later.loc[(later.zone == "b") & (later.km < 37) & (later.hour >= 12), "fare"] += 6
    refitted = rules.refit(later, max_change=0.1)
    assert len(refitted.history.edits) == 1
    assert np.abs(predicted(refitted, later) - later.fare).max() < 4.5


@pytest.mark.parametrize("brevity", [1, 1.1, 1.3])
def test_a_rule_can_swallow_one_that_only_fits_noise(brevity):
    assert size(rulec.learn(claims(rows=60_000), "claims", exposure="years", brevity=brevity)) == 1


def test_a_refit_follows_a_general_rise_by_the_numbers_and_moves_no_cut():
    rng = np.random.default_rng(0)
    earlier, later = (pd.DataFrame({"km": rng.integers(5, 90, 1000)}) for _ in range(2))
    earlier["fare"], later["fare"] = (each.km**2 * rng.gamma(20, 0.05, 1000) for each in (earlier, later))
    later["fare"] *= 1.2
    rules = rulec.learn(earlier, "fare")
    refitted = rules.refit(later, max_change=1)
    assert list(refitted.predict_rule(later)) == list(rules.predict_rule(later))
    assert refitted.predict(later).mean() == pytest.approx(later.fare.mean(), rel=0.02)
