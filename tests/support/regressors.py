"""Holds an imported model of a number against its library's own predictions."""

import numpy as np
import pytest

import rulec
from rulec.solver.probes import probe_rows
from tests.support.pipelines import accepted_probes, records


def amounts(table):
    noise = np.random.default_rng(0).gamma(4, size=len(table))
    return noise + table["age"].fillna(90) / 10 + 3 * (table["housing"] == "rent") * table["score"].abs()


def reopened(model, **options):
    return rulec.parse(rulec.from_model(model, **options).to_dsl())


def probed(rules, model, table):
    """Boundary, missing and unseen values, as far as the model takes them, and the table's own rows."""
    return accepted_probes(model, table, probe_rows(rules._model).rows)[0]


def assert_same_numbers(model, table, rel=1e-12):
    rules = reopened(model)
    frame = probed(rules, model, table)
    frame = frame[~(frame.select_dtypes("number").abs() > 1e30).any(axis=1)] if rules._model.slopes else frame
    ours, theirs = (np.clip(each, -1e300, 1e300) for each in (rules.predict(records(frame)), model.predict(frame)))
    assert ours == pytest.approx(theirs, rel=rel, abs=rel)
    return rules
