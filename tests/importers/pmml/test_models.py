"""PMML ensembles, scorecards and formulas, against JPMML-Evaluator."""

import math
import random

import pytest

import rulec
from tests.conftest import DATA, require
from tests.support import pmml
from tests.support.pmml_documents import (
    FILLING,
    GRID,
    INPUTS,
    LAST,
    C,
    X,
    call,
    document,
    mining,
    model,
    number,
    random_tree,
    simple,
)


def require_agreement(text, folder, rows=GRID, target="y", **options):
    require("pmml")
    rules = pmml.imported(text, folder, **options)
    answered, wrong = pmml.disagreements(text, rules, rows or pmml.mixed_rows(rules, 150), target, **options)
    assert answered and not wrong, wrong[:2]
    return rules


def chances(classes):
    fields = (
        f'<OutputField name="probability({c})" dataType="double" feature="probability" value="{c}"/>' for c in classes
    )
    return f"<Output>{''.join(fields)}</Output>"


@pytest.mark.parametrize("name", ["forest", "boosting-3", "xgboost", "lightgbm"])
@pytest.mark.filterwarnings("ignore:The model gives no")
def test_what_sklearn2pmml_writes(name, tmp_path):
    rules = require_agreement((DATA / "pmml" / f"{name}.pmml").read_text(encoding="utf-8"), tmp_path, None, otherwise=9)
    assert rules.is_scorecard and set(rules.inputs) <= {"age", "income", "home"}


@pytest.mark.parametrize("strategy", ["none", "lastPrediction", "defaultChild", "nullPrediction"])
@pytest.mark.parametrize("method", ["majorityVote", "weightedMajorityVote", "average", "weightedAverage"])
def test_forests_and_their_ties(method, strategy, tmp_path):
    rng = random.Random(method + strategy)
    text = document(mining(method, [random_tree(rng, strategy) for _ in range(4)], [1, 0.5, 2, 0.5], chances("abc")))
    require_agreement(text, tmp_path, **{"otherwise": "none"} if strategy == "nullPrediction" else {})


def test_a_forest_of_forests(tmp_path):
    rng = random.Random(0)
    forests = [mining("average", [random_tree(rng, "none", inputs=FILLING) for _ in range(size)]) for size in (2, 4)]
    require_agreement(document(mining("weightedAverage", forests, [3, 1], chances("abc"))), tmp_path)


@pytest.mark.parametrize("silent", ["continue", "skipSegment"])
def test_trees_that_abstain(silent, tmp_path):
    rng = random.Random(1)
    trees = [random_tree(rng, each) for each in ("nullPrediction", "none", "nullPrediction", "none", "none")]
    with pytest.warns(rulec.RulecWarning, match="the others then decide"):
        require_agreement(document(mining("majorityVote", trees, before=chances("abc"), silent=silent)), tmp_path)


def test_a_silent_tree_needs_otherwise(tmp_path):
    text = document(mining("average", [random_tree(random.Random(1), "nullPrediction")]))
    with pytest.raises(rulec.RulecError, match=r"nullPrediction.*MISSING.*--otherwise"):
        pmml.imported(text, tmp_path)


def boosted(method, classes, link=lambda margin: margin, used=None):
    rng, models, tables = random.Random(method), [], ""
    for label in classes:
        is_used = label in (used or classes)
        term = f'<NumericPredictor name="to {label}" coefficient="1"/>' * is_used
        tables += f'<RegressionTable intercept="0" targetCategory="{label}">{term}</RegressionTable>'
        before = f"""<Output><OutputField name="m{label}" optype="continuous" dataType="double"/>
            <OutputField name="to {label}" optype="continuous" dataType="double" feature="transformedValue">
            {link(f'<FieldRef field="m{label}"/>')}</OutputField></Output>
            <Targets><Target rescaleFactor="0.5" rescaleConstant="0.25"/></Targets>"""
        trees = [random_tree(rng, "defaultChild", "regression") for _ in range(2)]
        models += [mining(rng.choice(["sum", "weightedAverage"]), trees, [1, 3], before, "regression")] * is_used
    inputs = "".join(f'<MiningField name="to {label}"/>' for label in used or classes)
    last = model("RegressionModel", chances(classes) + tables, more=f'normalizationMethod="{method}"', inputs=inputs)
    return document(mining("modelChain", [*models, last]), classes=sorted(classes))


