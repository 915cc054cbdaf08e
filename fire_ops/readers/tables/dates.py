"""Dates as people, spreadsheets and databases write them."""

import logging
import re
from collections.abc import Collection
from datetime import UTC, date, datetime, time, timedelta
from pathlib import Path
from typing import NamedTuple

from fire_ops.errors import FireOpsError
from fire_ops.readers.numerals import ascii_forms, plain
from fire_ops.readers.tables.clocks import Clock, split_clock
from fire_ops.schema.table_format import option

log = logging.getLogger(__name__)

YEARS = range(1800, 2101)
SERIAL_EPOCH = datetime(1899, 12, 30, tzinfo=UTC)
SERIAL_DAYS = range(20_000, 73_000)  # 1954 to 2099, which keeps years and small counts from passing as days
FORECAST_REACH = timedelta(days=16)
UNIX_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
UNIX_EPOCH_JULIAN_DAY = 2_440_587.5
UNIX_TICKS_PER_SECOND = {10: 1, 11: 10**3, 12: 10**3, 13: 10**3, 16: 10**6, 19: 10**9}  # by number of digits
EMPTY_DATES = {
    date(1899, 12, 30),
    date(1899, 12, 31),
    date(1900, 1, 1),
}  # a zero in spreadsheets and databases

# How month names start in English, Spanish, Portuguese, French, Italian and German.
_MONTHS = (
    "jan ene gen", "feb fev", "mar", "apr abr avr", "may mai mag", "jun juin giu",
    "jul juil lug", "aug ago aou", "sep set", "oct out okt ott", "nov", "dec dic dez",
)  # fmt: skip
_YEAR_FIRST = re.compile(r"(\d{4}|\d\d(?= ?年)) ?[-/. 年] ?(\d{1,2}) ?[-/. 月] ?(\d{1,2}) ?[日号.]?")
_COMPACT = re.compile(r"(\d{4})(\d\d)(\d\d)(?:\.0+)?")
_YEAR_LAST = re.compile(r"(\d{1,2})[-/. ] ?(\d{1,2})(?:月 ?)?[-/. ] ?(\d{4}|\d\d)")
_YEAR_AND_DAY = re.compile(r"((?:19|20)\d\d)(\d{3})(?:\.0+)?")
_COUNT = re.compile(r"(?:/date\()?(-?[1-9]\d*)(?:[.,](\d+))?(?:\)/)?")
_PLACES = {"day-first": (3, 2, 1), "month-first": (3, 1, 2), "year-first": (1, 2, 3)}
_CHINESE_DIGITS = str.maketrans("〇○零一二三四五六七八九", "000123456789")


class Moment(NamedTuple):
    """A day, with its time if it states one."""

    day: date
    clock: Clock | None


def parse_moment(text: str, date_order: str) -> Moment | None:
    """The day in a cell with its time, if it has one. None when it holds no valid date."""
    try:
        day_text, clock = split_clock(text)
        if date_order == "day-of-year" and (match := _YEAR_AND_DAY.fullmatch(day_text)):
            moment = Moment(date(int(match[1]), 1, 1) + timedelta(int(match[2]) - 1), clock)
            if moment.day.year != int(match[1]):
                return None
        elif (count := _COUNT.fullmatch(day_text)) and not _COMPACT.fullmatch(day_text):
            moment = _counted(int(count[1]), float(f"0.{count[2] or 0}"))
        else:
            moment = Moment(date(*_year_month_day(day_text, date_order)), clock)
    except (ValueError, OverflowError):
        return None
    return moment if moment.day.year in YEARS and moment.day not in EMPTY_DATES else None


