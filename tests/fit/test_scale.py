"""A card's scale: as typed, as learned, and in every tool."""

from itertools import product

import duckdb
import numpy as np
import pandas as pd
import pytest

import rulec
from rulec.backends.registry import BACKENDS
from rulec.engines.location import located
from rulec.verify.runner import Cases
from tests.conftest import require
from tests.support.ranked import SCALED, SHARING, THREE_WAYS
from tests.support.stored import store

HALVING = SCALED.replace("600 AT 50 TO 1, DOUBLING EVERY 20", "-3 AT 1e6 TO 1, HALVING EVERY 27.5")
ROWS = [{"age": age, "debt": debt} for age, debt in ((40, 0), (20, 0), (40, 50), (20, 50), (10, 0))]


def loans(seed, rows=1500, shift=0.0):
    random = np.random.default_rng(seed)
    table = pd.DataFrame({"debt": random.integers(0, 90, rows), "age": random.integers(18, 60, rows)})
    log_odds = shift - 2.5 + 2 * (table.debt > 44) + 1.2 * (table.age <= 30)
    return table.assign(risk=np.where(random.random(rows) < 1 / (1 + np.exp(-log_odds)), "bad", "good"))


@pytest.fixture(scope="module")
def learned():
    return rulec.learn(loans(0), "risk", rank="bad", scale=(600, 50, 20), budget=0.2)


def test_the_score_follows_from_the_total():
    card = rulec.parse(SCALED)
    assert card.predict_points(ROWS).tolist() == [600, 580, 550, 530, 580]
    assert card.predict_proba(ROWS)[[0, 1, 4], 0] == pytest.approx([1 / 51, 1 / 26, 0.9])
    assert card.predict_rule(ROWS).tolist() == ["default", "default", "refer", "decline", "r1"]
    assert rulec.parse(card.to_dsl()) == card != rulec.parse(SCALED.replace("EVERY 20", "EVERY 21"))
    assert card.explain(ROWS[1]).score == pytest.approx(1 / 26)
    assert rulec.parse(THREE_WAYS).predict_proba(ROWS).sum(axis=1) == pytest.approx(1)
    sharing = rulec.parse(rulec.parse(SHARING).to_dsl())
    assert sharing.predict_proba(ROWS)[0] == pytest.approx([1 / 51, 0.75 * 50 / 51, 0.25 * 50 / 51])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("OTHERWISE risk = good", "OTHERWISE risk = good SCORE 0.1", "the SCALE gives the score"),
        ("50 TO 1", "50 TO 2", "positive number to 1"),
        ("EVERY 20", "EVERY 0", "no number of points"),
        ("EVERY 20", "EVERY 0.1", "doublings from even odds"),
    ],
)
def test_a_wrong_scale_is_refused(old, new, message):
    with pytest.raises(rulec.RulecError, match=message):
        rulec.parse(SCALED.replace(old, new))


@pytest.mark.parametrize("scale", [(600, 50), "600,0,20", (600, 50, -20), 600, "a,b,c"])
def test_a_wrong_setting_is_refused(scale):
    with pytest.raises(rulec.RulecError, match="three numbers"):
        rulec.learn(loans(0, 50), "risk", rank="bad", scale=scale)


@pytest.mark.parametrize("scale", ["600,50,20", np.array([600, 50, 20])])
def test_a_setting_may_be_a_text_or_an_array(learned, scale):
    assert rulec.learn(loans(0), "risk", rank="bad", scale=scale, budget=0.2) == learned


@pytest.mark.parametrize("referred", ["good", "bad", "refer"])
@pytest.mark.parametrize(
    ("ranked", "averages"), [("bad", None), *product(["bad", "good"], [(290, 295), (260, 285), (255, 282)])], ids=str
)
def test_all_who_are_not_approved_are_told_what_counts_against_them(ranked, referred, averages):
    text = THREE_WAYS.replace("risk = refer", f"risk = {referred}")
    if averages:  # The average row is approved, referred or declined.
        for name, average in zip(("debt", "age"), averages, strict=True):
            text = text.replace(f"LIST {name}", f"LIST {name} AVERAGE {average}")
    if ranked == "good":
        text = text.replace("RANK bad", "RANK good").replace("50 TO 1, DOUBLING", "0.02 TO 1, HALVING")
    found = rulec.parse(text).predict_reasons(ROWS[1:4])
    assert list(found["reason_code_1"]) == ["debt", "debt", "debt"]
    assert list(found["reason_code_2"]) == [None, None, "age"]


def test_a_scale_that_ranks_the_usual_class_is_refused_unless_it_is_stated_at_even_odds():
    with pytest.raises(rulec.RulecError, match=r"If it is the favourable one, rank 'bad'.* 487.123,1,20"):
        rulec.learn(loans(0, 300), "risk", rank="good", scale=(600, 50, 20))
    with pytest.warns(rulec.RulecWarning, match="Most rows are 'bad'"):
        rulec.learn(loans(0, 300, shift=2), "risk", rank="bad", scale=(487.123, 1, 20))