def summed_at_the_end():
    """As R's pmml package writes XGBoost."""
    rng, names = random.Random(0), ["t0", "t1", "t2"]
    output = '</MiningSchema><Output><OutputField name="{}" optype="continuous" dataType="double"/></Output>'
    trees = [random_tree(rng, "none", "regression").replace("</MiningSchema>", output.format(each)) for each in names]
    added = call("sum", *(f'<FieldRef field="{each}"/>' for each in names))
    body = f"""{chances("ab")}<LocalTransformations>
        <DerivedField name="all" optype="continuous" dataType="double">{added}</DerivedField></LocalTransformations>
        <RegressionTable intercept="0" targetCategory="b"><NumericPredictor name="all" coefficient="-1"/>
        </RegressionTable><RegressionTable intercept="0" targetCategory="a"/>"""
    inputs = "".join(f'<MiningField name="{each}"/>' for each in names)
    last = model("RegressionModel", body, more='normalizationMethod="softmax"', inputs=inputs)
    return document(mining("modelChain", [*trees, last]), classes="ab")


def logistic(margin):
    return call("/", number(1), call("+", number(1), call("exp", call("*", number(-2), margin))))


@pytest.mark.parametrize(
    "text",
    [
        boosted("softmax", "cab"),
        boosted("logit", "ba", lambda margin: call("-", number(0.25), margin), "b"),
        boosted("simplemax", "bca", lambda margin: call("exp", margin)),
        boosted("none", "ab", logistic, "a"),
        summed_at_the_end(),
    ],
    ids=["softmax", "logit", "simplemax", "logistic", "summed"],
)
def test_chains(text, tmp_path):
    require_agreement(text, tmp_path)


@pytest.mark.parametrize(("method", "classes", "factor"), [("logit", "ba", -1000), ("softmax", "ab", 1000)])
def test_a_chain_that_takes_the_sign_of_its_sum_as_spark_writes_it(method, classes, factor, tmp_path):
    def stump(field, score):
        leaf = f'<Node score="{score}">{simple(field, "greaterThan", 0)}</Node>'
        node = f'<Node score="0"><True/>{leaf}</Node>'
        return model("TreeModel", node, "regression", more='noTrueChildStrategy="returnLastPrediction"')

    sign = call("if", call("greaterThan", '<FieldRef field="sum"/>', number(0)), number(-1), number(1))
    outputs = f"""<Output><OutputField name="sum" optype="continuous" dataType="double"/><OutputField name="sign"
        optype="continuous" dataType="double" feature="transformedValue">{sign}</OutputField></Output>"""
    tables = f"""<RegressionTable intercept="0" targetCategory="{classes[0]}">
        <NumericPredictor name="sign" coefficient="{factor}"/></RegressionTable>
        <RegressionTable intercept="0" targetCategory="{classes[1]}"/>"""
    more, inputs = f'normalizationMethod="{method}"', '<MiningField name="sign"/>'
    last = model("RegressionModel", chances("ab") + tables, more=more, inputs=inputs)
    barely_or_zero = [stump("x", 1e-12)]
    rng = random.Random(0)
    for trees in (barely_or_zero, [random_tree(rng, "defaultChild", "regression") for _ in range(3)]):
        summed = mining("weightedSum", trees, [1, 0.7, 0.1][: len(trees)], outputs, "regression")
        rules = require_agreement(document(mining("modelChain", [summed, last]), classes="ab"), tmp_path)
        assert set(rules.predict(GRID)) == {"a", "b"}


def norm(outliers):
    points = "".join(f'<LinearNorm orig="{x}" norm="{y}"/>' for x, y in ((-1, 0.1), (0.3, 0.7), (1, 0.7), (2.7, -0.3)))
    return f'<NormContinuous field="x" outliers="{outliers}" mapMissingTo="0.5">{points}</NormContinuous>'


def table(field, **results):
    rows = "".join(f"<row><k>{key.strip('_')}</k><v>{value}</v></row>" for key, value in results.items())
    pair = f'<FieldColumnPair field="{field}" column="k"/>'
    others = 'defaultValue="0.1" mapMissingTo="2"'
    return f'<MapValues outputColumn="v" {others}>{pair}<InlineTable>{rows}</InlineTable></MapValues>'


def discretize(field, *bins):
    listed = (
        f'<DiscretizeBin binValue="{value}">'
        f'<Interval closure="openClosed" leftMargin="{low}" rightMargin="{high}"/></DiscretizeBin>'
        for value, low, high in bins
    )
    return f'<Discretize field="{field}">{"".join(listed)}</Discretize>'


FORMULAS = [
    call("/", call("-", X, number(0.3)), number(-1.7)),
    call("*", number(0.3, "float"), X),
    call("/", number(1), X),
    call("+", X, number(0.1), more='mapMissingTo="0.6"'),
    call("min", call("max", call("abs", X), number(0.2)), number(0.9)),
    call("sqrt", call("ceil", X)),
    call("threshold", X, number(0.1)),
    call("if", call("or", call("lessOrEqual", X, number(0.1)), call("equal", X, number(2))), number(0.7), X),
    call("if", call("isIn", C, number("p", "string")), number(1), more='defaultValue="0.2"'),
    call("isMissing", X),
    '<NormDiscrete field="c" value="q" mapMissingTo="1"/>',
    *map(norm, ["asIs", "asMissingValues", "asExtremeValues"]),
    table("c", p=0.7, q=-1),
    table("x", _1=0.7, _2=1),
    discretize("x", (0.7, -1, 0.1), (-1, 0.1, 2)),
]


