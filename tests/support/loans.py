"""Rows for the ranked files of `ranked.py`."""

import numpy as np
import pandas as pd


def loans(rows=400):
    rng = np.random.default_rng(0)
    age, debt = rng.integers(16, 60, rows), rng.integers(0, 20, rows) * 500
    home = rng.choice(["free", "own", "rent"], rows)
    chance = 0.03 + 0.35 * (age < 25) + 0.3 * (debt > 5000) + 0.15 * (home == "rent")
    risk = np.where(rng.random(rows) < chance, "bad", "good")
    return pd.DataFrame({"age": age, "debt": debt, "home": home, "risk": risk})
