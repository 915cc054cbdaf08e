"""The unit that a column's header states."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from fire_ops.readers.numerals import ascii_forms


class Unit(NamedTuple):
    """Its size in hectares, kilometres or hours, and the pattern by which a header states it."""

    size: float
    pattern: str


def _word(pattern: str) -> str:
    return f"(?<![a-zó])(?:{pattern})(?![a-z])"


AREAS = {
    "ha": Unit(1.0, _word("ha") + "|hect|公顷|hm2"),
    "acre": Unit(0.40468564, _word("ac") + "|acre|英亩"),
    "km2": Unit(100.0, "km2|sq.?km|平方公里|平方千米"),
    "m2": Unit(1e-4, "(?<![a-z])m2|sq.?m(?![a-z])|平方米"),
    "mu": Unit(1 / 15, _word("mu") + "|(?<!英)亩"),
}
LENGTHS = {
    "km": Unit(1.0, "km|kil[oó]m|公里|千米"),
    "m": Unit(1e-3, _word("m|meters?|metres?|metros?") + "|(?<!千)米"),
    "mi": Unit(1.609344, _word("mi") + "|mile|millas|英里"),
    "ft": Unit(3.048e-4, _word("ft") + "|feet|英尺"),
}
DURATIONS = {
    "h": Unit(1.0, _word("h|hrs?") + "|hour|hora|heure|stunde|小时"),
    "min": Unit(1 / 60, _word("m|mins?") + "|minut|分钟"),
    "s": Unit(1 / 3600, _word("s|secs?") + "|second|segundo|秒"),
    "days": Unit(24.0, _word("d|days?|d[ií]as") + "|天"),
}


def stated_units(header: str, units: Mapping[str, Unit]) -> set[str]:
    """The names of the units that a header mentions."""
    text = re.sub("(?<=[a-z])(?=[A-Z])", " ", ascii_forms(header)).lower().replace("²", "2")
    return {name for name, unit in units.items() if re.search(unit.pattern, text)}


def headers_with_units(stems: str, units: str) -> list[str]:
    """Such as `length_km` and `km`, with those of the first unit first. A single letter alone says nothing."""
    names = (f"{stem}_{unit}".strip("_") for unit in units.split() for stem in [*stems.split(), ""])
    return [name for name in names if len(name) > 1]
