"""Numbers and slopes on every back end, against the evaluator."""

import math

import pytest

from rulec.backends.excel.runner import answers_to
from rulec.backends.registry import BACKENDS
from rulec.backends.trial import Trial
from rulec.core.errors import NotCompilable
from rulec.core.model import Link
from rulec.verify.cases import Cases
from tests.conftest import require
from tests.support.npm import required_package
from tests.support.numeric_models import LINKS, random_number_model, random_sloped_card
from tests.support.pmml import schema

pytestmark = pytest.mark.filterwarnings("ignore::rulec.RulecWarning")


def models(seed):
    return [*(random_number_model(seed + at, link) for at, link in enumerate(LINKS)), random_sloped_card(seed)]


def long_models():
    """Of more terms than a group holds."""
    return [random_number_model(2, link, repeats=33) for link in (Link.SUM, Link.PRODUCT)]


def assert_agrees(model, backend, engine=None):
    runs = Cases.probes(model).run(BACKENDS[backend], engine=engine)
    assert runs and all(run.rows and not run.differences for run in runs), (model.link, runs)


@pytest.mark.parametrize("backend", ["python", "javascript"])
def test_modules_agree(backend):
    require("node")
    for model in (*models(0), *models(1), *models(2), *long_models()):
        assert_agrees(model, backend)


def test_sql_agrees(engine):
    for model in models(0):
        assert_agrees(model, "sql", engine)


def test_sql_keeps_the_groups_of_long_sums_and_products(engines):
    for model in long_models():
        assert_agrees(model, "sql", engines("sqlite"))


def test_pmml_agrees():
    require("pmml")
    for model in (*models(0)[:-1], *models(1)[:-1], long_models()[0]):
        assert_agrees(model, "pmml")


@pytest.mark.parametrize("link", LINKS)
def test_pmml_keeps_to_the_standards_schema(link):
    require("pmml")
    require("lxml")
    from lxml import etree

    assert schema().validate(etree.fromstring(BACKENDS["pmml"].render(random_number_model(0, link)).encode()))


def test_excel_agrees():
    require("libreoffice")
    all_cases = [Cases.probes(each) for each in models(0)]
    for cases, found in zip(all_cases, answers_to([Trial(each.rules, each.rows) for each in all_cases]), strict=True):
        run = cases.compare("Excel", found)
        assert run.rows and not run.differences, (cases.rules.link, run)


def test_dmn_holds_a_list_and_refuses_arithmetic():
    required_package("feelin")
    assert_agrees(random_number_model(0, Link.NONE), "dmn")
    for link in LINKS[1:]:
        with pytest.raises(NotCompilable, match="DMN cannot hold an additive model"):
            BACKENDS["dmn"].render(random_number_model(0, link))


@pytest.mark.parametrize("link", LINKS)
def test_only_exp_may_be_off_by_a_bit(link):
    cases = Cases.probes(random_number_model(0, link))

    def differences(changed):
        found = {at: (changed(value), *rest) for at, (value, *rest) in enumerate(cases.expected)}
        return cases.compare("code", found).differences

    assert differences(lambda value: math.nextafter(value, 0)) == (0 if link in LINKS[3:] else len(cases.rows))
    assert differences(lambda value: value * (1 + 1e-11)) == len(cases.rows)