@pytest.mark.parametrize("types", [("float", "double"), ("double", "float")], ids="-".join)
@pytest.mark.parametrize("formula", FORMULAS, ids=range(len(FORMULAS)))
def test_formulas(formula, types, tmp_path):
    tests = [simple("d", "equal", 0.7), simple("d", "lessThan", 0.1), simple("d", "lessOrEqual", 0.6)]
    tests += [simple("d", "greaterThan", 0.6), "<True/>"]
    nodes = "".join(f'<Node score="{score}">{each}</Node>' for score, each in zip("abcde", tests, strict=True))
    field = f'<DerivedField name="d" optype="continuous" dataType="{types[1]}">{formula}</DerivedField>'
    text = document(model("TreeModel", f"<Node><True/>{nodes}</Node>"), field, types[0], "abcde")
    edges = [math.nextafter(each, side) for each in (-1, 0.1, 0.3, 1, 2, 2.7) for side in (-9, each, 9)]
    rows = [{"x": each, "c": "p"} for each in edges] + GRID[::7]
    rows += [{"x": 0.0, "c": "p"} | row for row in pmml.probe_rows(pmml.imported(text, tmp_path))]
    require_agreement(text, tmp_path, rows)


def scorecard(formula, points=3, last="<True/>"):
    body = f"""<Output><OutputField name="total" optype="continuous" dataType="double" feature="predictedValue"/>
        <OutputField name="grade" optype="categorical" dataType="string" feature="transformedValue">{formula}
        </OutputField></Output><Characteristics><Characteristic name="size">
        <Attribute partialScore="{points}">{simple("x", "greaterThan", 1)}</Attribute>
        <Attribute partialScore="-2">{last}</Attribute></Characteristic><Characteristic>
        <Attribute partialScore="4">{simple("c", "notEqual", "p")}</Attribute>
        <Attribute partialScore="0"><True/></Attribute></Characteristic></Characteristics>"""
    return document(model("Scorecard", body, "regression", 'initialScore="10" useReasonCodes="false"'))


BANDS = discretize("total", ("low", 0, 8), ("middle", 8, 13), ("high", 13, 20))
PASSES = call("if", call("greaterThan", '<FieldRef field="total"/>', number(12)), *(number(c, "string") for c in "ab"))


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (scorecard(BANDS), {}),
        (scorecard(PASSES), {}),
        (scorecard(BANDS, 9, simple("x", "lessThan", 1)), {"otherwise": "refer"}),
    ],
    ids=["bands", "if", "gaps"],
)
def test_a_scorecard_that_gives_a_class(text, options, tmp_path):
    assert "SCORECARD POINTS" in require_agreement(text, tmp_path, target="grade", **options).to_dsl()


def derived(*formulas):
    fields = (f'<DerivedField name="d{at}" dataType="double">{each}</DerivedField>' for at, each in enumerate(formulas))
    tree = f'<Node score="a"><True/><Node score="b">{simple("d0", "lessThan", 1)}</Node></Node>'
    return document(model("TreeModel", tree, more=LAST), "".join(fields))


def doubling(at):
    inner = f'<FieldRef field="d{at + 1}"/>'
    return call("if", call("lessThan", X, number(at)), inner, inner)


VOTER = random_tree(random.Random(0), "none")
REFUSED = {
    "the function 'ln' in the derived field 'd0'": derived(call("ln", X)),
    "two columns": derived(call("+", X, '<FieldRef field="z"/>')),
    "derived from itself": derived('<FieldRef field="d0"/>'),
    "steps in a formula": derived(*map(doubling, range(40)), X),
    "not valid PMML": derived(call("+", X)),
    "bins that overlap": derived(discretize("x", (1, 0, 2), (2, 1, 3))),
    "values of 'z' differently": document(mining("average", [VOTER, VOTER.replace(INPUTS, FILLING)])),
    "the method median": document(mining("median", [VOTER])),
    "applies only to some rows": document(mining("average", [VOTER])).replace("<True/>", "<False/>", 1),
    "normalizationMethod probit": boosted("probit", "ab", used="a"),
    "logit of x over 3 classes": boosted("logit", "abc"),
    "the 'abs' among the outputs": boosted("softmax", "ab", lambda margin: call("abs", margin)),
    "a score of 2.5 points": scorecard(BANDS, 2.5),
    "no class for a score of 21": scorecard(BANDS, 9),
    "no prediction for rows such as: x = 1": scorecard(BANDS, last=simple("x", "lessThan", 1)),
}


@pytest.mark.parametrize("message", REFUSED)
def test_refusals(message, tmp_path):
    with pytest.raises(rulec.RulecError, match=message):
        pmml.imported(REFUSED[message], tmp_path)
