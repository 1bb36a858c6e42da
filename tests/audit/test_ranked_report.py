"""The report of a ranked file, in Chromium."""

import pytest

import rulec
from tests.support.loans import loans
from tests.support.ranked import POINTS, RISK_LIST
from tests.support.report_page import form_answers, show


@pytest.mark.parametrize("text", [RISK_LIST, POINTS], ids=["list", "points"])
def test_the_ranking_leads_and_the_form_gives_the_score(page, tmp_path, text):
    rules, table = rulec.parse(text), loans()
    evaluation, rows = rules.evaluate(table), table[:40].to_dict("records")
    show(page, tmp_path, rules.report(table))
    assert page.locator(".tiles strong").first.inner_text() == f"{evaluation.auc:.3f}"
    drawn = page.eval_on_selector("#gains .first", "line => [...line.points].map(each => 1 - each.y / 200)")
    assert drawn == pytest.approx([0, *(each.share_of_events for each in evaluation.gains)], abs=0.001)
    assert page.locator("#calibration circle").count() == len(evaluation.gains)
    scores = {rule.id: rule.score.value for rule in rules._model.deciders}
    for answer, rule in zip(form_answers(page, rules, rows), rules.predict_rule(rows), strict=True):
        assert f"score of {100 * scores[rule]:g}%, by rule {rule}." in answer


def test_a_card_is_laid_out_in_bands_that_do_not_overlap(page, tmp_path):
    show(page, tmp_path, rulec.parse(POINTS).report(loans()))
    ages = page.locator("#points tbody").first.locator("td").all_inner_texts()
    assert ages == ["below 25", "3", "at least 25 and below 40", "1", "at least 40, or missing", "0"]
    assert page.locator("#totals tbody th").all_inner_texts() == ["8 to 11", "4 to 7", "0 to 3"]
