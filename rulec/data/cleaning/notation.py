"""Numbers and dates as people write them.

Each has two conventions: a decimal point or comma, and day or month first. A reading is the value under each, and NaN
under one that the text does not fit.
"""

import re
import unicodedata
from contextlib import suppress
from datetime import date
from math import nan

from rulec.core.date_formats import FIRST_SHORT_YEAR, date_fields, full_year
from rulec.core.schema import day_number
from rulec.data.sources.datafile import DECIMAL_MARKS

Reading = tuple[float, float]
UNREADABLE: Reading = (nan, nan)

# What stands for "no value" among numbers, dates or booleans. Among categories, these are categories.
_MISSING_MARK = re.compile(
    r"|\?+|[-–—.]|--|n/?a|n\.a\.?|<na>|nan|nat|null|none|\\n|#(n/a|div/0!|value!|ref!|name\?|num!|null!)", re.IGNORECASE
)
_CURRENCY = (
    r"(?:US|[RACS]|HK|NZ)?\$|[€£¥₹₩₽₺₪฿₫₴₦元円]|USD|EUR|GBP|CHF|JPY|CNY|RMB|INR|CAD|AUD|SEK|NOK|DKK|PLN|kr\.?|zł|Kč"
)
UNIT = re.compile(f"{_CURRENCY}|%")
_AMOUNT = re.compile(
    rf"(?P<before>[-+(]? ?(?:{_CURRENCY})? ?[-+(]?) ?(?P<digits>[.,]?[0-9](?:[0-9.,' ]*[0-9.])?)"
    rf"(?P<exponent>[eE][-+]?[0-9]+)? ?(?P<after>[-)]? ?(?:{_CURRENCY}|%)? ?[-)]?)"
)
_SIGNS = {"": "", "+": "", "-": "-", "()": "-"}
_TYPOGRAPHY = str.maketrans({"−": "-", "–": "-", "’": "'"})
_LONGEST = 400


def _digits_pattern(mark: str, group: str) -> re.Pattern[str]:
    thousands = rf"[1-9]\d{{0,2}}([{group} '])\d{{3}}(?:\1\d{{3}})*"
    lakhs = r"|[1-9]\d?(?:,\d\d)+,\d{3}" if group == "," else ""
    return re.compile(rf"(?:\d*|{thousands}{lakhs})(?:[{mark}]\d*)?")


_DIGITS = {".": _digits_pattern(".", ","), ",": _digits_pattern(",", ".")}

_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {name[:length]: month for month, name in enumerate(_MONTHS.split(), 1) for length in (3, 4, 9)}
_WEEKDAY = r"(?:(?P<weekday>(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*)\.?,? )?"
_CLOCK = r"\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)? ?(?:[ap]m)? ?(?:z|utc|gmt|[+-]\d\d(?::?\d\d)?)?"
_TIME = rf"(?:(?:,(?= ))?(?P<time>[t ]{_CLOCK}))?"
_DAY, _YEAR = r"(?P<day>\d\d?(?:st|nd|rd|th)?)", r"(?P<year>\d{4}|\d\d)"
_DATES = [
    re.compile(_WEEKDAY + pattern + _TIME)
    for pattern in (
        r"(?P<year>\d{4})(?P<mark>[-/.])(?P<month>\d\d?|[a-z]{3,9})(?P=mark)(?P<day>\d\d?)",
        r"(?P<year>\d{4}) ?[年년] ?(?P<month>\d\d?) ?[月월] ?(?P<day>\d\d?) ?[日일]",
        rf"{_DAY}\.?[- /]?(?P<month>[a-z]{{3,9}})\.?,?[- /]?{_YEAR}",
        rf"(?P<month>[a-z]{{3,9}})\.?[- ]{_DAY},?[- ]{_YEAR}",
        # With a short year, 1.2.10 is more likely a version and 12-34-56 a code.
        r"(?P<day>\d\d?)(?P<either>[-/.]) ?(?P<month>\d\d?)(?P=either) ?(?P<year>\d{4})",
        r"(?=\d\d?/|\d\d\.\d\d\.)(?P<day>\d\d?)(?P<either>[/.])(?P<month>\d\d?)(?P=either)(?P<year>\d\d)",
        r"(?P<year>(?:19|20)\d\d)(?P<month>\d\d)(?P<day>\d\d)",
    )
]


