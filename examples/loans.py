"""Writes two tables of made-up loans: loans.csv to learn from, and later.csv, from a year with lower incomes."""

import csv
import random
from pathlib import Path


def loan(rng, usual_income):
    row = {
        "age": rng.randint(18, 70),
        "sex": rng.choice(["female", "male"]),
        "income": round(rng.lognormvariate(0, 0.45) * usual_income, -2),
        "savings": None if rng.random() < 0.1 else round(rng.expovariate(1 / 4000), -1),
        "history": rng.choices(["clean", "delayed", "critical"], [7, 2, 1])[0],
        "housing": rng.choice(["own", "rent", "free"]),
    }
    is_risky = (
        row["history"] == "critical"
        or (row["history"] == "delayed" and (row["savings"] or 0) < 2000)
        or (row["housing"] == "rent" and row["income"] < 28000)
    )
    return row | {"decision": "risky" if is_risky != (rng.random() < 0.05) else "safe"}


rng = random.Random(0)
for name, rows, usual_income in (("loans.csv", 3000, 36000), ("later.csv", 1500, 30000)):
    loans = [loan(rng, usual_income) for _ in range(rows)]
    with Path(name).open("w", newline="") as file:
        writer = csv.DictWriter(file, list(loans[0]))
        writer.writeheader()
        writer.writerows(loans)
    print(f"Wrote {name}.")
