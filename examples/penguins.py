"""Learn a policy for the Palmer penguins, then run it as SQL and as Python."""

from pathlib import Path

import duckdb

import rulec

table = Path(__file__).with_name("penguins.csv")
rules = rulec.learn(table, "species", cv=5)
print(rules, rules.history, sep="\n\n")

penguins = duckdb.read_csv(table)
in_sql = [answer for (answer,) in penguins.select(rules.to_sql("duckdb")).fetchall()]

module = {"__name__": "penguin_policy"}
exec(rules.to_python(), module)
in_python = [module["predict"](dict(zip(penguins.columns, row, strict=True))) for row in penguins.fetchall()]

assert in_sql == in_python == rules.predict(table).tolist()
print(f"\nSQL, Python and the evaluator agree on all {len(in_sql)} rows.")
