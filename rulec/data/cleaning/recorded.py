"""The reference meaning of an input's recorded cleaning, one text at a time. Every back end must agree with it."""

from collections.abc import Callable
from contextlib import suppress
from datetime import date, datetime

from rulec.core.cleaning import FIRST_SHORT_YEAR, MONTHS, Cleaning, date_pattern
from rulec.core.schema import Kind, Value, day_number

_BOOLEANS = {"true": True, "1": True, "false": False, "0": False}


def text_reader(kind: Kind, cleaning: Cleaning) -> Callable[[str], Value | None]:
    """The function gives None for a missing value, and raises ValueError for a text that it cannot read."""
    is_trimmed = cleaning.trims or kind not in (Kind.TEXT, Kind.ANY)
    meanings: dict[str, Value | None] = {**dict(cleaning.spellings), **dict.fromkeys(cleaning.missing)}
    meanings |= {"": None} if is_trimmed else {}
    replacements = cleaning.replacements

    def read(text: str) -> Value | None:
        text = text.strip(" ") if is_trimmed else text
        if text in meanings:
            return meanings[text]
        if kind is Kind.NUMBER:
            for old, new in replacements:
                text = text.replace(old, new)
            return number if (number := float(text)) == number else None
        if kind is Kind.DATE:
            days = (day for form in cleaning.date_formats if (day := written_date(text, form)))
            return day_number(next(days, None) or datetime.fromisoformat(text))
        if kind is Kind.BOOLEAN and text.lower() not in _BOOLEANS:
            raise ValueError(text)
        return _BOOLEANS[text.lower()] if kind is Kind.BOOLEAN else text

    return read


def written_date(text: str, form: str) -> date | None:
    """None unless the text has this format and names a day that exists."""
    pattern = date_pattern(form)
    if found := pattern and pattern.fullmatch(text):
        year, month = int(found["year"]), found["month"].lower()
        if len(found["year"]) == 2:
            year = FIRST_SHORT_YEAR + (year - FIRST_SHORT_YEAR) % 100
        with suppress(ValueError):
            return date(year, int(month) if month.isdigit() else MONTHS.index(month) + 1, int(found["day"]))
    return None
