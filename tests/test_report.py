"""The report, in Chromium, and the Markdown table."""

import hashlib
import math

import pytest
from markdown_it import MarkdownIt

import rulec
from rulec.analysis.probes import probe_rows
from rulec.core.schema import plain_row
from rulec.report.case_form import fields
from tests.conftest import DATA, PENGUINS
from tests.generate import RandomPolicy, quoted

ENTER = """rows => rows.map(row => {
  const form = document.getElementById("case");
  row.forEach((text, at) => { form.querySelectorAll("input, select")[at].value = text; });
  form.dispatchEvent(new Event("input"));
  return document.getElementById("answer").textContent;
})"""


def show(page, folder, html):
    (folder / "report.html").write_text(html, encoding="utf-8")
    page.goto((folder / "report.html").as_uri())


def typed(field, value):
    if value is None or value != value:
        return ""
    if field["kind"] in ("number", "date"):
        return str(value).replace("inf", "Infinity") if value in (math.inf, -math.inf) else str(value)
    return str(field["levels"].index(value) if value in field["levels"] else -1)


def form_answers(page, rules, rows):
    return page.evaluate(ENTER, [[typed(each, row[each["name"]]) for each in fields(rules._model)] for row in rows])


@pytest.mark.parametrize("seed", range(8))
def test_the_form_agrees_with_the_evaluator(page, tmp_path, seed):
    policy = RandomPolicy(seed)
    rules, rows = rulec.parse(policy.text), policy.rows(50)
    show(page, tmp_path, rules.report(rows, list(map(policy.answer, rows))))
    probes = [plain_row(row, rules._model.schema) for row in probe_rows(rules._model).rows]
    found = [answer.rpartition("by rule ")[2] for answer in form_answers(page, rules, probes)]
    assert found == [f"{rule}." for rule in rules.predict_rule(probes)]


MARKUP = "</script><img src=x onerror=alert(1)>*a* _b_ [c](d) | `e` &amp; {{f}} www.g.org"
NAME, TEXT = quoted(MARKUP, "`"), quoted(MARKUP, '"')
MARKED = f"RULE {NAME} IF {NAME} = {TEXT} THEN y = {TEXT} BECAUSE {TEXT} OTHERWISE y = b"


def test_markup_stays_text(page, tmp_path):
    rules = rulec.parse(MARKED)
    show(page, tmp_path, rules.report({MARKUP: [MARKUP, "z"], "y": [MARKUP, "b"]}, by=[MARKUP], protected=[MARKUP]))
    page.select_option("#case select", "0")
    assert page.inner_text("#answer").count(MARKUP) == 3
    assert page.inner_text("#rules").count(MARKUP) == 5 and page.locator("img").count() == 0


def test_markup_stays_text_in_markdown():
    tokens = MarkdownIt().enable(["table", "strikethrough"]).parse(rulec.parse(MARKED).to_markdown())
    cells = [token.children for token in tokens if token.type == "inline"]
    assert {child.type for cell in cells for child in cell} == {"text"}
    assert cells[4][0].content == cells[7][0].content == MARKUP


def test_the_page_by_keyboard_on_a_phone_and_in_print(page, cli, tmp_path):
    cli("report", DATA / "format-1.rules", PENGUINS, "--by", "sex", "-o", "r.html")
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto((tmp_path / "r.html").as_uri())
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    text = page.inner_text("main")
    assert "flatter every figure" in text and hashlib.sha256(PENGUINS.read_bytes()).hexdigest() in text

    def shown():
        return [each.split()[0] for each in page.locator("#rules li:visible").all_inner_texts()]

    for key in ("Tab", "Tab", *"chin", "Tab", "l"):
        page.keyboard.press(key)
    assert shown() == ["r3", "r2"]
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    page.emulate_media(media="print")
    assert shown() == ["r1", "r2", "r3", "default"]


def test_learning_reports_what_it_dropped(cli, tmp_path):
    cli("learn", PENGUINS, "--target", "species", "--report", "r.html")
    assert "dropped: " in (tmp_path / "r.html").read_text()
