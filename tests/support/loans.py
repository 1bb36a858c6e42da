"""Made-up loans."""

import numpy as np
import pandas as pd


def applications(seed, rows=600):
    """Their risk is far from monotone, so that an unconstrained learner breaks the natural assertions."""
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


def loans(rows=400):
    """Rows for the ranked files of `ranked.py`."""
    rng = np.random.default_rng(0)
    age, debt = rng.integers(16, 60, rows), rng.integers(0, 20, rows) * 500
    home = rng.choice(["free", "own", "rent"], rows)
    chance = 0.03 + 0.35 * (age < 25) + 0.3 * (debt > 5000) + 0.15 * (home == "rent")
    risk = np.where(rng.random(rows) < chance, "bad", "good")
    return pd.DataFrame({"age": age, "debt": debt, "home": home, "risk": risk})
