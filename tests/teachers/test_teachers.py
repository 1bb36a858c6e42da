"""Each teacher has to know the policy behind a table, and to pass it on."""

import numpy as np
import pytest

import rulec
from rulec.core.settings import Settings
from rulec.data.training_set import read_training
from rulec.teachers.blend import ExtraTrees, blended_shares, network_inputs, network_shares
from rulec.teachers.munge import munge
from tests.support.tables import slanted_table


def by_forest(data, synthetic, rng):
    return ExtraTrees(data, synthetic.bins, synthetic.ordered, synthetic.origin).votes(40, rng)


def by_network(data, synthetic, rng):
    points = network_inputs(synthetic.attributes, synthetic.bins, data.rows)
    return network_shares(points, synthetic.origin % 4, data, rng)


def by_blend(data, synthetic, rng):
    return blended_shares(data, synthetic, 40, rng)


@pytest.mark.parametrize("teacher", [by_forest, by_network, by_blend])
def test_a_teacher_labels_synthetic_rows_by_the_true_policy(teacher):
    data, rng = read_training(slanted_table(0, 500), "y", Settings())[0], np.random.default_rng(0)
    synthetic = munge(data, 4000, rng)
    truth = synthetic.table.columns["a"].values + synthetic.table.columns["b"].values > 1
    assert np.mean(teacher(data, synthetic, rng).argmax(axis=0) == truth) > 0.92


def test_synthetic_numbers_keep_their_spread_and_go_together_as_the_real_ones_do():
    rng = np.random.default_rng(0)
    size = rng.lognormal(size=300)
    table = {"a": size, "b": size * rng.uniform(0.99, 1.01, 300), "c": rng.random(300), "y": size > 1}
    made = munge(read_training(table, "y", Settings())[0], 3000, rng).table.take(slice(300, None)).columns
    assert np.sort(made["c"].values) == pytest.approx(np.sort(table["c"]).repeat(10), abs=0.03)
    assert np.mean(np.abs(np.log(made["a"].values / made["b"].values)) < 0.05) > 0.9


def test_synthetic_rows_fill_the_gaps_of_a_grid_and_do_not_repeat_its_rows():
    rng = np.random.default_rng(0)
    cells = rng.permutation(np.indices((5, 5, 5, 5)).reshape(4, -1).T)[:500]
    table = {**dict(zip("abcd", cells.T, strict=True)), "y": cells.sum(axis=1) > 8}
    bins = munge(read_training(table, "y", Settings())[0], 4000, rng).bins.T.tolist()
    real = set(map(tuple, bins[:500]))
    assert np.mean([tuple(each) in real for each in bins[500:]]) < 0.2


def test_taught_rules_do_better_on_new_rows():
    """The gain runs from -1 to 8 points between tables this small, so it takes the mean of many."""
    test = slanted_table(99, 5000)
    fast, taught = (
        np.mean(
            [rulec.learn(slanted_table(seed, 150), "y", effort=effort).evaluate(test).accuracy for seed in range(10)]
        )
        for effort in ("fast", "normal")
    )
    assert taught > fast + 0.02
