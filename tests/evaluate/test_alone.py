"""Each rule's figures alone, beside those in place, against what pandas counts."""

import io
import re

import duckdb
import numpy as np
import pandas as pd
import pytest

import rulec
from rulec.core.coverage import alone, in_place
from rulec.fit.summary import figures_table
from tests.support.ranked import POINTS
from tests.workbench.client import Client

RISK = """RANK yes
LET yearly = fee * 12
IF months < 12 THEN left = yes SCORE 0.7
IF line = fibre AND yearly > 300 THEN left = no SCORE 0.07
OTHERWISE left = no SCORE 0.02"""
TESTS = "LET yearly = fee * 12\nIF months < 12 THEN {0}\nIF line = fibre AND yearly > 300 THEN {1}\nOTHERWISE {1}"
NUMBERS = TESTS.format("spend = 90.5", "spend = 20")
SUM = """TARGET spend NUMBER
SCORECARD SUM
BASE 10
LIST tenure
IF months < 12 THEN ADD 70
IF months < 30 THEN ADD 5
OTHERWISE ADD 0"""


def customers(size=400):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"months": rng.integers(0, 40, size), "line": rng.choice(["fibre", "dsl"], size)})
    is_new = rows.months < 12
    left = np.where(rng.random(size) < np.where(is_new, 0.8, 0.12), "yes", "no")
    spend = rng.normal(np.where(is_new, 90, 20), 5)
    return rows.assign(fee=rng.uniform(20, 90, size), left=left, called=left, spend=spend, w=rng.integers(1, 5, size))


ROWS = customers()
IS_FIBRE = (ROWS.line == "fibre") & (ROWS.fee * 12 > 300)
FIBRE, LEFT_OVER = ROWS[IS_FIBRE], ROWS[IS_FIBRE & (ROWS.months >= 12)]
RATE_ALONE, RATE = (FIBRE.left == "yes").mean(), (LEFT_OVER.left == "yes").mean()


@pytest.fixture(params=["memory", "database"])
def data(request, monkeypatch):
    if request.param == "memory":
        return ROWS
    monkeypatch.setattr("rulec.engines.stored.StoredTable.fits", lambda *_: False)
    return rulec.Database(duckdb.connect().from_df(ROWS))


def test_a_risk_list_gives_the_rate_of_the_ranked_class(data):
    found = rulec.parse(RISK).evaluate(data)
    figures = found.to_dict()["rules"][1]
    assert (figures["decides"], figures["matches"]) == (len(LEFT_OVER), len(FIBRE))
    assert (figures["rate"], figures["matched_rate"]) == pytest.approx((RATE, RATE_ALONE))
    assert re.search(rf"r2 +7.0% +{len(LEFT_OVER)} .* {len(FIBRE)} +{RATE_ALONE:.1%}\n", str(found))


def test_another_outcome(data):
    rules = rulec.parse(TESTS.format("offer = call", "offer = wait"))
    rates = rules.evaluate(data, "called").rates
    (rate,) = rates.shown_of(rates.rules[1])
    assert (rates.rules[1].matches, rate.matched_rate) == pytest.approx((len(FIBRE), RATE_ALONE))
    assert rules.evaluate(data, "spend").rates.rules[1].amount.matched_mean == pytest.approx(FIBRE.spend.mean())


def test_numbers_count_rows_and_weigh_means(data):
    figures = rulec.parse(NUMBERS).evaluate(data, weights="w").rules[1]
    assert (figures.rows, figures.matches) == (len(LEFT_OVER), len(FIBRE))
    assert figures.matched_mean == pytest.approx(np.average(FIBRE.spend, weights=FIBRE.w))
    line, young = rulec.parse(SUM).evaluate(data).terms[0].lines[1], ROWS[ROWS.months < 30]
    assert (line.matches, line.matched_mean) == pytest.approx((len(young), young.spend.mean()))


def test_the_evidence_speaks_in_the_summary_and_in_explain(tmp_path):
    rulec.parse(RISK).refresh(ROWS).save(tmp_path / "r.rules")
    rules = rulec.load(tmp_path / "r.rules")
    cells = ["r2", str(len(LEFT_OVER)), f"{RATE:.1%}", str(len(FIBRE)), f"{RATE_ALONE:.1%}"]
    assert figures_table(rules._model).splitlines()[2].split()[:5] == cells
    assert f"| {len(FIBRE)} | {RATE_ALONE:.1%} |" in rules.to_markdown()
    told = rules.explain({"months": 20, "line": "fibre", "fee": 50})
    assert told.to_dict()["alone"]["rate"] == pytest.approx(RATE_ALONE)
    assert f"it would take {len(FIBRE)} rows, {RATE_ALONE:.1%} of them yes." in str(told)


