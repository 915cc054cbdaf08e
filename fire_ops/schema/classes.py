"""The classes that maps and tables show. Their codes are what the rasters hold, and 0 is Unknown."""

from typing import NamedTuple

UNKNOWN = 0


class Level(NamedTuple):
    """One class of a scale."""

    name: str
    colour: str


# All scales darken as risk rises, so they can be read without colour vision and in black and white.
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
# Another hue than fire danger's, since this is another risk.
LINE = {
    HIGH: Level("High", "#45087f"),
    MODERATE: Level("Moderate", "#a583e6"),
    LOW: Level("Low", "#efecf8"),
    UNKNOWN: DANGER[UNKNOWN],
    NOT_ASSESSED: Level("Not assessed", "#cfc8b0"),
}

# EFFIS's classes of the Fire Weather Index, for a region that has no model yet.
FIRE_WEATHER_BREAKS = (70, 50, 38, 21.3, 11.2)
FIRE_WEATHER = {
    1: Level("Very extreme", "#30000f"),
    2: Level("Extreme", "#8f0a1e"),
    3: Level("Very high", "#d7301f"),
    4: Level("High", "#fc9d59"),
    5: Level("Moderate", "#fee8a8"),
    6: Level("Low", "#e6f3f7"),
    UNKNOWN: DANGER[UNKNOWN],
}

# The lightning index is no danger, so it has hues of its own.
LIFT_BREAKS = (4, 2, 1)
LIFT = {
    1: Level("4 or more", "#08306b"),
    2: Level("2 to 4", "#3787c0"),
    3: Level("1 to 2", "#abd0e6"),
    4: Level("Under 1", "#f4f9fd"),
    UNKNOWN: DANGER[UNKNOWN],
}
MCI_BREAKS = (80, 50, 5)
MCI = {
    1: Level("High", "#014636"),
    2: Level("Moderate", "#3f9b8f"),
    3: Level("Low or boundary", "#a9d8cf"),
    4: Level("Strongly atypical", "#f1f9f6"),
    UNKNOWN: DANGER[UNKNOWN],
}
SIDE_BREAKS = (0.5, -0.5)
SIDE = {
    1: Level("Dry", "#8c510a"),
    2: Level("Typical", "#f5f0e1"),
    3: Level("Wet", "#5ab4ac"),
    UNKNOWN: DANGER[UNKNOWN],
}
