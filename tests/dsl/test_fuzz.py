"""Whatever is done to a valid file, the outcome is a result or a RulecError."""

import random
import re

import pytest

import rulec
from rulec.core import limits
from tests.conftest import DATA, LOAN_POLICY, PENGUINS
from tests.support.number_policies import CLAIMS, FARE, PRICE

PIECES = [
    *"\"`\\()[],:=<>#.-\n\x00\ud800é", "1e999", "9" * 5000, "-0", "2024-02-30", "0000-01-01", "9999-12-31", "\\u12",
    "\\ud800", "\\U00110000", " NOT ", " OR MISSING", " AND ", " IN ()", "true", " RULE r1 ", "FORMAT 2", " BECAUSE ",
    " BETWEEN ", " STALE", "OTHERWISE", "PROVENANCE", " INPUT x DATE ", "(" * 2000,
]  # fmt: skip


def mutated(text, rng):
    tokens = re.findall(r"\w+|\s+|.", text)
    for _ in range(rng.randint(1, 3)):
        at = rng.randrange(len(tokens))
        tokens[at : at + rng.choice([0, 1, 1, 4])] = rng.choice([[], [rng.choice(PIECES)], [rng.choice(tokens)]])
    return "".join(tokens)


@pytest.mark.parametrize(
    "text",
    [LOAN_POLICY, (DATA / "format-1.rules").read_text(), FARE, PRICE, CLAIMS],
    ids=["by hand", "learned", "numbers", "sum", "product"],
)
def test_every_failure_of_the_parser_has_a_position(text):
    rng, messages = random.Random(0), []
    for _ in range(1500):
        try:
            rules = rulec.parse(mutated(text, rng))
        except rulec.RulecError as error:
            messages.append(str(error))
        else:
            assert rulec.parse(rules.to_dsl()) == rules
    assert len(messages) > 500
    assert [message for message in messages if not re.match(r"<text>:\d+:\d+: ", message)] == []


def test_every_failure_of_the_table_reader_names_the_file_or_a_column(tmp_path):
    rng, path = random.Random(0), tmp_path / "t.csv"
    text = "".join(PENGUINS.read_text().splitlines(keepends=True)[::12])
    refused = 0
    for _ in range(100):
        path.write_bytes(mutated(text, rng).encode(errors="surrogatepass"))
        try:
            assert rulec.learn(path, "species").predict(path).size >= 20
        except rulec.RulecError as error:
            assert re.search(r"t\.csv|'\w+'", str(error))
            refused += 1
    assert 10 < refused < 90


def test_a_huge_rules_file_is_refused(tmp_path):
    with (tmp_path / "huge.rules").open("wb") as stream:
        stream.truncate(limits.RULES_FILE.most * 2)
    with pytest.raises(rulec.RulecError, match="past the limit"):
        rulec.load(tmp_path / "huge.rules")