def find_date_order(texts: Collection[str], path: Path) -> str:
    """The order that a column's dates prove, as 25/03/2020 does. Doubt or contradiction is refused."""
    # Among other dates, 2020316 is a slip and not the year's 316th day.
    if all(map(_YEAR_AND_DAY.fullmatch, texts)):
        return "day-of-year"
    examples: dict[str, str] = {}
    for text in dict.fromkeys(match[0] for text in texts if (match := _YEAR_LAST.match(_undecorated(text)))):
        readings = {order: parse_moment(text, order) for order in ("day-first", "month-first")}
        valid = [order for order, moment in readings.items() if moment]
        if len(set(readings.values())) > 1:
            examples.setdefault(valid[0] if len(valid) == 1 else "either", text)
    proven = sorted(examples.keys() - {"either"})
    if examples and len(proven) != 1:
        doubt = (
            f"mix day-first ({examples['day-first']}) and month-first ({examples['month-first']})"
            if proven
            else f"such as {examples['either']} could be day-first or month-first"
        )
        raise FireOpsError(f"{path}: dates {doubt}: set {option('date_order', 'day-first')}, or month-first")
    if proven == ["day-first"] and parse_moment(example := examples["day-first"], "year-first"):
        fix = option("date_order", "year-first")
        log.warning(
            "%s: read dates such as %s with the year last; if it is first, set %s", path, example, fix
        )
    return proven[0] if proven else "day-first"


def _undecorated(text: str) -> str:
    return re.sub(r"^\D+", "", ascii_forms(text))


def _counted(whole: int, fraction: float) -> Moment:
    """A spreadsheet's serial day, a Julian day or Unix time, which their sizes tell apart."""
    zone = None
    if whole in SERIAL_DAYS:
        instant = SERIAL_EPOCH + timedelta(whole, round(fraction * 86_400))
    elif 2_400_000 <= whole < 2_500_000:
        instant = UNIX_EPOCH + timedelta(whole - UNIX_EPOCH_JULIAN_DAY, round(fraction * 86_400))
    elif 3e8 <= whole < 1e9 or len(str(abs(whole))) in UNIX_TICKS_PER_SECOND:
        seconds = whole // UNIX_TICKS_PER_SECOND.get(len(str(abs(whole))), 1)
        instant, zone = UNIX_EPOCH + timedelta(seconds=seconds), timedelta(0)
    else:
        raise ValueError(whole)
    if instant > datetime.now(UTC) + FORECAST_REACH:  # some other count, such as a modified Julian day
        raise ValueError(whole)
    clock = Clock(instant - datetime.combine(instant, time(), UTC), zone)
    return Moment(instant.date(), clock if fraction or zone is not None else None)


def _arabic_numerals(text: str) -> str:
    """`二〇二〇年三月十六日` as `2020年3月16日`."""
    digits = text.translate(_CHINESE_DIGITS)
    return re.sub(r"(\d?)十(\d?)", lambda tens: (tens[1] or "1") + (tens[2] or "0"), digits)


def _year_month_day(text: str, date_order: str) -> tuple[int, int, int]:
    text = text if text.isascii() else _arabic_numerals(text)
    if match := _YEAR_FIRST.fullmatch(text) or _COMPACT.fullmatch(text):
        return _year(match[1]), int(match[2]), int(match[3])
    if match := _YEAR_LAST.fullmatch(text):
        year, month, day = match.group(*_PLACES["day-first" if "月" in text else date_order])
        return _year(year), int(month), int(day)
    # What is left must have a month's name and two numbers. Unpacking raises ValueError otherwise.
    (name,) = re.findall(r"[^\W\d]{3,}", text.replace(" del ", " "))
    (number,) = [n for n, starts in enumerate(_MONTHS, 1) if plain(name).startswith(tuple(starts.split()))]
    first, last = re.findall(r"\d+", text)
    year, day = (first, last) if len(first) == 4 else (last, first)
    if len(year) > 4 or len(day) > 2:
        raise ValueError(text)
    return _year(year), number, int(day)


def _year(digits: str) -> int:
    """Two digits mean 1969 to 2068, as in POSIX."""
    year = int(digits)
    return year + (2000 if year < 69 else 1900) if len(digits) == 2 else year
