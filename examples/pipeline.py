"""From a scikit-learn Pipeline to a policy in the table's own columns and units, and on to SQL."""

from pathlib import Path

import duckdb
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier

import rulec

penguins = pd.read_csv(Path(__file__).with_name("penguins.csv"))
inputs = penguins.drop(columns=["species", "year"])
columns = make_column_transformer(
    (OneHotEncoder(handle_unknown="ignore"), ["island", "sex"]),
    remainder=make_pipeline(SimpleImputer(strategy="median"), StandardScaler()),
)
model = make_pipeline(columns, DecisionTreeClassifier(random_state=0)).fit(inputs, penguins["species"])

# Without data, the rules are the model.
exact = rulec.from_model(model, target="species", whole_numbers=["flipper_length_mm", "body_mass_g"])
assert exact.predict(inputs).tolist() == model.predict(inputs).tolist()
print(exact.history, end="\n\n")

# With data, they are a policy that people can read.
policy = rulec.from_model(model, penguins, "species")
print(policy, policy.history, sep="\n\n", end="\n\n")

query = policy.to_sql("duckdb", form="select", table="penguins", keep=["species"])
print(duckdb.sql(f"SELECT species, prediction, rule, count(*) AS n FROM ({query}) GROUP BY ALL ORDER BY ALL"))
