"""`check` and `fmt`. The symbolic findings are held against brute force on a small domain."""

import json
import random
import re

import numpy as np
import pytest

import rulec
from rulec.audit.check import check
from rulec.dsl.formatter import formatted
from rulec.dsl.loader import parse_text
from tests.conftest import DATA, LOAN_POLICY, PENGUINS, ROOT
from tests.support.generate import SMALL_DOMAIN, RandomPolicy, small_policy
from tests.support.small_policies import JOINT, answers_of, holds
from tests.support.tables import noisy_table


def codes(text, *arguments, **options):
    return [(each.code, each.rule) for each in rulec.parse(text).check(*arguments, **options).findings]


@pytest.mark.parametrize("seed", range(40))
def test_findings_equal_brute_force(seed):
    lines = small_policy(seed).splitlines()
    answers, left, expected = answers_of(lines), np.ones(len(SMALL_DOMAIN), bool), []
    matched = [holds(line) for line in lines[:-1]]
    for at, (line, rows) in enumerate(zip(lines, matched, strict=False)):
        name, before, after = f"r{at + 1}", lines[:at], lines[at + 1 :]
        decided, left = rows & left, left & ~rows
        tests, outcome = line[3:].split(" THEN ")
        tests = tests.split(" AND ")
        if not decided.any():
            expected.append(("shadowed" if rows.any() else "never_holds", name))
            continue
        if answers_of(before + after) == answers:
            expected.append(("redundant_rule", name))
        elif len(tests) > 1:
            shorter = (f"IF {' AND '.join(tests[:i] + tests[i + 1 :])} THEN {outcome}" for i in range(len(tests)))
            expected += [
                ("redundant_condition", name) for each in shorter if answers_of([*before, each, *after]) == answers
            ]
        later = zip(after, matched[at + 1 :], strict=False)
        expected += [("overlap", name) for other, its in later if other[-1] != line[-1] and (decided & its).any()]
    expected += [("unused_class", "default")] * len({line[-1] for line in lines} - set(answers))
    assert sorted(codes("\n".join(lines), overlaps=True)) == sorted(expected)


def test_the_command(cli, tmp_path):
    (tmp_path / "p.rules").write_text(JOINT)
    assert (
        "warning[shadowed]: p.rules:4:4: rule r4 never decides: all its rows are taken by r1 and r3 together\n"
        "  4 | IF x > 2 AND x < 9 THEN y = a\n"
        "    |    ^^^^^^^^^^^^^^^\n"
    ) in cli("check", "p.rules", code=1).stdout
    (tmp_path / "p.rules").write_text(
        JOINT.replace("9 THEN y = a", "9 THEN y = a ALLOW shadowed").replace("WISE y = b", "WISE y = a")
    )
    assert "Rule r4 silences shadowed." in cli("check", "-", stdin=(tmp_path / "p.rules").read_text()).stdout
    (finding,) = json.loads(cli("check", "p.rules", "--json").stdout)["findings"]
    assert (finding["code"], finding["severity"], finding["line"]) == ("redundant_rule", "note", 1)
    cli("check", "p.rules", "--strict", code=1)
    assert "protected column 'z'" in cli("check", "p.rules", "--protected", "Z", code=1).stdout
    (tmp_path / "p.rules").write_text(JOINT + " ALLOW shadowd")
    assert "Did you mean 'shadowed'" in cli("check", "p.rules", code=2).stderr


def test_typos_stale_figures_and_rules_that_the_data_hardly_meets():
    saved = (DATA / "format-1.rules").read_text()
    assert codes(saved, PENGUINS) == []
    assert codes(saved, PENGUINS, min_rows=6) == [("few_rows", "r3")]
    found = codes(saved.replace("sex = female", "sex = femal"), PENGUINS)
    assert set(found) == {(code, "r3") for code in ("unknown_category", "stale_figures", "never_fires")}
    with pytest.raises(rulec.RulecError, match="Did you mean 'year'"):
        codes(saved, PENGUINS, protected=["yeer"])
    assert ("never_holds", "r1") in codes("IF d > 2024-01-01 AND d < 2024-01-02 THEN y = a OTHERWISE y = b")


def test_out_of_budget_is_a_warning():
    review = check(parse_text(JOINT), None, protected=(), overlaps=False, min_rows=0, budget=1)
    assert ("unknown", "r4") in [(each.code, each.rule) for each in review.findings] and review.warnings


@pytest.mark.parametrize("settings", [{}, {"prune": False}, {"select": False}, {"effort": "thorough"}])
def test_learned_rules_draw_no_warning_and_are_formatted(settings):
    table = noisy_table(2)
    rules = rulec.learn(table, "y", **settings)
    assert rules.check(table).warnings == 0
    assert formatted(parse_text(rules.to_dsl())) == rules.to_dsl()


def test_the_canonical_layout():
    text = """# Policy

    # Young people
    locked rule 7: if `age`<21 # by law
      and (c in("a","b c")) then y="no" because "Too young." allow OVERLAP  # agreed
    if x between 1 and 2.50 then y=yes otherwise y=no
    # end"""
    assert formatted(parse_text(text)) == (
        '# Policy\n\n# Young people\nLOCKED RULE `7`: IF age < 21  # by law\n  AND c IN (a, "b c")\n  THEN y = no\n'
        '  BECAUSE "Too young."\n  ALLOW overlap  # agreed\n\nIF x BETWEEN 1 AND 2.50 THEN y = yes\n\n'
        "OTHERWISE y = no\n\n# end\n"
    )


def token_ends(node):
    return [each.end_pos for each in node.tokens] + [end for each in node.nodes for end in token_ends(each)]


@pytest.mark.parametrize("seed", range(40))
def test_formatting_keeps_comments_anywhere_and_is_idempotent(seed):
    rng, text = random.Random(seed), RandomPolicy(seed).text if seed % 4 else (DATA / "format-1.rules").read_text()
    ends = sorted(token_ends(parse_text(text).syntax.root))
    for number, end in enumerate(sorted(rng.sample(ends, 8), reverse=True)):
        text = text[:end] + rng.choice([" ", "\n"]) + f"#note{number}" + rng.choice(["\n", "\n\n"]) + text[end:]
    once = formatted(parse_text(text))
    assert rulec.parse(once) == rulec.parse(text) and len(re.findall(r"#note\d", once)) == 8
    assert formatted(parse_text(once)) == once


def test_formatting_refuses_to_change_the_meaning(monkeypatch):
    monkeypatch.setitem(rulec.dsl.formatter._TESTS, "compare", "{0} != {1}")
    with pytest.raises(rulec.RulecError, match="would change"):
        formatted(parse_text(LOAN_POLICY))


def test_the_fmt_command(cli, tmp_path):
    cli("fmt", "--check", ROOT / "examples")
    cramped = LOAN_POLICY.replace("\n\n", "\n")
    (tmp_path / "p.rules").write_text(cramped)
    cli("fmt", "p.rules", "--check", code=1)
    printed = cli("fmt", "p.rules").stdout
    assert (tmp_path / "p.rules").read_text() == cramped
    cli("fmt", "p.rules", "--write")
    cli("fmt", "p.rules", "--check")
    assert (tmp_path / "p.rules").read_text() == printed
