"""Applications whose risk is far from monotone, so that an unconstrained learner breaks the natural assertions."""

import numpy as np
import pandas as pd


def applications(seed, rows=600):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "age": rng.integers(16, 70, rows).astype(float),
            "amount": rng.integers(5, 100, rows) * 100.0,
            "months": rng.choice([6.0, 12, 24, 48, np.nan], rows, p=[0.25, 0.25, 0.25, 0.2, 0.05]),
            "grade": pd.Categorical(rng.choice(["low", "mid", "high"], rows), ["low", "mid", "high"], ordered=True),
            "home": rng.choice(["own", "rent", "other"], rows),
        }
    )
    is_bad = table["amount"].between(4000, 7000) & (table["home"] != "own")
    is_bad |= (table["age"] < 30) & (table["grade"] == "mid") | (table["months"] > 24) & (table["age"] > 50)
    return table.assign(risk=np.where(is_bad ^ (rng.random(rows) < 0.04), "bad", "good"))
