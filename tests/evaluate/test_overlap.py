import numpy as np
import pandas as pd
import pytest

import rulec
from rulec.data.sketch import Sketch, share_among

pytestmark = pytest.mark.filterwarnings("ignore::rulec.RulecWarning")


def table(seed, rows=600):
    rng = np.random.default_rng(seed)
    x = rng.random(rows).round(6)
    return pd.DataFrame({"x": x, "c": rng.choice(list("abc"), rows), "y": np.where(rng.random(rows) < x, "hi", "lo")})


OLD, NEW = table(0), table(1)
OTHER = rulec.parse("IF x > 0.9 THEN y = hi OTHERWISE y = lo")


@pytest.fixture(scope="module")
def rules():
    return rulec.parse(rulec.learn(OLD, "y", effort="fast").to_dsl())


@pytest.mark.parametrize("rows", [OLD[1:], pd.concat([NEW[:1], OLD]), OLD[::-3][["y", "c", "x"]]])
def test_nearly_the_training_table_is_mostly_training_rows(rules, rows, tmp_path):
    rows.to_csv(path := tmp_path / "t.csv", index=False)
    with pytest.warns(rulec.RulecWarning, match="all or nearly all are the rules' training data"):
        found = rules.evaluate(path)
    assert found.rows_are == "training" and found.measured_on.startswith("mostly training data")
    assert "mostly their training rows" in str(rules.diff(OTHER, rows))
    assert "figures_from = training" in rules.refresh(rows).to_dsl()


def test_a_mix_is_called_a_mix(rules):
    rows = pd.concat([OLD[:300], NEW])
    found = rules.evaluate(rows)
    assert found.rows_are == "mixed" and found.training_share == pytest.approx(1 / 3, abs=0.08)
    assert "a mix" in str(found) and "a mix" in str(rules.diff(OTHER, rows))
    assert "Accuracy, partly training" in rules.report(rows) and "Accuracy, mostly training" in rules.report(OLD[1:])
    refreshed = rules.refresh(rows)
    assert "a mix" in refreshed.history.summary() and "figures_from = mixed" in refreshed.to_dsl()
    assert not rulec.parse(refreshed.to_dsl()).check().warnings
    assert rules.evaluate(NEW).rows_are == "held-out"


@pytest.mark.parametrize("sketch", ["", "-", "-0.AAAA", "-zz", "-1.AAAA.0"])
def test_a_file_without_a_sound_sketch_knows_the_exact_table(rules, sketch):
    recorded = rules._model.provenance.data[0]
    bare = rulec.parse(rules.to_dsl().replace(recorded, recorded.rpartition("-")[0] + sketch))
    assert not bare.check().warnings
    assert [bare.evaluate(each).rows_are for each in (OLD, OLD[1:])] == ["training", "held-out"]


def share(old, new):
    return Sketch.read(str(Sketch.of(np.sort(old)))).share_of(np.sort(new))


@pytest.mark.parametrize("distinct", [6, 40, 500, 5000])
def test_rows_that_coincide_by_chance_are_not_training_rows(distinct):
    rng = np.random.default_rng(distinct)
    hashes, chances = rng.integers(0, 2**64, distinct, np.uint64), rng.dirichlet(np.ones(distinct))
    old = rng.choice(hashes, 2000, p=chances)
    assert all(share(old, rng.choice(hashes, rows, p=chances)) == 0 for rows in (50, 700, 2000))
    assert share(old, old[1:]) > 0.95


def test_several_tables_count_together_and_shared_rows_once():
    one, other, new = np.sort(np.random.default_rng(0).integers(0, 2**64, (3, 1000), np.uint64))
    assert share_among([Sketch.of(one), Sketch.of(other)], np.union1d(one, other)) == 1
    assert share_among([Sketch.of(one), Sketch.of(one[1:])], np.union1d(one, new)) == pytest.approx(0.5, abs=0.1)
