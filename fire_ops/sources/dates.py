"""Dates and times of day as people and spreadsheets write them."""

import logging
import re
from collections.abc import Iterable
from datetime import date, timedelta
from pathlib import Path
from typing import NamedTuple

from fire_ops.errors import FireOpsError
from fire_ops.sources.numerals import ascii_forms
from fire_ops.sources.roles import plain
from fire_ops.table_format import option

log = logging.getLogger(__name__)

YEARS = range(1800, 2101)
SERIAL_EPOCH = date(1899, 12, 30)
SERIAL_DAYS = range(20_000, 73_000)  # 1954 to 2099, which keeps years and small counts from passing as days

# How month names start in English, Spanish, Portuguese, French, Italian and German.
_MONTHS = (
    "jan ene gen", "feb fev", "mar", "apr abr avr", "may mai mag", "jun juin giu",
    "jul juil lug", "aug ago aou", "sep set", "oct out okt ott", "nov", "dec dic dez",
)  # fmt: skip
_CLOCK = re.compile(
    r"(?<![\d:])(?P<hour>\d{1,2})[:h时](?P<minute>\d\d)(?:[:分](?P<second>\d\d)(?:[.,]\d+)?)?[分秒]?"
    r" ?(?P<half>[ap])?(?(half)\.? ?m\.?)"
    r" ?(?P<zone>(?:z|utc|gmt)? ?(?:(?P<sign>[+-])(?P<hours>[01]?\d)(?::?(?P<minutes>[0-5]\d))?)?)$"
)
_YEAR_FIRST = re.compile(r"(\d{4}) ?[-/. 年] ?(\d{1,2}) ?[-/. 月] ?(\d{1,2})[日.]?")
_COMPACT = re.compile(r"(\d{4})(\d\d)(\d\d)(?:\.0+)?")
_YEAR_LAST = re.compile(r"(\d{1,2})[-/. ] ?(\d{1,2})[-/. ] ?(\d{4}|\d\d)")
_PLACES = {"day-first": (3, 2, 1), "month-first": (3, 1, 2), "year-first": (1, 2, 3)}
_WEEKDAY = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*,? ")


class Clock(NamedTuple):
    since_midnight: timedelta
    utc_offset: timedelta | None = None


class Moment(NamedTuple):
    day: date
    clock: Clock | None


def parse_moment(text: str, date_order: str) -> Moment | None:
    """The day in a cell with its time, if it has one. None when it holds no valid date."""
    day_text, clock_match = _split(text)
    if serial := re.fullmatch(r"(\d{5})(?:[.,](\d+))?", day_text):
        clock = Clock(timedelta(days=float(f"0.{serial[2]}"))) if serial[2] else None
        return (
            Moment(SERIAL_EPOCH + timedelta(int(serial[1])), clock) if int(serial[1]) in SERIAL_DAYS else None
        )
    try:
        day = date(*_year_month_day(day_text, date_order))
        return Moment(day, _clock(clock_match) if clock_match else None) if day.year in YEARS else None
    except ValueError:
        return None


def parse_clock(text: str) -> Clock | None:
    """A time of day such as `16:15`, `4:15 pm`, `16:15Z`, `1615` or, without its zeros, `24` for 00:24."""
    if digits := re.fullmatch(r"(\d{1,4})(?:[.,]0+)?(z?)", ascii_forms(text).lower()):
        text = f"{int(digits[1]) // 100}:{int(digits[1]) % 100:02}{digits[2]}"
    match = _split(text)[1]
    try:
        return _clock(match) if match else None
    except ValueError:
        return None


def local_day(
    moment: Moment, clock: Clock | None, assumed_offset: timedelta | None, utc_offset_hours: float
) -> date:
    """The day in the region. A time from a column of its own replaces the one beside the date."""
    clocks = [known for known in (clock, moment.clock) if known]
    offsets = [offset for offset in (*(c.utc_offset for c in clocks), assumed_offset) if offset is not None]
    if not clocks or not offsets:
        return moment.day
    return moment.day + timedelta(
        (clocks[0].since_midnight - offsets[0] + timedelta(hours=utc_offset_hours)).days
    )


def find_date_order(texts: Iterable[str], path: Path) -> str:
    """The order that a column's dates prove, as 25/03/2020 does. Doubt or contradiction is refused."""
    examples: dict[str, str] = {}
    for text in texts:
        if _YEAR_LAST.fullmatch(_split(text)[0]):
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


def stated_offset(header: str) -> timedelta | None:
    """Zero for a header such as `time (UTC)`."""
    return timedelta(0) if re.search(r"(utc|gmt)(?![a-z]| ?[+-] ?\d)", header.lower()) else None


def _split(text: str) -> tuple[str, re.Match[str] | None]:
    text = _WEEKDAY.sub("", ascii_forms(text).lower())
    text = re.sub(r"^(\d{8})[t ]?(\d\d)(\d\d)(?:\d\d)?(?!\d)", r"\1 \2:\3", text)
    clock = _CLOCK.search(text)
    return re.sub(r"(?<=\d)t$", "", text[: clock.start()].rstrip(" ,")) if clock else text, clock


def _clock(match: re.Match[str]) -> Clock:
    hour, minute, second = (int(match[part] or 0) for part in ("hour", "minute", "second"))
    if hour > 23 or minute > 59 or second > 59:
        raise ValueError(match[0])
    if match["half"]:
        hour = hour % 12 + 12 * (match["half"] == "p")
    offset = timedelta(hours=int(match["hours"] or 0), minutes=int(match["minutes"] or 0))
    return Clock(
        timedelta(hours=hour, minutes=minute, seconds=second),
        (-offset if match["sign"] == "-" else offset) if match["zone"] else None,
    )


def _year_month_day(text: str, date_order: str) -> tuple[int, int, int]:
    if match := _YEAR_FIRST.fullmatch(text) or _COMPACT.fullmatch(text):
        return int(match[1]), int(match[2]), int(match[3])
    if match := _YEAR_LAST.fullmatch(text):
        year, month, day = match.group(*_PLACES[date_order])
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
