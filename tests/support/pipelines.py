"""Seeded random scikit-learn pipelines, fitted on a table with every sort of column."""

import os
import random

import numpy as np
import pandas as pd
from sklearn import preprocessing as pre
from sklearn.compose import ColumnTransformer
from sklearn.feature_selection import VarianceThreshold
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier, ExtraTreeClassifier


def seeds(count):
    """The passes on other versions of the libraries take a twentieth of the draws."""
    return range(count // 20 + 1 if os.environ.get("RULEC_TEST_QUICK") else count)


def records(frame):
    return frame.astype(object).where(frame.notna(), None).to_dict("records")


def random_table(seed, rows=120):
    rng = np.random.default_rng(seed)

    def holed(values):
        return pd.Series(values, dtype=object if values.dtype.kind == "U" else float).mask(rng.random(rows) < 0.12)

    table = pd.DataFrame(
        {
            "age": holed(rng.integers(18, 70, rows)),
            "debt": rng.lognormal(size=rows) * 10.0 ** rng.integers(-2, 5),
            "score": np.where(rng.random(rows) < 0.1, -1, rng.normal(size=rows).round(2)),
            "housing": holed(rng.choice(["own", "rent", "free", "it's", "Own"], rows, p=[0.4, 0.3, 0.2, 0.06, 0.04])),
            "phone": pd.Series(rng.choice(["yes", "no"], rows), dtype=object),
            "zone": rng.choice([1.0, 2.0, 5.0, 30.0], rows),
            "insured": rng.random(rows) < 0.5,
        }
    )
    classes = [np.array(["good", "bad"]), np.array([7, 3, 0]), np.array([True, False])][seed % 3]
    return table, rng.choice(classes, rows)


def _numeric(rng, columns, linear):
    steps = []
    if columns == ["score"] and not linear and rng.random() < 0.5:
        steps.append(SimpleImputer(missing_values=-1, add_indicator=rng.random() < 0.5))
    filled = "age" not in columns or rng.random() < 0.6
    if filled and (columns != ["debt"] or rng.random() < 0.5):
        steps.append(
            SimpleImputer(strategy=rng.choice(["mean", "median", "constant"]), add_indicator=rng.random() < 0.4)
        )
    if columns == ["debt"] and not linear and rng.random() < 0.4:
        steps.append(rng.choice([pre.PowerTransformer("box-cox"), pre.FunctionTransformer(np.log1p)]))
    monotone = [
        pre.StandardScaler(),
        pre.RobustScaler(),
        pre.MinMaxScaler(clip=rng.random() < 0.5),
        pre.MaxAbsScaler(),
        pre.PowerTransformer(),
        pre.QuantileTransformer(n_quantiles=20, output_distribution=rng.choice(["normal", "uniform"])),
    ]
    steps += rng.sample([monotone[0], monotone[1], monotone[3]] if linear else monotone, rng.choice([0, 1, 1, 2]))
    if filled and rng.random() < 0.35:
        bins = pre.KBinsDiscretizer(4, encode=rng.choice(["ordinal", "onehot", "onehot-dense"]), strategy="uniform")
        steps.append(rng.choice([bins, bins, pre.Binarizer(threshold=0.3)]))
    return make_pipeline(*steps) if steps else "passthrough"


def _categorical(rng, columns):
    steps = []
    if "insured" not in columns and rng.random() < 0.5:
        steps.append(SimpleImputer(strategy=rng.choice(["most_frequent", "constant"]), add_indicator=False))
    if columns == ["housing"] and not steps and rng.random() < 0.3:
        return make_pipeline(
            SimpleImputer(strategy="most_frequent", add_indicator=True), pre.OneHotEncoder(handle_unknown="ignore")
        )
    rare = rng.choice([None, None, 12])
    one_hot = pre.OneHotEncoder(
        drop=rng.choice([None, "first", "if_binary"]),
        min_frequency=rare,
        sparse_output=rng.random() < 0.5,
        handle_unknown=rng.choice(["error", "ignore", "infrequent_if_exist", "warn"]),
    )
    unknown = rng.choice(
        [{}, *({"handle_unknown": "use_encoded_value", "unknown_value": each} for each in (-1, np.nan))]
    )
    ordinal = pre.OrdinalEncoder(min_frequency=rare, encoded_missing_value=rng.choice([np.nan, -2]), **unknown)
    steps.append(rng.choice([one_hot, one_hot, ordinal, pre.TargetEncoder()]))
    if steps[-1] is not one_hot and rng.random() < 0.3:
        steps.append(pre.StandardScaler())
    return make_pipeline(*steps)


def random_pipeline(seed, final=None, *, coded=False, linear=False, target=None):
    """Fitted, with its table and labels, or what `target` makes of it. A draw that cannot be fitted is redrawn."""
    rng = random.Random(seed)
    table, labels = random_table(seed)
    labels = np.unique(labels, return_inverse=True)[1] if coded else labels
    labels = target(table) if target else labels
    while True:
        numbers = rng.choice([[["age"], ["debt"], ["score"]], [["score", "age"], ["debt"]], [["age", "debt"], ["age"]]])
        categories = rng.choice([[["housing"], ["phone", "zone"]], [["phone", "housing"], ["zone"], ["insured"]]])
        parts = [(f"n{index}", _numeric(rng, each, linear), each) for index, each in enumerate(numbers)]
        parts += [(f"c{index}", _categorical(rng, each), each) for index, each in enumerate(categories)]
        rng.shuffle(parts)
        joined = ColumnTransformer(
            parts,
            remainder=rng.choice(["drop", "passthrough"]),
            sparse_threshold=rng.choice([0, 0.3, 1]),
            transformer_weights=rng.choice([None, None, {"n0": -2.5}]),
        )
        after = rng.choice(
            [
                [],
                [],
                [VarianceThreshold(0.1)],
                [pre.StandardScaler(with_mean=False)],
                [ColumnTransformer([("inner", pre.MaxAbsScaler(), [2, 0])], remainder="passthrough")],
            ]
        )
        tree = rng.choice([DecisionTreeClassifier, ExtraTreeClassifier])(
            max_leaf_nodes=14, random_state=seed, class_weight=rng.choice([None, "balanced"])
        )
        model = make_pipeline(joined, *after, tree if final is None else final)
        if rng.random() < 0.2:
            model.set_output(transform="pandas")
        if rng.random() < 0.05:
            model = GridSearchCV(model, {}, cv=2)
        try:
            model.fit(table, labels).predict(table)
        except (ValueError, TypeError):
            continue
        return model, table, labels


def accepted_probes(model, table, probes):
    """The probe rows that the model accepts, completed from the table, and its answers."""
    frame = table.iloc[np.arange(len(probes)) % len(table)].reset_index(drop=True)
    for name in probes[0]:
        values = pd.Series([np.nan if row[name] is None else row[name] for row in probes], dtype=object)
        if table[name].dtype == bool:
            frame[name] = values.fillna(False).astype(bool)
        else:
            frame[name] = values if table[name].dtype == object else values.astype(float)

    def takes(name, rows):
        """Calls are most of these tests' time, so none is spent on values that the model was fitted on."""
        if frame[name][rows].isin(table[name]).all():
            return True
        trial = table.iloc[np.zeros(rows.sum(), int)].copy()
        trial[name] = pd.Series(frame[name][rows].to_numpy(), index=trial.index, dtype=frame[name].dtype)
        try:
            model.predict(trial)
        except ValueError:
            return False
        return True

    # A model takes or refuses odd values by their sort.
    for name in probes[0]:
        column = frame[name]
        sorts = [column.isna(), column.notna() & ~column.isin(table[name])]
        if column.dtype == float:
            ordinary = [] if takes(name, column.abs() <= 1e30) else [column <= -1, column <= 0, sorts[1]]
            sorts = [column.isna(), column.abs() > 1e30, *ordinary]
        for rows in sorts:
            if not takes(name, rows):
                frame.loc[rows, name] = table[name].dropna().iloc[0]
    frame = pd.concat([frame, table])
    return frame, model.predict(frame).tolist()
