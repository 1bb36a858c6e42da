import math
import re
import sys

import pytest
from lark import Lark

import rulec
from rulec.dsl.printer import spell_name
from tests.conftest import DATA, LOAN_POLICY, PENGUINS, ROOT
from tests.support.pairs import evidence_of, reopened

HEADER = "TARGET y IN (good, bad)\nINPUT age NUMBER\nINPUT housing TEXT IN (own, rent)\n"


def test_stock_lark_loads_the_grammar_without_conflicts():
    parser = Lark((ROOT / "grammar" / "rules.lark").read_text(), parser="lalr", strict=True)
    assert len(list(parser.parse(LOAN_POLICY).find_data("rule"))) == 3


def test_a_file_needs_no_header():
    rules = rulec.parse(LOAN_POLICY)
    assert (rules.target, rules.classes, rules.default) == ("loan_decision", ("review", "risky", "safe"), "safe")
    assert ([rule.id for rule in rules.rules], rules.condition_count) == (["r1", "r2", "r3"], 6)
    assert rules.rules[0].estimate is None
    assert rules.to_dsl().startswith("# Loan policy\n")


def test_keywords_take_any_case_and_are_not_reserved():
    rules = rulec.parse("if input In (in, OR) and आयु is not missing Then rule = then otherwise rule = 是")
    assert rules.predict({"input": ["OR", "or"], "आयु": [1, 1]}).tolist() == ["then", "是"]
    assert rulec.parse(rules.to_dsl()) == rules


def test_every_character_survives_in_a_name_and_a_value():
    characters = [chr(code) for code in range(sys.maxunicode) if not 0xD800 <= code <= 0xDFFF]
    words = [word for char in characters[:0x3100] + characters[0x3100::97] for word in (char + "a", "a" + char)]
    values = ", ".join(spell_name(word) if spell_name(word) == word else '"x"' for word in words)
    (rule,) = rulec.parse(f"IF x IN ({values}) THEN y = a OTHERWISE y = b")._model.rules
    assert rule.conditions[0].values.listed == {
        "x", *(word for word in words if spell_name(word) == word),
    }  # fmt: skip
    text = "".join(characters[:0x2100])
    rules = rulec.learn({text: [text, "b"] * 5}, [text, "c"] * 5)
    assert rulec.parse(rules.to_dsl()) == rules


def test_ids_reasons_and_comments_are_kept():
    text = '# about\nFORMAT 1\n# why\nRULE r2: IF x > 1 THEN y = a BECAUSE "Too high" # so\nIF x < 0 THEN y = a\nOTHERWISE y = b'  # noqa: E501
    rules = rulec.parse(rulec.parse(text).to_dsl())
    assert [(rule.id, rule.reason, rule.comments) for rule in rules._model.rules] == [
        ("r2", "Too high", (" why", " so")),
        ("r3", None, ()),
    ]


@pytest.mark.parametrize(
    ("line", "underlined", "advice"),
    [
        ("IF age == 3 THEN y = good", "==", "Write = instead"),
        ("IF age <> 3 THEN y = good", "<>", "Write != instead"),
        ("IF age ≥ 3 THEN y = good", "≥", "Write >= instead"),
        ("IF age > 3 THNE y = good", "THNE", "Did you mean THEN?"),
        ("IF age > 3 OR age < 1 THEN y = good", "OR", "in brackets"),
        ("IF (age > 3 OR housing = own) THEN y = good", "housing", "a rule for each column"),
        ("IF age > 20,000 THEN y = good", ",", "no thousands separator"),
        ("IF age > 1e999 THEN y = good", "1e999", "doubles"),
        ("IF age > old THEN y = good", "old", "Write a number"),
        ("IF age = NULL THEN y = good", "NULL", "IS MISSING"),
        ("IF age IS NULL THEN y = good", "NULL", "Write MISSING"),
        ("IF agee > 3 THEN y = good", "agee", "Did you mean 'age'?"),
        ("IF housing = 'own' THEN y = good", "'own'", "double quotes"),
        ('IF housing = "own THEN y = good', '"own THEN y = good', "Close it"),
        ("IF housing = own-it THEN y = good", "own-it", '"own-it"'),
        ("IF housing = 5more THEN y = good", "5more", '"5more"'),
        ("IF housing = for free THEN y = good", "free", "value with spaces"),
        ("IF housing = 3 THEN y = good", "3", 'quotes: "3"'),
        ("IF housing > own THEN y = good", "housing > own", "Use =, !="),
        ('IF housing = "p\\q" THEN y = good', '"p\\q"', "backslash"),
        ("IF credit history = own THEN y = good", "history", "backticks"),
        ("IF a-b = 1 THEN y = good", "a-b", "`a-b`"),
        ("IF age > 3 THEN y = god", "god", "Did you mean 'good'?"),
        ("IF age > 3 THEN z = good", "z", "same target"),
        ("RULE default IF age > 3 THEN y = good", "default", "id of its own"),
        ("INPUT size NUMBR", "NUMBR", "Did you mean 'NUMBER'?"),
        ("FORMAT 4 FUTURE things", "4", "Upgrade"),
    ],
)
def test_errors_show_the_place_and_a_way_out(tmp_path, line, underlined, advice):
    path = tmp_path / "policy.rules"
    path.write_text(f"{HEADER}{line}\nOTHERWISE y = bad\n", encoding="utf-8")
    with pytest.raises(rulec.RulecError) as raised:
        rulec.load(path)
    place, source, carets, help_line = str(raised.value).splitlines()
    assert place.startswith(f"{path}:4:")
    assert source[carets.index("^") : carets.rindex("^") + 1] == underlined
    assert advice in help_line


