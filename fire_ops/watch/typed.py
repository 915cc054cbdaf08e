"""A position and a time, as someone types them with a caller on the phone."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, datetime, time, timedelta, timezone
from math import isfinite
from pathlib import Path
from urllib.parse import unquote

import numpy as np
from pyproj import Transformer

from fire_ops.errors import FireOpsError
from fire_ops.features.grid import Grid
from fire_ops.readers.coordinates import WGS84, parse_crs, parse_degrees
from fire_ops.readers.datums import shifted_datum, unshift
from fire_ops.readers.numerals import ascii_forms, parse_number
from fire_ops.readers.tables.clocks import Clock, parse_clock, split_clock
from fire_ops.readers.tables.dates import parse_moment
from fire_ops.schema.days import DAY
from fire_ops.spread.reach import RANGE_M

MOST_CHARACTERS = 500
SUMMER_TIME = timedelta(minutes=70)
"""A wall clock may be an hour ahead of the region's fixed offset, and a little fast."""
IN_LINK = [
    re.compile(pattern)
    for pattern in (
        r"!3d(-?[\d.]+)!4d(-?[\d.]+)",  # the pin, where `@` is only the middle of the map
        r"mlat=(-?[\d.]+)&mlon=(-?[\d.]+)",
        r"(?:geo:|[?&](?:q|query|ll|coordinate)=|/place/|/search/)(-?[\d.]+),[ +]*(-?[\d.]+)",
        r"/(?:place|search)/([^/@]*°[^/@]*)",
        r"@(-?[\d.]+),(-?[\d.]+)",
    )
]
LONGITUDE_LABEL = r"(?:\b(?:longitude?|long|lon|lng|x)(?![a-z])|经度)"
LABEL = re.compile(rf"(?:{LONGITUDE_LABEL}|\b(?:latitude?|lat|y)(?![a-z])|纬度)\.? ?[:=]?|[()\[\]]")
AGO = re.compile(
    r"(?:(?P<hours>\d{1,4}(?:\.\d+)?) ?(?:h|hrs?|hours?|小时) ?)?"
    r"(?:(?P<minutes>\d{1,4}) ?(?:m|mins?|minutes?|分钟|(?(hours)|(?!))) ?)?(?:ago|前)"
)
IN_FIGURES = {
    r"half an hour|半小时": "30 min",
    r"\ban hour": "1 h",
    r"\ba minute": "1 min",
    r"\b(noon|midday)\b": "12:00",
}
HALF_DAY = timedelta(hours=12)
DAYS_BACK = {"today": 0, "今天": 0, "yesterday": 1, "昨天": 1}

Position = tuple[float, float]
"""A longitude and a latitude."""


def parse_position(text: str, grid: Grid, crs: str | None = None) -> Position:
    """Read two coordinates, or a map's link to them. The region tells their order, and a sign that was left out."""
    plain = ascii_forms(re.sub("[º˚]", "°", unquote(text[: MOST_CHARACTERS + 1]))).lower().strip()
    if link := next(filter(None, (pattern.search(plain) for pattern in IN_LINK)), None):
        plain = " ".join(link.groups()).replace("+", " ")
    if not crs and len(parts := re.split(r"(?<=\d) +- +(?=\d)", plain)) == 2:
        return _with_loose_dash(parts[0], parts[1], grid)
    pairs = _halves(LABEL.sub(" ", plain).strip()) if len(text) <= MOST_CHARACTERS else []
    if re.match(rf"\W*{LONGITUDE_LABEL}", plain):
        pairs = [(second, first) for first, second in pairs]
    as_typed = None
    for readings in _readings(pairs, crs):
        as_typed = as_typed or next(iter(readings), None)
        near = {each for each in readings if _is_near(each, grid)}
        if len(near) == 1:
            return near.pop()
        if near:
            raise FireOpsError(f"{text!r} can be read in several ways: write it in decimal degrees.")
    middle = grid.size // 2
    example = "{1:.4f}, {0:.4f}".format(*(axis[middle] for axis in grid.centres_lon_lat))
    if as_typed:
        raise FireOpsError(
            f"Latitude {as_typed[1]:.4f}, longitude {as_typed[0]:.4f} is over {RANGE_M // 1000} km outside the "
            f"region, whose positions are like {example}: check the digits."
        )
    raise FireOpsError(
        f"{text[:80]!r} is not a position: write latitude and longitude, such as {example}. For metres, as in "
        "UTM, also give the crs, such as EPSG:25830."
    )