def test_an_edit_above_leaves_only_the_figures_alone(tmp_path):
    path = tmp_path / "r.rules"
    rulec.parse(RISK).refresh(ROWS).save(path)
    path.write_text(path.read_text().replace("months < 12", "months < 6"))
    model = rulec.load(path)._model
    assert [in_place(model, each) for each in model.decision_rules] == [None] * 3
    assert [(found := alone(model, each)) and found.rows for each in model.decision_rules] == [None, len(FIBRE), None]


def test_a_rule_of_few_rows_does_not_pass_its_own_number_off_as_a_mean():
    model = rulec.parse(NUMBERS).refresh(ROWS.drop(LEFT_OVER.index[2:]))._model
    found = alone(model, model.rules[1])
    assert found.rows == len(FIBRE) - len(LEFT_OVER) + 2 and found.mean is None


def test_the_workbench(tmp_path):
    ROWS[["months", "line", "left"]].to_csv(tmp_path / "t.csv", index=False)
    client = Client(tmp_path, tmp_path / "t.csv", "left", holdout=0)
    client.step("finish", node="")
    table = client.get("/rules", rules="pruned").partition('id="coverage"')[2]
    first = client.bench.policy(client.bench.draft, prune=True).rules.rules[0]
    matched = ROWS[rulec.parse(client.get("/download", form="rules", rules="pruned")).predict_matches(ROWS)[first.id]]
    assert re.findall("<td>(.*?)</td>", table)[2:4] == [
        str(len(matched)),
        f"{(matched.left == first.label).mean():.1%}",
    ]


def said_alone(page):
    return [" ".join(re.sub("<.*?>", "", each).split()) for each in re.findall(r'(?s)class="alone">(.*?)</div>', page)]


def test_the_report():
    said = f"Alone: {len(FIBRE)} rows, {RATE_ALONE:.1%} yes ({RATE:.1%} in place)"
    assert said_alone(rulec.parse(RISK).report(ROWS)) == [said]
    (said,) = said_alone(rulec.parse(NUMBERS).report(ROWS))
    assert float(said.removeprefix(f"Alone: {len(FIBRE)} rows, actual ")) == pytest.approx(FIBRE.spend.mean(), abs=1)


def test_two_means_in_a_report_do_not_tell_the_row_between_them():
    rows = ROWS.drop(FIBRE[FIBRE.months < 12].index[1:])
    assert said_alone(rulec.parse(NUMBERS).report(rows)) == [f"Alone: {len(LEFT_OVER) + 1} rows"]


@pytest.mark.parametrize("text", [RISK, NUMBERS, TESTS.format("due = fee * 2", "due IS MISSING")])
def test_which_rules_each_row_matches(text):
    rules, expected = rulec.parse(text), pd.DataFrame({"r1": ROWS.months < 12, "r2": IS_FIBRE})
    assert pd.DataFrame(rules.predict_matches(ROWS)).equals(expected)
    assert pd.DataFrame(rules.predict_matches(ROWS[:0])).equals(expected[:0])


def test_a_card_has_a_column_for_each_line_and_band():
    card = rulec.parse(POINTS)
    rows = pd.DataFrame({"age": range(15, 55), "debt": [0, 9000] * 20, "home": ["own"] * 20 + ["rent"] * 20})
    found = pd.DataFrame(card.predict_matches(rows))
    assert {each.id for each in card.rules} < set(found)
    deciding = found[[each.id for each in card._model.decision_rules[:-1]]].assign(default=True)
    assert deciding.idxmax(axis=1).tolist() == card.predict_rule(rows).tolist()


def test_matches_on_the_command_line(cli, tmp_path):
    (tmp_path / "r.rules").write_text(RISK)
    ROWS.to_csv(tmp_path / "t.csv", index=False)
    written = pd.read_csv(io.StringIO(cli("predict", "r.rules", "t.csv", "--matches").stdout))
    assert list(written)[-2:] == ["matches_r1", "matches_r2"] and written.matches_r2.tolist() == IS_FIBRE.tolist()
