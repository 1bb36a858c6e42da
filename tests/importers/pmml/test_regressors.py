"""PMML models of a number, against JPMML-Evaluator, and rulec's own read back."""

import random
from dataclasses import replace

import pytest

import rulec
from rulec.backends.pmml.engine import evaluated
from rulec.core.model import Link
from rulec.core.schema import plain_row
from rulec.core.target import Number
from rulec.solver.probes import probe_rows
from tests.conftest import require
from tests.support import pmml
from tests.support.numeric_models import LINKS, random_number_model
from tests.support.pmml_documents import GRID, INPUTS, Y, document, mining, model, random_tree, simple

RESCALED = '<Targets><Target field="y" rescaleFactor="0.3" rescaleConstant="1.25"/></Targets>'
TOTAL = '<Output><OutputField name="total" optype="continuous" dataType="double" feature="predictedValue"/></Output>'


def of_number(body, targets=""):
    text = document(body.replace("</MiningSchema>", f"{Y}</MiningSchema>{targets}", 1), classes="")
    return text.replace('"y" optype="categorical" dataType="string"', '"y" optype="continuous" dataType="double"')


def require_agreement(text, folder, **options):
    require("pmml")
    rules = pmml.imported(text, folder, **options)
    theirs = [each["y"] if isinstance(each, dict) else None for each in evaluated(text, GRID)]
    assert any(theirs)
    for row, ours, their in zip(GRID, rules.predict(GRID).tolist(), theirs, strict=True):
        assert ours == pytest.approx(options.get("otherwise", ours) if their is None else their, rel=1e-12), row
    return rules


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("strategy", ["none", "lastPrediction", "defaultChild", "nullPrediction"])
def test_a_tree_is_a_list(strategy, seed, tmp_path):
    tree = random_tree(random.Random(seed), strategy, "regression")
    assert not require_agreement(of_number(tree, RESCALED), tmp_path, otherwise=-7.5)._model.is_additive


@pytest.mark.parametrize("strategy", ["none", "defaultChild"])
@pytest.mark.parametrize("method", ["sum", "weightedSum", "average", "weightedAverage"])
def test_a_forest_is_a_sum(method, strategy, tmp_path):
    rng = random.Random(method)
    trees = [random_tree(rng, strategy, "regression") for _ in range(3)]
    require_agreement(of_number(mining(method, trees, [1, 3, 0.5], function="regression"), RESCALED), tmp_path)


@pytest.mark.parametrize(("method", "link"), [("none", Link.SUM), ("exp", Link.EXP), ("logit", Link.LOGISTIC)])
def test_a_chain_keeps_its_link(method, link, tmp_path):
    rng = random.Random(1)
    trees = mining("sum", [random_tree(rng, "defaultChild", "regression") for _ in "ab"], None, TOTAL, "regression")
    table = '<RegressionTable intercept="-0.5"><NumericPredictor name="total" coefficient="2"/></RegressionTable>'
    inputs = f'<MiningField name="total"/>{Y}'
    last = model("RegressionModel", table, "regression", f'normalizationMethod="{method}"', inputs)
    text = of_number(mining("modelChain", [trees, last], function="regression"))
    assert require_agreement(text, tmp_path)._model.link is link


def test_a_scorecard_with_no_class_is_a_sum(tmp_path):
    lines = f"""<Attribute partialScore="2.5">{simple("x", "lessThan", 2)}</Attribute>
        <Attribute partialScore="-0.1"><True/></Attribute>"""
    body = f'<Characteristics><Characteristic name="size">{lines}</Characteristic></Characteristics>'
    card = model("Scorecard", body, "regression", 'initialScore="10" useReasonCodes="false"', INPUTS)
    require_agreement(of_number(card, RESCALED), tmp_path)


def test_a_sum_that_is_silent_on_missing_values_says_so(tmp_path):
    rng = random.Random(0)
    text = of_number(mining("average", [random_tree(rng, "nullPrediction", "regression")], function="regression"))
    with pytest.warns(rulec.RulecWarning, match="no prediction for rows such as"):
        require_agreement(text, tmp_path)
    with pytest.raises(rulec.RulecError, match="Leave out --otherwise"):
        pmml.imported(text, tmp_path, otherwise=0)


def test_a_median_is_refused_by_name(tmp_path):
    text = of_number(mining("median", [random_tree(random.Random(0), "none", "regression")], function="regression"))
    with pytest.raises(rulec.RulecError, match="the method median"):
        pmml.imported(text, tmp_path)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("link", LINKS)
def test_what_rulec_wrote_comes_back_bit_for_bit(link, seed, tmp_path):
    made = random_number_model(seed, link)
    rules = rulec.RuleSet(replace(made, schema=replace(made.schema, target=Number("y", "poisson", "years"))))
    again = pmml.imported(rules.to_pmml(), tmp_path)
    rows = [plain_row(row, made.schema) for row in probe_rows(made).rows]
    assert again.predict(rows).tolist() == rules.predict(rows).tolist()
    assert (again._model.link, again._model.schema.target) == (link, rules._model.schema.target)
    assert again._model.slopes == made.slopes


@pytest.mark.parametrize(
    ("old", "new"),
    [('function="+"', 'function="-"'), ('intercept="0"', 'intercept="1"'),
     ('<MiningField name="area" />', '<MiningField name="area" missingValueReplacement="500" />')],
)  # fmt: skip
def test_an_edited_formula_is_not_taken_on_trust(old, new, tmp_path):
    text = rulec.RuleSet(random_number_model(0, Link.SUM)).to_pmml()
    with pytest.raises(rulec.RulecError, match="edited since"):
        pmml.imported(text.replace(old, new, 1), tmp_path)


def test_the_older_name_of_a_weighted_sum_means_the_same(tmp_path):
    rng = random.Random(0)
    trees = [random_tree(rng, "defaultChild", "regression") for _ in range(2)]
    text = of_number(mining("weightedSum", trees, [1, 3], function="regression"))
    (tmp_path / "new.pmml").write_text(text)
    (tmp_path / "old.pmml").write_text(text.replace("weightedSum", "x-weightedSum"))
    assert rulec.from_model(tmp_path / "old.pmml") == rulec.from_model(tmp_path / "new.pmml")
