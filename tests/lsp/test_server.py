"""`rulec lsp`, through a real client."""

import shutil

import pandas as pd
import pytest
from lsprotocol import types

import rulec
from tests.conftest import PENGUINS, ROOT
from tests.support.editor import Editor, hard_policy

HEAD = """TARGET risk IN (bad, good)
INPUT region TEXT IN (north, "south east")
INPUT `net income` NUMBER
INPUT score NUMBER
INPUT owns BOOLEAN
"""
END = "\nOTHERWISE risk = good\n"
CARDS = ROOT / "examples" / "cards.rules"
KINDS = {
    "sum": "TARGET y NUMBER\nSCORECARD SUM\nBASE 1\nADD 2 PER x\nLIST x\nIF x > 1 THEN ADD 2\nOTHERWISE ADD 0\n",
    "rates": "TARGET y NUMBER\nSCORECARD PRODUCT\nLIST x\nIF x > 1 THEN MULTIPLY BY 2\nOTHERWISE MULTIPLY BY 1\n",
    "boosted": "TARGET y IN (a, b)\nSCORECARD SOFTMAX\nLIST 1\nIF x > 1 THEN ADD 2 TO a\nOTHERWISE ADD 1 TO b\n",
    "sql": 'TARGET y NUMBER\nINPUT x NUMBER SQL duckdb "abs(z)"\nIF x > 1 THEN y = x * 2\nOTHERWISE y IS MISSING\n',
}


@pytest.fixture(scope="module")
def running():
    editor = Editor()
    yield editor
    editor.quit()


@pytest.fixture
def editor(running, tmp_path):
    running.open(tmp_path / "a policy.rules", HEAD + END)
    running.diagnostics()
    return running


def test_errors_come_and_go_as_you_type(editor):
    editor.type(HEAD + "IF scor > 1 THEN risk = bad\nIF score > 2 THEN risk = god" + END)
    found = editor.diagnostics()
    assert [editor.within(each.range) for each in found] == ["scor", "god"]
    assert found[0].severity == types.DiagnosticSeverity.Error and "Did you mean 'score'?" in found[0].message
    editor.type(HEAD + "IF score > 1 THEN risk = bad" + END)
    assert editor.diagnostics() == []


def test_the_findings_are_those_of_check(editor):
    rules = "IF score > 1 THEN risk = bad\nIF score > 2 THEN risk = good\nIF region = nort THEN risk = bad"
    editor.type(HEAD + rules + END + "ASSERT IGNORES score\n")
    found = [(each.code, each.range.start.line + 1) for each in editor.diagnostics("broken_assertion")]
    assert found == [(each.code, each.diagnostic.line) for each in rulec.parse(editor.text).check().findings]
    assert len(found) >= 3


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_places_count_as_an_editor_does(editor, newline):
    text = "\ufeff# one\u2028line\x0c\n" + HEAD + 'IF region != "😀😀" AND scor > 1 THEN risk = bad' + END
    editor.type(text.replace("\n", newline))
    assert [editor.within(each.range) for each in editor.diagnostics()] == ["scor"]
    assert editor.fixes("AND sc") == {"Change to score": editor.text.replace("scor >", "score >")}


@pytest.mark.parametrize("text", ["", "\0", '"', "IF", "IF x = 1 THEN", "(((", "FORMAT 9\n?", "x = "])
def test_any_text_gets_an_answer(editor, text):
    editor.type(text)
    assert editor.diagnostics()[0].severity == types.DiagnosticSeverity.Error
    assert (editor.hover(text), editor.fixes(text), editor.formatted()) == (None, {}, text)
    assert all(each.label for each in editor.complete(text))


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_formatting_is_that_of_fmt(editor, newline):
    text = "if  x>1 then y=a # why\notherwise y=b"
    editor.type(text.replace("\n", newline))
    assert editor.formatted() == rulec.fmt(text).replace("\n", newline) != editor.text


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("IF ", ["region", "`net income`", "score", "owns"]),
        ("IF score > 1 AND (reg", ["region", "`net income`", "score", "owns"]),
        ("IF region = ", ["north", '"south east"']),
        ("IF region != n", ["north", '"south east"']),
        ("IF score > 1\n  AND region NOT IN (north, ", ["north", '"south east"']),
        ("IF ?? THEN risk = bad\nIF owns = ", ["true", "false"]),
        ("IF region = north AND score > ", []),
        ("IF score BETWEEN 1 AND ", []),
        ("IF score > 1 THEN ", ["risk"]),
        ("IF region = north THEN risk = ", ["bad", "good"]),
        ("RANK ", ["bad", "good"]),
        ("INPUT ", []),
        ("IF region = north # or ", []),
    ],
)
def test_completion_offers_what_can_stand_there(editor, typed, offered):
    editor.type(HEAD + typed + END)
    items = editor.complete(HEAD + typed)
    assert [each.label for each in items if each.kind != types.CompletionItemKind.Keyword] == offered


def test_completion_replaces_the_word_even_in_a_file_that_never_parsed(editor, tmp_path):
    for typed in ('"so', '"so"', "so"):
        editor.open(tmp_path / "new.rules", f"{HEAD}IF region = {typed} THEN{END}")
        item = editor.complete(f"= {typed.removesuffix(chr(34))}")[1]
        assert editor.edited(item.text_edit) == f'{HEAD}IF region = "south east" THEN{END}'
    editor.type(HEAD + "IF score > 1 ")
    assert [each.label for each in editor.complete("> 1 ")] == ["AND", "THEN"]


