"""The module's types, as declarations and as JSDoc, under the TypeScript compiler."""

import json
import re
import subprocess

import pytest

import rulec
from rulec.backends.registry import BACKENDS
from tests.conftest import LOAN_POLICY, require
from tests.support.cleaned import CLEANED
from tests.support.generate import ODD_TEXT, quoted
from tests.support.npm import required_package
from tests.support.random_cards import random_card
from tests.support.ranked import POINTS, RISK_LIST

ODD = "*/ @type {x} </script> \u2028 \\ \" '"
ROW = '{ age: 30, debt: null, home: "own" }'
RAW = 'income: "$5", rent: 1, opened: new Date(), shop: "", plan: null, zip: undefined, member: "yes", note: []'
# For each module: its rules, statements that have to pass, and statements that each have to fail.
USES = {
    "risk": (
        rulec.parse(RISK_LIST),
        [
            f'const label: "bad" | "good" = m.predict({ROW});',
            f"const answer: {{ score: number; rule: string; reason: string | null }} = m.decide({ROW});",
            f'const share: number | undefined = m.predictProba({ROW}).get("bad");',
            'm.predict({ id: 7, age: undefined, debt: 1, home: "unseen" });',
            "interface Own { age: number; debt: number; home: string }; const rows: Own[] = []; rows.map(m.predict);",
            "const all: readonly m.Label[] = m.CLASSES, target: string = m.TARGET;",
        ],
        [
            "m.predict({ age: 30, debt: 1 });",
            'm.predict({ age: "30", debt: 1, home: "own" });',
            f'm.predict({ROW}) === "worse";',
            f"m.decide({ROW}).total;",
            f"m.decide({ROW}).reason.length;",
            'm.CLASSES.push("bad");',
        ],
    ),
    "points": (rulec.parse(POINTS), [f"m.decide({ROW}).total.toFixed();"], [f"m.decide({ROW}).totals;"]),
    "cleaned": (rulec.parse(CLEANED), [f"m.predict({{ {RAW}, age: 1 }});"], [f'm.predict({{ {RAW}, age: "1" }});']),
    "card": (random_card(1), ["const label: m.Label = -3;"], ["const label2: m.Label = 3;"]),
    "flags": (random_card(2), ["const label: m.Label = false;"], ["const label2: m.Label = 0;"]),
    "texts": (random_card(0), [f"const all: m.Label[] = {json.dumps(ODD_TEXT[:7])};"], ['const label: m.Label = "b";']),
    "number": (
        rulec.parse("TARGET y NUMBER SCORECARD SUM BASE 1 ADD 2 PER x"),
        ["const value: number = m.predict({ x: 1 }) + m.decide({ x: null }).terms[0];"],
        ["m.predictProba({ x: 1 });", "m.CLASSES;"],
    ),
    "long": (rulec.parse(f"OTHERWISE y = {2**60}"), ["const label: bigint = m.predict({});"], ["m.predict({}) + 1;"]),
    "derived": (
        rulec.parse("LET burden = amount / months IF burden > 4 THEN y = a OTHERWISE y = b"),
        ["m.predict({ amount: 1, months: 2 });"],
        ["m.predict({ burden: 1 });"],
    ),
    "odd": (
        rulec.parse("IF {} > 1 THEN y = {} OTHERWISE y = b".format(quoted(ODD, "`"), quoted(ODD, '"'))),
        [f"m.predict({{ {json.dumps(ODD)}: 1 }}) === {json.dumps(ODD)};"],
        [f"m.predict({{ {json.dumps(ODD)}: true }});"],
    ),
}


def test_right_uses_pass_and_wrong_ones_fail(tmp_path):
    compiler = required_package("typescript") / "bin" / "tsc"
    for name, (rules, right, wrong) in USES.items():
        (tmp_path / f"{name}_declared.d.mts").write_text(BACKENDS["javascript"].render_types(rules._model), "utf-8")
        (tmp_path / f"{name}_jsdoc.mjs").write_text(rules.to_javascript(), "utf-8")
        for form in ("declared", "jsdoc"):
            lines = [f'import * as m from "./{name}_{form}.mjs";', *right]
            lines += [f"// @ts-expect-error\n{each}" for each in wrong]
            (tmp_path / f"use_{name}_{form}.mts").write_text("\n".join(lines), "utf-8")
    options = [
        "--strict",
        "--noEmit",
        "--allowJs",
        "--checkJs",
        "--module",
        "nodenext",
        "--target",
        "es2022",
        "--lib",
        "es2022",
    ]
    command = ["node", compiler, *options, *tmp_path.glob("use_*")]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize(
    "rules", [rulec.parse(LOAN_POLICY), rulec.parse(RISK_LIST), rulec.parse(POINTS), random_card(1)]
)
def test_the_types_name_all_that_the_module_gives(tmp_path, rules):
    require("node")
    row = json.dumps(dict.fromkeys(rules.inputs))
    (tmp_path / "rules.mjs").write_text(rules.to_javascript(), "utf-8")
    asking = f'import("./rules.mjs").then((m) => console.log(JSON.stringify([m, m.decide({row})].map(Object.keys))))'
    exports, parts = json.loads(subprocess.check_output(["node", "-e", asking], cwd=tmp_path))
    declared = BACKENDS["javascript"].render_types(rules._model)
    assert set(exports) == set(re.findall(r"export declare \w+ (\w+)", declared))
    assert set(parts) == set(re.findall(r"^  (\w+):", declared.partition("type Decision")[2], re.MULTILINE))


def test_the_command_writes_them_beside_the_module_and_spares_other_files(cli, tmp_path):
    (tmp_path / "loan.rules").write_text(LOAN_POLICY)
    (tmp_path / "risk.rules").write_text(RISK_LIST)
    for source in ("loan", "risk"):
        assert "Wrote a.d.mts" in cli("emit", f"{source}.rules", "--to", "javascript", "-o", "a.mjs").stderr
        assert f"Source: {source}.rules" in (tmp_path / "a.d.mts").read_text()
    (tmp_path / "b.d.ts").write_text(LOAN_POLICY)
    assert "Left b.d.ts as it is" in cli("emit", "loan.rules", "--to", "javascript", "-o", "b.js").stderr
    assert "also an input" in cli("emit", "b.d.ts", "--to", "javascript", "-o", "b.js", code=2).stderr
    assert (tmp_path / "b.d.ts").read_text() == LOAN_POLICY