def test_more_points_stay_safer_where_most_rows_are_bad():
    text = SCALED.replace("50 TO 1", "0.1 TO 1").replace("LIST debt", "LIST debt AVERAGE 260")
    card = rulec.parse(text.replace("LIST age", "LIST age AVERAGE 285"))
    assert list(card.predict_reasons(ROWS[2:3])["reason_code_1"]) == ["debt"]


@pytest.mark.parametrize("ranked", ["bad", "good"])
def test_an_unusual_row_is_no_safer_than_the_average_whichever_class_is_ranked(ranked):
    rows = loans(0).assign(debt=lambda table: np.where(table.debt > 44, "high", "low"))
    card = rulec.learn(rows, "risk", rank=ranked, algorithm="points")
    unusual = card.predict_points([{"debt": "HUGE", "age": None}, {"debt": None, "age": None}])
    safer = unusual - card.predict_points(rows).mean()
    assert all((safer if ranked == "good" else -safer) <= 0)
    assert "unusual_rewarded" not in str(card.check())


@pytest.mark.parametrize(
    "text", [SCALED, THREE_WAYS, SHARING, HALVING], ids=["doubling", "three classes", "sharing", "halving"]
)
def test_python_javascript_and_sqlite_agree(engines, text):
    require("node")
    cases = Cases.probes(rulec.parse(text)._model)
    for backend in ("python", "javascript", "sql"):
        runs = cases.run(BACKENDS[backend], engine=engines("sqlite"))
        assert runs and all(run.rows and not run.differences for run in runs), runs


def test_an_engine_gives_the_score(engine):
    card = rulec.parse(SCALED)
    store(engine, "t", {"age": "small", "debt": "small"}, ROWS)
    found = engine.fetch(f"SELECT n, {card.to_sql(engine.dialect.name, returns='score')} FROM t")
    assert [float(score) for _, score in sorted(found)] == pytest.approx(card.predict_proba(ROWS)[:, 0], abs=1e-12)


def test_sql_with_another_scale_is_not_proved(tmp_path):
    card, path = rulec.parse(SCALED), tmp_path / "card.sql"
    for text, is_same in ((SCALED, True), (SCALED.replace("EVERY 20", "EVERY 21"), False)):
        path.write_text(rulec.parse(text).to_sql("sqlite", form="select", table="t"), encoding="utf-8")
        assert ("Proved" in str(card.verify(sql=path, dialect="sqlite"))) is is_same


def test_a_change_of_score_within_one_cut_off_is_seen():
    card, edited = rulec.parse(SCALED), rulec.parse(SCALED.replace("ADD 280", "ADD 281"))
    found = card.diff(edited, ROWS)
    assert (found.same_classes, found.rescored, len(found.regions)) == (True, 2, 2)
    assert "the scale" in str(card.diff(rulec.parse(SCALED.replace("EVERY 20", "EVERY 21"))))
    approving = SCALED.replace("< 540", "< 1").replace("< 560", "< 2")
    assert "1 of 1 assertion" in str(rulec.parse(approving + "ASSERT MORE debt KEEPS bad").test())
    assert "broken" in str(rulec.parse(approving + "ASSERT LESS debt KEEPS bad").test())


def test_check_finds_cut_offs_that_go_against_the_scale():
    assert "class_order" not in str(rulec.parse(SCALED).check())
    assert "safer than" in str(rulec.parse(SCALED.replace("DOUBLING", "HALVING")).check())


def test_a_learned_card_is_on_the_scale_and_calibrated(learned):
    rows = loans(1, 20_000)
    scores, points = learned.predict_proba(rows)[:, 0], learned.predict_points(rows)
    assert points == pytest.approx(600 + 20 * np.log2((1 - scores) / scores / 50))
    assert len(learned._model.bands) == 2
    assert (learned.predict(rows) == "bad").mean() <= 0.22
    for is_taken in (scores > 0.25, scores <= 0.25):
        assert scores[is_taken].mean() == pytest.approx((rows.risk[is_taken] == "bad").mean(), abs=0.04)


def test_without_the_setting_points_are_few_and_state_their_scale():
    card = rulec.learn(loans(0), "risk", rank="bad", algorithm="points")
    assert "HALVING EVERY" in card.to_dsl() and "SCORE 0" not in card.to_dsl()
    assert max(max(each.amounts) for each in card._model.lists) <= 20


def test_a_refresh_restates_the_scale_only_if_the_rows_speak_against_it(learned):
    assert learned.refresh(loans(2, 600))._model.scale == (600, 50, 20)
    with pytest.warns(rulec.RulecWarning, match="restated"):
        moved = learned.refresh(rows := loans(3, 4000, shift=1.0))
    assert moved.predict_points(rows).tolist() == learned.predict_points(rows).tolist()
    assert moved.predict_proba(rows)[:, 0].mean() == pytest.approx((rows.risk == "bad").mean(), abs=0.005)


def test_an_engine_measures_it_as_memory_does(learned):
    rows = loans(4, 400)
    connection = duckdb.connect()
    connection.from_df(rows).create("loans")
    stored = learned.evaluate(located(connection, table="loans"))
    assert (stored.auc, stored.log_loss) == pytest.approx((learned.evaluate(rows).auc, learned.evaluate(rows).log_loss))
