"""Why a place is at risk: SHAP values, gathered into themes that a duty officer knows.

Features of one theme move together, so SHAP splits their credit at random. Their sum is stable.
"""

import re
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

THEMES = {
    "past_fires": "fire_density",
    "fire_weather": "(cems_)?(fwi|isi|ffmc)",
    "drought": "(cems_)?(dc|dmc|bui|kbdi)|.*rain",
    "dry_air": "vpd|.*(temperature|humidity)",
    "wind": ".*wind|gust",
    "fuel": "land_type|.*_share",
    "terrain": "elevation|slope|aspect",
    "roads": "road",
    "settlements": "settlement",
    "season": "day_of_year",
}
"""Each theme, and how the names of its features begin."""
MAIN_DRIVERS = 3


class Driver(NamedTuple):
    theme: str
    """A key of `THEMES`, or the name of a feature that fits none."""
    odds_factor: float
    values: Mapping[str, float]
    """All features of the place."""


def theme_of(feature: str) -> str:
    return next((theme for theme, start in THEMES.items() if re.match(start, feature)), feature)


def main_drivers(shap: pd.DataFrame, values: pd.DataFrame) -> list[list[Driver]]:
    """Return for each row the themes that raise its odds most. One that lowers them is no reason."""
    themes = shap.T.groupby(theme_of).sum().T
    return [
        [
            Driver(str(theme), float(np.exp(log_odds)), features)
            for theme, log_odds in row[row > 0].nlargest(MAIN_DRIVERS).items()
        ]
        for (_, row), features in zip(themes.iterrows(), values.to_dict("records"), strict=True)
    ]