@pytest.mark.parametrize(
    ("text", "wrong", "right"),
    [
        (HEAD + "IF region = south_east THEN risk = bad" + END, "south_east", '"south east"'),
        (HEAD + "IF netincome > 1 THEN risk = bad" + END, "netincome", "`net income`"),
        (HEAD + "IF score > 1 THEN risk = baad" + END, "baad", "bad"),
        (HEAD + "IF score == 1 THEN risk = bad" + END, "==", "="),
        ("IF income > 9 THEN risk = bad\nIF incme < 1 THEN risk = bad" + END, "incme", "income"),
    ],
)
def test_a_near_spelling_is_mended(editor, text, wrong, right):
    editor.type(text)
    assert editor.fixes(wrong) == {f"Change to {right}": text.replace(wrong, right)}
    assert editor.fixes("OTHERWISE") == {}


def test_a_dead_rule_goes_with_its_comments_and_no_answer_changes(editor):
    above = HEAD + "\n# Stays.\nIF score > 1 THEN risk = bad # Stays too.\n\n"
    editor.type(above + "# Goes.\nIF score > 2\n  THEN risk = good # Goes too.\n" + END)
    editor.diagnostics("shadowed")
    assert editor.fixes("score > 2") == {"Delete rule r2, which never decides": above + END.lstrip()}
    assert rulec.parse(editor.text).diff(rulec.parse(above + END)).same


@pytest.mark.parametrize("dead", ["LOCKED IF x > 2 THEN risk = good", "IF x > 2 THEN risk = third"])
def test_a_dead_rule_stays_if_it_is_locked_or_names_a_class(editor, dead):
    editor.type(f"IF x > 1 THEN risk = bad\n{dead}{END}")
    editor.diagnostics("shadowed")
    assert editor.fixes("x > 2") == {}


def test_hover_gives_the_evidence_until_an_edit_outdates_it(editor):
    editor.open(CARDS)
    table = pd.read_csv(CARDS.with_suffix(".csv"))
    matched = table[table.times_late >= 4]
    told = editor.hover("times_late >= 4")
    for rows in (matched, matched[matched.months_late < 2]):
        assert f"{len(rows):,} rows, {(rows.risk == 'bad').mean():.1%} of them bad" in told
    assert "95% interval" in told and editor.hover("FORMAT") is None
    assert "expect 13.0% to be bad (95% interval: 8.9% to 18.2%)" in editor.hover("used > 0.9")
    editor.type(editor.text.replace("times_late >= 4", "times_late >= 5"))
    assert "stale" in editor.hover("times_late >= 5") and "%" not in editor.hover("times_late >= 5")
    assert "stale" in editor.hover("times_late >= 2") and "it decides" not in editor.hover("times_late >= 2")


def test_evidence_is_read_again_on_saving(editor, tmp_path):
    (evidence := tmp_path / "cards.evidence.json").write_text("{", encoding="utf-8")
    editor.open(tmp_path / "cards.rules", CARDS.read_text(encoding="utf-8"))
    assert "is ignored" in editor.diagnostics()[0].message and "no figures" in editor.hover("OTHERWISE")
    shutil.copy(CARDS.with_name(evidence.name), evidence)
    editor.save()
    assert "it decides" in editor.hover("OTHERWISE")


def test_hover_counts_the_line_of_a_card_and_gives_the_mean_of_a_number(editor, tmp_path):
    table = pd.read_csv(PENGUINS).dropna()
    rulec.learn(table[["island", "species"]], "species", rank="Chinstrap", algorithm="points").save(
        tmp_path / "c.rules"
    )
    editor.open(tmp_path / "c.rules")
    dream = table[table.island == "Dream"]
    assert f"takes {len(dream)}, {(dream.species == 'Chinstrap').mean():.1%} of" in editor.hover("OTHERWISE ADD")
    rulec.learn(table[["species", "body_mass_g"]], "body_mass_g").save(tmp_path / "n.rules")
    editor.open(tmp_path / "n.rules")
    assert "with a mean of" in editor.hover("OTHERWISE") and "should average" in editor.hover("OTHERWISE")


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_model(editor, kind):
    editor.type(KINDS[kind])
    assert types.DiagnosticSeverity.Error not in [each.severity for each in editor.diagnostics()]
    assert editor.hover("IF x").startswith(("Line 1 of 2", "Rule r1"))
    assert [each.label for each in editor.complete("IF ")] == ["x"]
    assert editor.formatted() == rulec.fmt(editor.text)


@pytest.mark.parametrize("path", sorted((ROOT / "tests" / "data").glob("format-*.rules")), ids=lambda each: each.name)
def test_files_of_every_format(editor, path):
    editor.open(path)
    assert types.DiagnosticSeverity.Error not in [each.severity for each in editor.diagnostics()]
    assert editor.hover("OTHERWISE").startswith(("Line", "Rule"))


def test_a_long_search_holds_up_no_answer_and_never_speaks_of_an_old_text(editor):
    editor.type(hard_policy(20))
    assert editor.diagnostics() == [] and editor.hover("OTHERWISE").startswith("Rule default")
    editor.type("IF x > 1 THEN risk = bad\nIF x > 2 THEN risk = good" + END)
    assert [each.code for each in editor.diagnostics("shadowed")] == ["shadowed"]