@pytest.mark.parametrize("text", ["", "# nothing", "IF x > 1 THEN y = a"])
def test_a_file_needs_a_default(text):
    with pytest.raises(rulec.RulecError, match="OTHERWISE"):
        rulec.parse(text)


def test_one_run_reports_every_type_error():
    with pytest.raises(rulec.RulecError, match=r"(?s)<text>:4:.*<text>:5:"):
        rulec.parse(HEADER + "IF age > x THEN y = good\nIF age > 1 THEN y = x\nOTHERWISE y = bad")


@pytest.mark.parametrize(
    ("test", "message"), [("housing = onw", "Did you mean 'own'"), ("age > 40 AND age < 10", "can never hold")]
)
def test_likely_slips_draw_a_warning_at_their_line(test, message):
    with pytest.warns(rulec.RulecWarning, match=f"(?s)<text>:4:.*{message}"):
        rules = rulec.parse(f"{HEADER}IF {test} THEN y = good\nOTHERWISE y = bad")
    assert rulec.parse(rules.to_dsl()) == rules


class TestStaleFigures:
    text = (DATA / "format-1.rules").read_text()

    def test_a_saved_file_opens_whole_and_current(self, recwarn):
        rules = rulec.parse(self.text)
        assert [(rule.estimate, rule.support) for rule in rules.rules] == [
            (0.978259, 123),
            (0.95848, 64),
            (0.922753, 34),
        ]
        assert evidence_of(reopened(rules)) == evidence_of(rules)
        assert not recwarn
        assert rules.evaluate(PENGUINS).measured_on.startswith("training data")

    def test_layout_and_comments_are_no_edit(self, recwarn):
        reworded = self.text.replace("> 43.35 AND island = Dream", '> 43.350 # why\n and island IN ("Dream")')
        assert rulec.parse(reworded).rules[1].estimate == 0.95848
        assert not recwarn

    @pytest.mark.parametrize(("old", "new"), [("43.35", "44"), ("0.95848", "0.99"), ("Chinstrap: 63", "Chinstrap: 99")])
    def test_an_edit_turns_figures_stale_for_good(self, old, new):
        with pytest.warns(rulec.RulecWarning, match="r2 are stale"):
            edited = rulec.parse(self.text.replace(old, new))
        for rules in (edited, reopened(edited)):
            assert [rule.estimate for rule in rules.rules] == [0.978259, None, 0.922753]
            assert [rule.stale for rule in rules.evaluate(PENGUINS).rules] == [False, True, False, True]
            assert all(map(math.isnan, rules._model.rules[1].probabilities(rules.classes)))
            assert rules._model.rules[2].probabilities(rules.classes) == (0, 33 / 34, 1 / 34)
        assert "species = Chinstrap STALE\n" in edited.to_dsl()

    def test_pruning_makes_them_current(self):
        pruned = rulec.parse(self.text.replace("43.35", "44")).prune(PENGUINS)
        estimates = [rule.estimate for rule in reopened(pruned).rules]
        assert estimates and all(estimates)


@pytest.mark.parametrize("word", ["grade#1", "C#", "4#b"])
def test_a_comment_that_starts_within_a_word_is_pointed_out(word):
    quoted = re.escape(f'"{word}"')
    with pytest.warns(rulec.RulecWarning, match=f"(?s)a comment starts here.*{quoted}"):
        rules = rulec.parse(f"IF x > 5 THEN y = {word}\nOTHERWISE y = {word[0]}")
    assert ("comment_in_word", "r1") in [(each.code, each.rule) for each in rules.check().findings]
    with pytest.raises(rulec.RulecError, match=f"(?s)a comment starts here.*{quoted}"):
        rulec.parse(f"IF x = {word} THEN y = a\nOTHERWISE y = b")
    assert not rulec.parse(f'IF x = "{word}" THEN y = a # note\nOTHERWISE y = "b"# note').check().findings


@pytest.mark.parametrize(
    ("text", "lines"),
    [
        ("INPUT x\nINPUT c TEXT IN (\nIF x == 1 THEN y = a\nIF x > 2 THEN y = b\nIF x > 3 THN y = c\nELSE y = d",
         [2, 3, 5, 6]),
        ("IF x > 1\nIF x > 2 THEN y = b # if not\nRULE r3\nIF c = 'if' THEN y = c\nOTHERWISE y = d", [2, 4]),
        ("IF x > 1 THEN y = a IF x ~ 2 THEN y = b IF x ~ 3 THEN y = c OTHERWISE y = d", [1, 1]),
        ("OTHERWISE y = a\nIF x > 1 THEN y = b\nIF x ~ 1 THEN y = b", [2, 3]),
        ("IF x ~ 1 THEN\ntarget = a\nOTHERWISE target = b\nSETTINGS\nseed 3", [1, 5]),
        ("TARGET y IN (a, b)\nSCORECARD SHARE\nLIST p\nIF x ~ 1 THEN ADD 1 TO a\nIF x > 2 THEN ADD 1 TO a\n"
         "OTHERWISE ADD 1 b\nLIST q\nOTHERWISE ADD NOTHING", [4, 6]),
        ("FORMAT 9\nNEW a\nIF a ~ 1 THEN y = a\nOTHERWISE y = b", [1]),
    ],
)  # fmt: skip
def test_every_syntax_error_is_reported_once(text, lines):
    with pytest.raises(rulec.RulecError) as raised:
        rulec.parse(text)
    assert [each.line for each in raised.value.diagnostics] == lines


def test_fmt_in_python():
    assert rulec.fmt("if x>1 then y=a  # why\notherwise y=b") == "IF x > 1 THEN y = a  # why\n\nOTHERWISE y = b\n"
