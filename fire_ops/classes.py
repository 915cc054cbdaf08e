"""The classes that maps and tables show. Their codes are what the rasters hold, and 0 is Unknown."""

from typing import NamedTuple

UNKNOWN = 0


class Level(NamedTuple):
    name: str
    colour: str


# Both scales darken as risk rises, so they can be read without colour vision and in black and white.
DANGER = {
    1: Level("I Extremely high", "#67001f"),
    2: Level("II High", "#d7301f"),
    3: Level("III Moderate", "#fc9d59"),
    4: Level("IV Low", "#fee8a8"),
    5: Level("V Extremely low", "#e6f3f7"),
    UNKNOWN: Level("Unknown", "#8c8c8c"),
}
DANGER_BY_NUMERAL = {level.name.split()[0]: code for code, level in DANGER.items()}

HIGH, MODERATE, LOW, NOT_ASSESSED = 1, 2, 3, 4
LINE = {
    HIGH: Level("High", "#67001f"),
    MODERATE: Level("Moderate", "#fc9d59"),
    LOW: Level("Low", "#e6f3f7"),
    UNKNOWN: DANGER[UNKNOWN],
    NOT_ASSESSED: Level("Not assessed", "#c7b9d9"),
}