def parse_time(text: str, now: datetime, day_means: time) -> datetime:
    """Read a time up to `now`, in whose zone it is unless it states another. `day_means` completes a date."""
    plain = ascii_forms(text[:MOST_CHARACTERS]).lower().strip()
    if plain in ("", "now", "现在"):
        return now
    for words, figures in IN_FIGURES.items():
        plain = re.sub(words, figures, plain)
    if (ago := AGO.fullmatch(plain)) and any(ago.groups()):
        return now - timedelta(hours=float(ago["hours"] or 0), minutes=float(ago["minutes"] or 0))
    readings = set(_instants(plain, now, day_means))
    past = {min(each, now) for each in readings if each <= now + SUMMER_TIME}
    if len(recent := {each for each in past if now - each < 2 * DAY}) == 1:
        return recent.pop()
    if len(past) == 1:
        return past.pop()
    problem = (
        "could be day-first or month-first" if past else "is in the future" if readings else "is not a time"
    )
    raise FireOpsError(
        f"{text[:80]!r} {problem}: write it like {now:%Y-%m-%d %H:%M}, which is now in {now:%Z}."
    )


def _with_loose_dash(first: str, second: str, grid: Grid) -> Position:
    """A dash with a space on each side may part the numbers, or be a minus sign."""
    found = set[Position]()
    for sign in ("", "-"):
        with suppress(FireOpsError):
            found.add(parse_position(f"{first} {sign}{second}", grid))
    if len(found) > 1:
        raise FireOpsError(f"The dash may be a minus sign: write {first}, {second} or {first}, -{second}.")
    return found.pop() if found else parse_position(f"{first} {second}", grid)


def _instants(text: str, now: datetime, day_means: time) -> Iterator[datetime]:
    def on(day: date, clock: Clock | None) -> datetime:
        if clock is None:
            instant = datetime.combine(day, day_means, now.tzinfo)
            return min(instant, now) if day == now.date() else instant
        zone = now.tzinfo if clock.utc_offset is None else timezone(clock.utc_offset)
        return (datetime.combine(day, time(), zone) + clock.since_midnight).astimezone(now.tzinfo)

    for word, back in DAYS_BACK.items():
        text = text.replace(word, f"{now.date() - back * DAY} ")
    text = re.sub(r"(^|\d |\d  )(\d\d?)\.(\d\d)$", r"\1\2:\3", text).removesuffix("h").strip()
    moments = [parse_moment(text, order) for order in ("day-first", "month-first")]
    yield from (on(*moment) for moment in moments if moment)
    with suppress(ValueError):
        is_alone = not split_clock(text)[0] or re.fullmatch(r"\d{3,4}z?", text)
        if is_alone and (clock := parse_clock(text)):  # the last time that the clock showed it
            instants = (on(now.date() + days * DAY, clock) for days in range(-2, 2))
            last = max(each for each in instants if each <= now + SUMMER_TIME)
            may_be_pm = re.fullmatch(r"[1-9]:\d\d", text) and last + HALF_DAY <= now + SUMMER_TIME
            if may_be_pm or (now - last > HALF_DAY and last.date() < now.date()):
                raise FireOpsError(
                    f"It is {now:%H:%M %Z}, so {text!r} would mean {last:%Y-%m-%d %H:%M}: if it does, write that."
                )
            yield last


def _halves(text: str) -> list[tuple[str, str]]:
    """Return the ways to cut a text into two coordinates. If any give both as many numbers, only those."""
    if re.fullmatch(r"-?\d+,\d+", text):  # one number with a decimal comma
        return []
    cuts = [cut.start() for cut in re.finditer(r"(?<![\d.+-])|(?![\d.])(?<![+-])", text)]
    pairs = list(dict.fromkeys((text[:cut].strip(" ,;/"), text[cut:].strip(" ,;/")) for cut in cuts))
    counts = [[len(re.findall(r"\d+", half)) for half in pair] for pair in pairs]
    even = [pair for pair, (first, second) in zip(pairs, counts, strict=True) if first == second]
    return even or pairs


def _readings(pairs: list[tuple[str, str]], crs: str | None) -> Iterator[list[Position]]:
    """Yield the readings from the likeliest on: latitude first, longitude first, and then with signs added."""
    system = parse_crs(crs or WGS84, Path("crs"))
    to_degrees = Transformer.from_crs(system, WGS84, always_xy=True).transform
    swapped = [(second, first) for first, second in pairs]
    for west, south in ((False, False), (True, False), (False, True), (True, True)):
        for ordered in (pairs, swapped):
            if system.is_geographic:
                found = [
                    (parse_degrees(x, "longitude", west, "longitud"), parse_degrees(y, "latitude", south))
                    for y, x in ordered
                ]
            else:
                found = [(parse_number(x, "point"), parse_number(y, "point")) for x, y in ordered]
            found = [to_degrees(x, y) for x, y in found if isfinite(x + y)]
            found = [(x, y) for x, y in found if abs(x) <= 180 and abs(y) <= 90]
            yield [_in_wgs84(each, crs) for each in found]


def _in_wgs84(position: Position, crs: str | None) -> Position:
    longitude, latitude = unshift(np.array([position]), shifted_datum(crs or ""))[0].round(6).tolist()
    return longitude, latitude


def _is_near(position: Position, grid: Grid) -> bool:
    (x_m,), (y_m,) = grid.project(*map(np.atleast_1d, position))
    return bool(
        np.hypot(grid.centres_m[0] - x_m, grid.centres_m[1] - y_m).min() <= RANGE_M + grid.cell_size_m
    )
