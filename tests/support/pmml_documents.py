"""Small PMML documents, built by hand."""

import itertools

Y = '<MiningField name="y" usageType="target"/>'
INPUTS = '<MiningField name="x"/><MiningField name="z"/><MiningField name="c"/>'
FILLING = INPUTS.replace('"z"', '"z" missingValueReplacement="2"')
LAST = 'noTrueChildStrategy="returnLastPrediction"'
X, C = '<FieldRef field="x"/>', '<FieldRef field="c"/>'
GRID = [
    dict(zip("xzc", each, strict=True))
    for each in itertools.product([None, 0.0, 1.0, 2.0, 3.0], [None, 0.0, 1.0, 2.0, 3.0], [None, "p", "q", "new"])
]


def document(model, formulas="", x_type="double", classes="abc"):
    values = "".join(f'<Value value="{each}"/>' for each in classes)
    return f"""<PMML xmlns="http://www.dmg.org/PMML-4_4" version="4.4"><Header/><DataDictionary>
        <DataField name="x" optype="continuous" dataType="{x_type}"/>
        <DataField name="z" optype="continuous" dataType="double"/>
        <DataField name="c" optype="categorical" dataType="string"/>
        <DataField name="y" optype="categorical" dataType="string">{values}</DataField></DataDictionary>
        <TransformationDictionary>{formulas}</TransformationDictionary>{model}</PMML>"""


def simple(field, operator, value):
    return f'<SimplePredicate field="{field}" operator="{operator}" value="{value}"/>'


def number(value, data_type="double"):
    return f'<Constant dataType="{data_type}">{value}</Constant>'


def call(function, *arguments, more=""):
    return f'<Apply function="{function}" {more}>{"".join(arguments)}</Apply>'


def model(tag, body, function="classification", more="", inputs=INPUTS):
    schema = f"<MiningSchema>{inputs}{Y * (function == 'classification')}</MiningSchema>"
    return f'<{tag} functionName="{function}" {more}>{schema}{body}</{tag}>'


def mining(method, models, weights=None, before="", function="classification", silent="returnMissing"):
    segments = "".join(
        f'<Segment weight="{weight}"><True/>{each}</Segment>'
        for each, weight in zip(models, weights or itertools.repeat(1), strict=False)
    )
    treatment = f'multipleModelMethod="{method}" missingPredictionTreatment="{silent}"'
    return model("MiningModel", f"{before}<Segmentation {treatment}>{segments}</Segmentation>", function)


def random_tree(rng, strategy, function="classification", inputs=INPUTS):
    ids = itertools.count()

    def test():
        tests = [simple(name, rng.choice(["lessThan", "greaterOrEqual"]), rng.randint(1, 3)) for name in "xz"]
        tests.append(simple("c", rng.choice(["equal", "notEqual"]), rng.choice("pq")))
        operator, pair = rng.choice(["and", "or", "surrogate"]), "".join(rng.sample(tests, 2))
        return rng.choice([*tests, f'<CompoundPredicate booleanOperator="{operator}">{pair}</CompoundPredicate>'])

    def node(predicate, depth):
        own, children = next(ids), [node(test(), depth - 1) for _ in range(rng.randint(1, 3) * (depth > 0))]
        counts = rng.choice([(1, 1, 0), (0, 1, 1), (1, 0, 3), (1, 0, 0), (0, 1, 0)])
        shares = (f'<ScoreDistribution value="{c}" recordCount="{n}"/>' for c, n in zip("bca", counts, strict=True))
        score = rng.choice("abc" if function == "classification" else [-1, -0.5, 0, 0.5, 1])
        body = predicate + "".join(shares) * (function == "classification") + "".join(text for _, text in children)
        default = f'defaultChild="{rng.choice(children)[0]}"' if children else ""
        return own, f'<Node id="{own}" score="{score}" {default}>{body}</Node>'

    return model("TreeModel", node("<True/>", 2)[1], function, f'{LAST} missingValueStrategy="{strategy}"', inputs)
