"""Runs the suite at several settings, plots accuracy against conditions, and lists the tables on which C5.0 wins.

python -m benchmarks.frontier DATA_FOLDER PLOT.svg
"""

import sys
import warnings
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd

from benchmarks.suite import overall, run, table_names

BREVITIES = {"normal": (1, 2, 3, 5), "thorough": (1, 3)}
PEER_NAMES = {"c50": "C5.0 rules", "part": "PART", "ripper": "RIPPER"}
COLOURS = {"normal": "#0072b2", "thorough": "#d55e00"}


def plot(results, peers, path):
    plt.rcParams |= {"svg.fonttype": "none", "svg.hashsalt": "rulec"}
    figure, axes = plt.subplots(figsize=(6.4, 4), layout="constrained")

    def point(figures, label):
        place = figures["conditions"], 100 * figures["accuracy"]
        axes.annotate(label, place, xytext=(5, -11), textcoords="offset points", fontsize=8)
        return place

    for effort, brevities in BREVITIES.items():
        places = [point(overall(results[effort, each]), f"brevity {each}") for each in brevities]
        axes.plot(*zip(*places, strict=True), "o-", color=COLOURS[effort], label=f"rulec, effort {effort}")
    for peer, name in PEER_NAMES.items():
        axes.plot(*point(overall(peers.loc[peer]), name), "s", color="#555555")
    axes.set(xlabel="conditions (geometric mean)", ylabel="mean accuracy on unseen rows, %", xlim=(0, 100))
    axes.legend(frameon=False)
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, metadata={"Date": None})


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    folder = Path(sys.argv[1])
    peers = pd.read_csv(folder / "peers.csv").set_index(["system", "dataset"]).sort_index()
    results = {}
    for effort, brevities in BREVITIES.items():
        for brevity in brevities:
            print(f"\neffort={effort} brevity={brevity}")
            ours = results[effort, brevity] = run(folder, table_names(folder), {"effort": effort, "brevity": brevity})
            lead = 100 * (ours["accuracy"] - peers.loc["c50"]["accuracy"]).sort_values()
            print("behind C5.0:", ", ".join(f"{name} {each:.1f}" for name, each in lead[lead < -0.05].items()))
    plot(results, peers, sys.argv[2])
