"""A distilled forest beside a scikit-learn tree that is fitted to the forest's labels, on each table of the suite.

python -m benchmarks.distilling DATA_FOLDER
"""

import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier

import rulec
from benchmarks.suite import folds, read_table, table_names


def behind_encoder(model):
    text = make_column_selector(dtype_exclude="number")
    encoder = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    return make_pipeline(make_column_transformer((encoder, text), remainder="passthrough"), model)


def compare(training, test):
    """The tree's conditions are counted as ours are: on its paths, with the tests on one column merged."""
    inputs, asked = training.drop(columns="class"), test.drop(columns="class")
    forest = behind_encoder(RandomForestClassifier(random_state=0, n_jobs=-1)).fit(inputs, training["class"])
    sizes = {"max_leaf_nodes": [2**power for power in range(1, 12)]}
    search = GridSearchCV(DecisionTreeClassifier(random_state=0), sizes, cv=KFold(5, shuffle=True, random_state=0))
    tree = behind_encoder(search).fit(inputs, forest.predict(inputs))
    rules, answers = rulec.from_model(forest, training, "class"), forest.predict(asked)
    return {
        "agreement": np.mean(rules.predict(asked) == answers),
        "conditions": rules.condition_count,
        "tree_agreement": np.mean(tree.predict(asked) == answers),
        "tree_conditions": rulec.from_model(tree).condition_count,
    }


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    folder, results = Path(sys.argv[1]), {}
    for name in table_names(folder):
        results[name] = compare(*next(folds(read_table(folder / "suite" / f"{name}.csv"))))
        print(f"{name:<14}", *(f"{key} {value:.4g}" for key, value in results[name].items()), flush=True)
    table = pd.DataFrame(results).T
    print(
        table.filter(like="agreement").mean(),
        np.exp(np.log(table.filter(like="conditions").clip(lower=1)).mean()),
        sep="\n",
    )
