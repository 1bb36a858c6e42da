"""Seeded tables with a known policy."""

import numpy as np
import pandas as pd


def noisy_table(seed, rows=400):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"x": rng.integers(20, size=rows), "z": rng.normal(size=rows).round(1),
                          "c": rng.choice(list("abcd"), rows)})  # fmt: skip
    truth = (table["x"].between(5, 12) & (table["c"] != "a")) | (table["z"] > 1)
    return table.assign(y=np.where(truth ^ (rng.random(rows) < 0.1), "yes", "no"))


def slanted_table(seed, rows):
    """A boundary that single tests can only approach in steps."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.random((rows, 3)).round(2), columns=list("abc"))
    return table.assign(y=np.where((table["a"] + table["b"] > 1) ^ (rng.random(rows) < 0.1), "yes", "no"))
