"""The figures of `evaluate/changes.py`, for the rows of a stored table."""

from rulec.core.model import Model
from rulec.engines.statistics import EngineStatistics
from rulec.engines.survey import numbers
from rulec.evaluate.changes import Moved, moved_by
from rulec.evaluate.evaluator import deciders_of, numbers_of
from rulec.evaluate.statistics import MemoryStatistics, SufficientStatistics


def moved_in(rows: SufficientStatistics, old: Model, new: Model, exposure: Model, by: Model) -> dict[int, Moved]:
    """By the rule of `by` that decides."""
    if isinstance(rows, MemoryStatistics):
        table = rows.data.table
        return moved_by(deciders_of(by, table), *(numbers_of(each, table).values for each in (old, new, exposure)))
    assert isinstance(rows, EngineStatistics)
    kept = list(rows.values.values())
    for model, name in ((exposure, "exposed"), (old, "was")):
        rows = rows.answered(model)
        rows.rows_sql = f"(SELECT {', '.join([*kept, f'answer AS {name}'])} FROM {rows.rows_sql}) AS r"
        kept.append(name)
    key, source = rows.answered(new).deciding_sql(by)
    counts = ["1", *(f"CASE WHEN answer {sign} was THEN 1 ELSE 0 END" for sign in "><")]
    sums = rows.sums([*counts, "was", "answer", "exposed", "exposed * was", "exposed * answer"])
    found = rows.table.scan(
        f"SELECT k, {sums}, min(answer - was) AS a, max(answer - was) AS b "
        f"FROM (SELECT {key} AS k, exposed, was, answer FROM {source}) AS keyed GROUP BY k",
        "Comparing the numbers",
    )
    moved, columns = {}, (numbers(each).tolist() for each in found.columns)
    for at, count, risen, fallen, was, now, exposed, old_total, new_total, least, most in zip(*columns, strict=True):
        means = (old_total / exposed, new_total / exposed) if exposed else (was / count, now / count)
        moved[int(at)] = Moved(int(count), int(risen), int(fallen), *means, least, most)
    return moved
