"""Decision tables whose outcome is a number: those that people write, and rulec's own workbooks."""

import openpyxl
import pytest

import rulec
from rulec.core.model import Link
from tests.support.numeric_models import LINKS, random_number_model


@pytest.mark.parametrize(
    ("text", "answers"),
    [("km,fare\n> 10,12.5\n-,4\n", [12.5, 4.0]), ("km;fare\n> 10;12,5\n-;4\n", [12.5, 4.0]),
     ("km,fare\n> 10,12\n-,4\n", [12, 4]), ('km,fare\n> 10,"""1.10"""\n-,1.1\n', ["1.10", "1.1"]),
     ("km;fare\n> 10;1.200\n-;900\n", ["1.200", "900"])],
)  # fmt: skip
def test_a_fraction_makes_the_outcome_a_number(text, answers, tmp_path):
    (tmp_path / "fares.csv").write_text(text)
    found = rulec.parse(rulec.from_model(tmp_path / "fares.csv").to_dsl()).predict([{"km": 11}, {"km": 1}]).tolist()
    assert (found, list(map(type, found))) == (answers, list(map(type, answers)))


@pytest.mark.parametrize("link", LINKS)
def test_a_workbook_comes_back_as_it_was_written(link, tmp_path):
    rules = rulec.RuleSet(random_number_model(0, link))
    rules.to_excel(tmp_path / "m.xlsx")
    assert rulec.from_model(tmp_path / "m.xlsx") == rulec.parse(rules.to_dsl())


@pytest.mark.parametrize(
    ("text", "link"),
    [("IF km > 10 THEN fare = 12.5\nOTHERWISE fare = 4", Link.NONE),
     ("TARGET fare NUMBER\nSCORECARD PRODUCT\nBASE 1\nLIST km\nIF km > 10 THEN MULTIPLY BY 12.5\n"
      "OTHERWISE MULTIPLY BY 4", Link.PRODUCT)],
)  # fmt: skip
def test_an_edited_amount_is_read(text, link, tmp_path):
    rulec.parse(text).to_excel(tmp_path / "m.xlsx")
    book = openpyxl.load_workbook(tmp_path / "m.xlsx")
    (cell,) = (each for row in book.worksheets[0] for each in row if each.value == 12.5)
    cell.value = 13.25
    book.save(tmp_path / "m.xlsx")
    edited = rulec.from_model(tmp_path / "m.xlsx")
    assert edited._model.link is link and edited.predict([{"km": 11}, {"km": 1}]).tolist() == [13.25, 4]