def is_missing_mark(text: str) -> bool:
    return _MISSING_MARK.fullmatch(text.strip()) is not None


def ordinary(text: str) -> str:
    """Full-width digits, odd spaces and typographic signs as their plain kin. A superscript is no digit."""
    if text.isascii() or any(char.isdigit() and not char.isdecimal() for char in text):
        return text.strip()
    return unicodedata.normalize("NFKC", text).translate(_TYPOGRAPHY).strip()


def read_number(text: str) -> Reading:
    """Currency and percent signs are dropped, so 12% is 12."""
    amount = _AMOUNT.fullmatch(ordinary(text)) if len(text) < _LONGEST else None
    sign = _SIGNS.get(re.sub(r"[^-+()]", "", amount["before"] + amount["after"])) if amount else None
    if amount is None or sign is None:
        return UNREADABLE
    point, comma = (
        float(sign + re.sub(rf"[^\d{mark}]", "", amount["digits"]).replace(",", ".") + (amount["exponent"] or ""))
        if _DIGITS[mark].fullmatch(amount["digits"])
        else nan
        for mark in DECIMAL_MARKS
    )
    # Those who put these signs first write a decimal point.
    by_sign = point == point and point != comma and re.fullmatch(r"\W*(US)?[$£¥₹]\W*", amount["before"])
    return (point, nan) if by_sign else (point, comma)


def _date_in(text: str) -> re.Match[str] | None:
    spelled = ordinary(text).lower() if len(text) < _LONGEST else ""
    return next(filter(None, (pattern.fullmatch(spelled) for pattern in _DATES)), None)


def short_year(text: str) -> int | None:
    """The year of a date, if it is written with two digits."""
    found = _date_in(text)
    return int(found["year"]) if found and len(found["year"]) == 2 else None


def formats_of(text: str) -> list[str]:
    """The formats of WRITTEN that a date may be in, going by its shape."""
    if (found := _date_in(text)) is None:
        return []
    day, month = "DD" if found["day"].isdigit() else "DDTH", "MM"
    if len(found["day"]) == 1 and found.end("day") == found.start("month"):
        day = "D"
    months = [month] if found["month"].isdigit() else ["MON", "MONTH"]
    orders = [(day, each) for each in months] + ([(month, day)] if "either" in found.groupdict() else [])
    forms = []
    for first, second in orders:
        names = {"weekday": "DAY", "day": first, "month": second, "year": "Y" * len(found["year"]), "time": ""}
        form = found.string
        for part in sorted(filter(found.group, names), key=found.start, reverse=True):
            form = form[: found.start(part)] + names[part] + form[found.end(part) :]
        forms.append(form)
    return list(filter(date_fields, forms))


def read_date(text: str, first_year: int = FIRST_SHORT_YEAR) -> Reading:
    """As day numbers. A time of day is dropped."""
    if (found := _date_in(text)) is None:
        return UNREADABLE
    year, day = int(found["year"]), int(found["day"].rstrip("stndrh"))
    if len(found["year"]) == 2:
        year = full_year(year, first_year)
    month = int(found["month"]) if found["month"].isdigit() else _MONTH_NUMBERS.get(found["month"], 0)
    as_named = _day(year, month, day)
    return as_named, _day(year, day, month) if "either" in found.groupdict() else as_named


def _day(year: int, month: int, day: int) -> float:
    with suppress(ValueError):
        return day_number(date(year, month, day))
    return nan


def is_readable(reading: Reading) -> bool:
    return reading[0] == reading[0] or reading[1] == reading[1]


def is_number(text: str) -> bool:
    return is_readable(read_number(text))


def is_value(text: str) -> bool:
    return is_number(text) or is_readable(read_date(text))
