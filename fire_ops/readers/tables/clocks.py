"""Times of day as people and programs write them, alone or after a date."""

import re
from datetime import timedelta
from typing import NamedTuple

from fire_ops.readers.numerals import ascii_forms

_RESPELLINGS = [
    (re.compile(pattern), plainer)
    for pattern, plainer in [
        # Weekdays, the names of zones after an offset, and words such as "about".
        (r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? |,? \(?(mon|tue|wed|thu|fri|sat|sun)[a-z]*\)?$", ""),
        (r"\(? ?(星期|周|礼拜)[一二三四五六日天] ?\)?|\(?北京时间\)?|约|许|左右|\bat\b|^'", " "),
        (r"([+-]\d\d:?\d\d) ?(\(.*\)|\[.*\]|[a-z]{3,4})$", r"\1"),
        (r"(\d\d:\d\d:\d\d(?: [a-z]{3,4})?(?: ?[+-]\d{4})?) (\d{4})$", r"\2 \1"),  # Unix puts the year last
        (r"(\d\d[a-z]{3}\d{4}):", r"\1 "),  # SAS
        (r"(?<=\d) (\d\d)\.(\d\d)\.(\d\d)(?:\.\d+)?( [ap]m|$)", r" \1:\2:\3\4"),  # Oracle
        (r"^((?:19|20)\d{6})[t ]?(\d\d)(\d\d)(\d\d)?(?!\d)", r"\1 \2:\3"),
        (r"^((?:199|20\d)\d{5})[t ]?(\d\d)$", r"\1 \2:00"),
        (r"(?<=\d)[时点]半", ":30"),
        (r"(?<=\d) ?[时点] ?(?=\d)", ":"),
        (r"(?<=\d) ?[时点][整钟]?", ":00"),
        (r"(?<![\d:.h])(\d\d?) ?(?=[ap]\.?m\b)", r"\1:00"),
        (r"(?<=\d)t(\d\d)(z?)$", r" \1:00\2"),
        (r"\s+", " "),
    ]
]
# Most cells look like this, and would spend most of their time on the respellings.
_PLAIN = re.compile(r"(\d+[-/.]\d+[-/.]\d+[ t]?)?(\d+:[\d:.]+( [ap]m|z|[+-][\d:]+)?)?")
_CLOCK = re.compile(
    r"(?:(?P<part>凌晨|清晨|早晨|早上|上午|中午|下午|傍晚|晚上) ?)?"
    r"(?<![\d:])(?P<hour>\d\d?)[:h](?P<minute>\d\d?)(?:[:分](?P<second>\d\d?)(?:[.,]\d+)?)?[分秒]?"
    r" ?(?:(?P<half>[ap])\.? ?m\.?)?"
    r" ?(?:(?P<zone>(?:z|utc|gmt)? ?(?:(?P<sign>[+-])(?P<hours>[01]?\d)(?::?(?P<minutes>[0-5]\d))?)?)"
    r"|[a-z]{1,2}[sd]t|[cew]et)$"  # a zone such as PDT or CST is taken to be the region's own
)
_UTC = r"utc|gmt|zulu|(?:协调)?世界时"
_STATED_ZONE = re.compile(rf"(?:{_UTC}|(?<=[(\[_ ])z(?=[)\],]|$))(?![a-z])( ?[+-] ?\d[\d:.]*)?")
_OFFSET = re.compile(
    rf"\(?(?:(?:etc/)?(?:{_UTC})$|{_UTC}|z)?(?:([+-]?)((?:1[0-4]|0?\d)(?:\.\d+)?)(?::?([0-5]\d))?)?(?:\).*)?"
)
ZONE_HEADER = re.compile(
    r"timezone|tz|(utc|gmt|tz)offset|时区|zonahoraria|husohorario|fusohorario|fuseauhoraire|zeitzone"
)
_AFTERNOON = {"p", "下午", "傍晚", "晚上"}


class Clock(NamedTuple):
    """A time of day, with its UTC offset if it states one."""

    since_midnight: timedelta
    utc_offset: timedelta | None = None


def parse_clock(text: str) -> Clock | None:
    """A time of day such as `16:15`, `4:15 pm`, `16:15Z`, `1615` or, without its zeros, `24` for 00:24."""
    if digits := re.fullmatch(r"(\d{1,4})(?:[.,]0+)?(z?)", ascii_forms(text).lower()):
        text = f"{int(digits[1]) // 100}:{int(digits[1]) % 100:02}{digits[2]}"
    try:
        return split_clock(text)[1]
    except ValueError:
        return None


def split_clock(text: str) -> tuple[str, Clock | None]:
    """What stands before a cell's time of day, and that time. An impossible time raises ValueError."""
    text = ascii_forms(text).lower()
    if not _PLAIN.fullmatch(text):
        for pattern, plainer in _RESPELLINGS:
            text = pattern.sub(plainer, text).strip()
    if match := _CLOCK.search(text):
        return re.sub(r"(?<=\d)t$", "", text[: match.start()].rstrip(" ,")), _clock(match)
    return text, None


def stated_offset(header: str) -> timedelta | None:
    """The offset in a header such as `time (UTC)`, `Time (Z)` or `time (GMT+8)`."""
    match = _STATED_ZONE.search(ascii_forms(header).lower())
    return parse_offset(match[1] or "0") if match else None


def parse_offset(text: str) -> timedelta | None:
    """A zone such as `UTC`, `Z`, `GMT+8`, `-07:00` or `5.5`. None for a name, which is the region's own zone."""
    match = _OFFSET.fullmatch(ascii_forms(text).lower().replace(" ", ""))
    if not match or not match[0]:
        return None
    offset = timedelta(hours=float(match[2] or 0), minutes=int(match[3] or 0))
    return -offset if match[1] == "-" else offset


def _clock(match: re.Match[str]) -> Clock:
    hour, minute, second = (int(part or 0) for part in match.group("hour", "minute", "second"))
    if (hour, minute, second) > (24, 0, 0) or minute > 59 or second > 59:
        raise ValueError(match[0])
    if hour == 24:  # the end of the day that is written
        hour, minute, second = 23, 59, 59
    elif half := match["half"] or match["part"]:
        hour = hour % 12 + 12 * (hour > 12 or half in _AFTERNOON or (half == "中午" and hour != 11))
    offset = None
    if match["zone"]:
        offset = timedelta(hours=int(match["hours"] or 0), minutes=int(match["minutes"] or 0))
        offset = -offset if match["sign"] == "-" else offset
    return Clock(timedelta(seconds=3600 * hour + 60 * minute + second), offset)
