"""`verify --sql`: a proof where there can be one, and rows on an engine wherever one is at hand."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from importlib.util import find_spec

from rulec.backends.sql.dialects import Dialect
from rulec.backends.sql.runner import deployed_answers, probe_number, scoring
from rulec.backends.trial import Deployed, Trial
from rulec.core.errors import RulecError, SourceText, warn
from rulec.core.model import Model
from rulec.engines.base import Engine
from rulec.importers.sql.terms import Unreadable
from rulec.verify.cases import Cases, Run
from rulec.verify.deployed.premises import Premises, Sample
from rulec.verify.deployed.verdicts import Verdict

_NO_PARSER = "A proof needs sqlglot, which comes with the extra 'sql'. In rulec's folder, run: pip install '.[sql]'"


def is_whole_query(sql: str) -> bool:
    opening = re.sub(r"\A(?:\s+|--[^\n]*|/\*.*?\*/|\{#.*?#\})*+", "", sql, flags=re.DOTALL)
    return re.match(r"(WITH|SELECT|CREATE)\b", opening, re.IGNORECASE) is not None


class DeployedSql:
    """`verdicts` are those of the proof. `expression` is the SQL if it is bare, and `frame` is the text before and
    after a subquery of rows, if there is a way to run the SQL on one."""

    def __init__(self, rules: Model, own: Deployed, dialect: Dialect, rename: Mapping[str, str], returns: str) -> None:
        self.rules, self.name, self.dialect, self.rename = rules, own.name, dialect, rename
        self.verdicts = [Verdict(returns, "unchecked", _NO_PARSER)]
        self.assumptions: tuple[str, ...] = ()
        self._premises: Callable[[Sequence[Sample], Mapping[str, str]], Premises] | None = None
        self.expression = None if is_whole_query(own.text) else own.text
        self.frame: tuple[str, str] | None = None
        self.other_columns: list[str] = []
        if find_spec("sqlglot"):
            self._prove(SourceText(own.name, own.text), returns)
        if self.expression is not None:
            self.frame = scoring(rules, self.expression, dialect)

    def _prove(self, source: SourceText, returns: str) -> None:
        from rulec.importers.sql.dialects import SOURCE_DIALECTS
        from rulec.importers.sql.jinja import Template, without_jinja
        from rulec.importers.sql.parser import room_to_recurse
        from rulec.verify.deployed.frames import ROWS, columns_read, framed
        from rulec.verify.deployed.prover import Prover

        try:
            with room_to_recurse():
                source = without_jinja(Template(source, SOURCE_DIALECTS[self.dialect.name]))
                self.expression = None if is_whole_query(source.text) else source.text
                prover = Prover(self.rules, self.dialect, source, self.rename, returns)
                self.verdicts = list(map(prover.verdict, prover.returned))
        except Unreadable as obstacle:
            self.verdicts = [Verdict(returns, "unchecked", str(obstacle.placed(source)))]
            return
        statement = prover.statement
        self.assumptions = statement.assumed.sentences
        self._premises = partial(Premises, self.rules, statement.assumed, prover.divisors)
        if statement.is_query:
            columns = [each.column for each in prover.returned]
            query = framed(statement, columns, self.dialect, probe_number(self.rules).name)
            self.expression, self.frame = None, query.partition(ROWS)[::2] if query else None
            self.other_columns = columns_read(statement) if query else []
        elif statement.scope.outputs[0].name:  # `CASE … END AS band`, as it was cut from a query.
            self.expression = source.text[: statement.tokens[-1].end + 1]

    def check_assumptions(self, samples: Sequence[Sample], types: Mapping[str, str]) -> list[str]:
        """A proof stands only if none is in doubt. Returns those that are broken."""
        if not (self._premises and (doubts := self._premises(samples, types).doubts())):
            return []
        why = "\n".join(each.text for each in doubts if not each.is_broken) or None
        self.verdicts = [
            replace(each, status="conditional", why=why) if each.status == "proved" else each for each in self.verdicts
        ]
        return [f"An assumption of the proof is broken. {each.text}" for each in doubts if each.is_broken]

    @property
    def is_settled(self) -> bool:
        return all(each.status != "unchecked" for each in self.verdicts)

    def sampled(self, all_cases: Sequence[Cases], engine: Engine) -> list[Run]:
        """Probe rows break a proof's assumptions on purpose, so then only the user's are tried."""
        if self.is_settled and self.assumptions:
            all_cases = [each for each in all_cases if not (each.are_probes or each.as_text)]
        runs: list[Run] = []
        try:
            for cases in all_cases:
                runs += self._tried(cases, engine)
        except RulecError as error:
            # A query may need other tables, or columns of some type. An expression has no such excuse.
            if self.expression is not None and not any(each.status == "differs" for each in self.verdicts):
                raise
            warn(f"The SQL could not be tried on rows: {error}")
        return runs

    def _tried(self, cases: Cases, engine: Engine) -> Iterator[Run]:
        """A run for each thing that the SQL returns."""
        assert self.frame
        trial = Trial(self.rules, cases.rows, engine=engine, as_text=cases.as_text)
        name = f"{engine.dialect.name}, {self.name}"
        try:
            found = deployed_answers(trial, self.frame, self.rename, self.other_columns, len(self.verdicts))
        except RulecError as error:
            if not cases.as_text:
                raise
            runs = [cases.failed(name, error)] * len(self.verdicts)
        else:
            answers = [each.returns for each in self.verdicts]
            runs = [
                replace(cases, answers=(what,)).compare(name, {row: each[at : at + 1] for row, each in found.items()})
                for at, what in enumerate(answers)
            ]
        for at, run in enumerate(runs):
            yield self.record(at, run)

    def record(self, position: int, run: Run) -> Run:
        """A row that differs on an engine overrules a proof."""
        verdict = self.verdicts[position]
        if run.differences:
            self.verdicts[position] = replace(verdict, status="differs")
        elif verdict.status == "unchecked" and run.rows:
            self.verdicts[position] = replace(verdict, status="sampled")
        return replace(run, code=f"{run.code}, {verdict._subject}") if len(self.verdicts) > 1 else run
