"""The policy and its evidence: each alone, together, damaged and half saved."""

import json
import random
import shutil
import warnings
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import rulec
from tests.conftest import DATA, PENGUINS
from tests.support.pairs import evidence_of, reopened, saved_texts

TOWNS = [f"town number {letter}" for letter in "abcdefghijklmnopqrst"]


@cache
def table(seed=0):
    """Five classes, a long list of categories, long names, and a column that says nothing."""
    draw = random.Random(seed)
    rows = []
    for _ in range(900):
        town, size, age = draw.choice(TOWNS), draw.randrange(100), draw.randrange(100)
        grade = "abcd"[(size > 50) + 2 * (TOWNS.index(town) < 9)] if age > 20 else draw.choice("ea")
        rows.append([town, 7 + draw.random() // 0.5, size, age, grade])
    return pd.DataFrame(rows, columns=["town", "noise", "size of the whole house", "age", "grade"])


def exact_tree():
    from sklearn.tree import DecisionTreeClassifier

    inputs = table()[["noise", "size of the whole house", "age"]]
    return rulec.from_model(DecisionTreeClassifier(max_depth=2, random_state=0).fit(inputs, table()["grade"]))


MAKERS = {
    "list": lambda: rulec.learn(table(), "grade", effort="fast", seed=3, max_rules=9),
    "risk list": lambda: rulec.learn(table(), "grade", rank="b", effort="fast"),
    "points": lambda: rulec.learn(table(), "grade", rank="b", algorithm="points", effort="fast"),
    "bayes": lambda: rulec.learn(table(), "grade", algorithm="bayes"),
    "exact tree": exact_tree,
}


@cache
def made(kind="list"):
    return MAKERS[kind]()


@pytest.mark.parametrize("kind", MAKERS)
def test_the_policy_alone_gives_the_same_answers_and_code(kind):
    rules, alone = made(kind), rulec.parse(made(kind).to_dsl())
    assert (
        alone == rules and hash(alone) == hash(rules) and alone.to_dsl() == rules.to_dsl() == rulec.fmt(rules.to_dsl())
    )
    assert alone.predict_proba(table(1)).tolist() == rules.predict_proba(table(1)).tolist()
    forms = [
        lambda each: each.to_python(),
        lambda each: each.to_python(nested=True),
        lambda each: each.to_javascript(),
        lambda each: each.to_sql("postgres", form="select", table="t", nested=True),
    ]
    for write in forms if kind == "bayes" else [*forms, rulec.RuleSet.to_pmml, rulec.RuleSet.to_dmn]:
        assert write(alone) == write(rules)


@pytest.mark.parametrize("kind", MAKERS)
def test_the_pair_opens_whole_and_is_saved_as_it_was(kind):
    rules = made(kind)
    with warnings.catch_warnings(action="error"):
        again = reopened(rules)
    for part in ("schema", "settings", "provenance", "baseline"):
        assert getattr(again._model, part) == getattr(rules._model, part)
    assert [each.statistics for each in again._model.decision_rules] == [
        each.statistics for each in rules._model.decision_rules
    ]
    assert saved_texts(again) == saved_texts(rules)


@pytest.mark.parametrize("kind", ["list", "risk list"])
def test_a_learned_list_is_short(kind):
    rules = made(kind)
    lines = rules.to_dsl().splitlines()
    assert len(lines) <= 2 * len(rules.rules) + 2 * len(rules.inputs) + 8 and max(map(len, lines)) <= 120
    assert "INPUT town TEXT" in lines and "seed" not in rules.to_dsl()
    assert evidence_of(rules)["inputs"]["untested"] == ([] if "noise" in rules.inputs else ["noise"])
    assert 0 < rules.predict_proba(table()).min() <= rules.predict_proba(table()).max() < 1


def test_an_array_has_the_columns_that_the_rules_were_learned_on():
    inputs = table().drop(columns="grade")
    assert reopened(made()).predict(inputs.to_numpy()).tolist() == made().predict(inputs).tolist()
    numbers = inputs.drop(columns="town").to_numpy()
    rules = rulec.learn(numbers, table()["age"].to_numpy() > 20)
    assert rules.inputs == ("x2",) and (rulec.parse(rules.to_dsl()).predict(numbers) == rules.predict(numbers)).all()


def test_categories_that_a_typed_cell_may_stand_for_stay_in_the_policy():
    codes = [f"0{number}" for number in range(1000, 1030)]
    frame = pd.DataFrame({"code": codes * 20, "y": [each < "01004" for each in codes] * 20})
    alone = rulec.parse(rulec.learn(frame, "y", categorical=["code"], effort="fast").to_dsl())
    assert alone._model.schema.by_name["code"].categories == tuple(codes)


def test_what_a_person_declared_stays_in_the_policy():
    text = f"INPUT spare DATE\nINPUT town TEXT IN ({', '.join(map(json.dumps, TOWNS))})\nINPUT age NUMBER\n"
    rules = rulec.parse(f"{text}IF age > 20 THEN grade = a OTHERWISE grade = e SETTINGS seed = 4").refresh(table())
    assert all(each in reopened(rules).to_dsl() for each in ("INPUT spare DATE", TOWNS[-1], "seed = 4"))


CONFLICT = "<<<<<<< ours\n=======\n>>>>>>> theirs\n"
DAMAGE = {
    "has a merge conflict": lambda text: f"<<<<<<< ours\n{text}=======\n{text}>>>>>>> theirs\n",
    "merge conflict, so it": lambda text: CONFLICT + text.replace('"each": []', '"each": 5'),
    "merge conflict, so its figures": lambda text: CONFLICT + text.replace('"id": "r1"', '"id": [1]'),
    "damaged, so it": lambda _: "[" * 100_000,
    "is damaged,": lambda text: text[:200],
    "is damaged, so": lambda _: "[]",
    "was changed": lambda text: text.replace('"rows": 900', '"rows": 9000'),
    "newer format": lambda text: text.replace('"format": 3', '"format": 4'),
    "cannot be read": lambda _: "\udcff",
    "another policy": lambda _: saved_texts(made("risk list"))[1],
    "belongs to another": lambda _: saved_texts(rulec.learn(table(1).head(200), "grade", effort="fast"))[1],
}


@pytest.mark.parametrize("fault", DAMAGE)
def test_evidence_that_cannot_serve_is_named_and_ignored(fault, tmp_path):
    made().save(tmp_path / "p.rules")
    evidence = tmp_path / "p.evidence.json"
    evidence.write_bytes(DAMAGE[fault](evidence.read_text()).encode(errors="surrogateescape"))
    with pytest.warns(rulec.RulecWarning, match=f"p.evidence.json .*{fault}.*--refresh"):
        rules = rulec.load(tmp_path / "p.rules")
    assert rules.predict_proba(table()).tolist() == made().predict_proba(table()).tolist()
    assert rules.rules[0].estimate is None
    rules.refresh(table()).save(tmp_path / "p.rules")
    with warnings.catch_warnings(action="error"):
        assert rulec.load(tmp_path / "p.rules").rules[0].estimate == made().rules[0].estimate


def test_the_sketches_may_be_deleted(tmp_path):
    made().save(tmp_path / "p.rules")
    content = evidence_of(made())
    assert content.pop("sketches")
    (tmp_path / "p.evidence.json").write_text(json.dumps(content))
    assert rulec.load(tmp_path / "p.rules").rules[0].estimate == made().rules[0].estimate


def test_a_new_class_leaves_the_figures_with_their_classes():
    edited = reopened(made(), "IN (a, b,", "IN (A, a, b,")
    assert [each.interval for each in edited.rules] == [each.interval for each in made().rules]
    assert edited._model.rules[0].statistics.matched == (0, *made()._model.rules[0].statistics.matched)


def test_a_command_says_how_to_rebuild_absent_evidence():
    alone = rulec.parse(made().to_dsl())
    assert "--refresh" in str(alone.monitor(table()))
    with pytest.warns(rulec.RulecWarning, match="no evidence.*--refresh"):
        alone.evaluate(table())


@pytest.mark.parametrize("name", ["p.rules", "p.evidence.json"])
def test_an_interrupted_save_leaves_a_policy_with_its_own_answers(name, tmp_path, monkeypatch):
    old, new, replace = made(), made("risk list"), Path.replace
    old.save(tmp_path / "p.rules")

    def interrupted(draft, final):
        if final.name == name:
            raise KeyboardInterrupt
        return replace(draft, final)

    monkeypatch.setattr(Path, "replace", interrupted)
    with pytest.raises(KeyboardInterrupt):
        new.save(tmp_path / "p.rules")
    with warnings.catch_warnings(action="error"):
        found = rulec.load(tmp_path / "p.rules")
    assert found == (old if name == "p.rules" else new) and not np.isnan(found.predict_proba(table())).any()
    assert (found.rules[0].estimate is not None) == (name == "p.rules") and not list(tmp_path.glob(".*"))


@pytest.mark.parametrize("name", ["format-3", "format-3-points"])
def test_the_samples_open_whole(name, tmp_path):
    with warnings.catch_warnings(action="error"):
        rules = rulec.load(DATA / f"{name}.rules")
    assert rules.monitor(PENGUINS).passed and all(each.current for each in rules._model.decision_rules)
    decided = {each["id"]: sum(each["decides"].values()) for each in evidence_of(rules)["rules"]}
    assert pd.Series(rules.predict_rule(PENGUINS)).value_counts().to_dict() == decided
    alone = rulec.load(shutil.copy(DATA / f"{name}.rules", tmp_path))
    assert alone.predict_proba(PENGUINS).tolist() == rules.predict_proba(PENGUINS).tolist()


@pytest.mark.parametrize("kind", ["number", "sum", "rates", "scaled", "boosted"])
def test_the_samples_of_each_kind_give_the_answers_that_they_gave(kind, tmp_path):
    saved = pd.read_csv(DATA / "format-3.answers.csv")[kind].to_numpy()
    with warnings.catch_warnings(action="error"):
        paired = rulec.load(DATA / f"format-3-{kind}.rules")
    assert evidence_of(paired) == json.loads((DATA / f"format-3-{kind}.evidence.json").read_text("utf-8"))
    for rules in (paired, rulec.load(shutil.copy(DATA / f"format-3-{kind}.rules", tmp_path))):
        answers = rules.predict_proba(PENGUINS)[:, 0] if kind in ("scaled", "boosted") else rules.predict(PENGUINS)
        assert answers[::8] == pytest.approx(saved, rel=1e-12)
