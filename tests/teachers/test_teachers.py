"""Each teacher has to know the policy behind a table, and to pass it on."""

import numpy as np
import pytest

import rulec
from rulec.data.training import ColumnChoices, read_training
from rulec.teachers.blend import taught_shares
from rulec.teachers.extra_trees import Forest
from rulec.teachers.munge import make_up
from rulec.teachers.network import network_inputs, network_shares
from tests.support.tables import slanted_table


def by_forest(data, made, rng):
    return Forest(data, made.bins, made.ordered, made.origin).votes(40, rng)[:, data.rows :]


def by_network(data, made, rng):
    points = network_inputs(made.attributes, made.bins, data.rows)
    return network_shares(points[: data.rows], data.labels, data.row_weights, 2, points[data.rows :], rng)


@pytest.mark.parametrize("teacher", [by_forest, by_network, taught_shares])
def test_a_teacher_labels_synthetic_rows_by_the_true_policy(teacher):
    data, rng = read_training(slanted_table(0, 500), "y", None, ColumnChoices())[0], np.random.default_rng(0)
    made = make_up(data, rng)
    truth = (made.table.columns["a"].values + made.table.columns["b"].values > 1)[data.rows :]
    assert np.mean(teacher(data, made, rng).argmax(axis=0) == truth) > 0.92


def test_taught_rules_do_better_on_new_rows():
    test = slanted_table(99, 5000)
    fast, taught = (
        np.mean(
            [rulec.learn(slanted_table(seed, 150), "y", effort=effort).evaluate(test).accuracy for seed in range(3)]
        )
        for effort in ("fast", "thorough")
    )
    assert taught > fast + 0.02
