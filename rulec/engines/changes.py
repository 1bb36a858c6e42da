"""The figures of `evaluate/changes.py`, for the rows of a stored table."""

from rulec.core.model import Model
from rulec.engines.statistics import EngineStatistics, numbers
from rulec.evaluate.changes import Moved, moved_by
from rulec.evaluate.evaluator import deciders_of, numbers_of
from rulec.evaluate.statistics import MemoryStatistics, SufficientStatistics


def moved_in(rows: SufficientStatistics, old: Model, new: Model, by: Model) -> dict[int, Moved]:
    """By the rule of `by` that decides."""
    if isinstance(rows, MemoryStatistics):
        table = rows.data.table
        return moved_by(deciders_of(by, table), numbers_of(old, table).values, numbers_of(new, table).values)
    assert isinstance(rows, EngineStatistics)
    inputs, before = list(rows.values.values()), rows.answered(old)
    before.rows_sql = f"(SELECT {', '.join([*inputs, 'answer AS was'])} FROM {before.rows_sql}) AS r"
    key, source = before.answered(new).deciding_sql(by)
    sums = rows.sums(["1", *(f"CASE WHEN answer {sign} was THEN 1 ELSE 0 END" for sign in "><"), "was", "answer"])
    found = rows.table.scan(
        f"SELECT k, {sums}, min(answer - was) AS a, max(answer - was) AS b "
        f"FROM (SELECT {key} AS k, was, answer FROM {source}) AS keyed GROUP BY k",
        "Comparing the numbers",
    )
    return {
        int(key): Moved(int(count), int(risen), int(fallen), was / count, now / count, least, most)
        for key, count, risen, fallen, was, now, least, most in zip(
            *(numbers(each).tolist() for each in found.columns), strict=True
        )
    }
