"""Why a place is at risk: SHAP values, gathered into themes that a duty officer knows.

Features of one theme move together, so SHAP splits their credit at random. Their sum is stable.
"""

import re
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

THEMES = {
    "past_fires": "fire_density|detection",
    "fire_weather": "(cems_)?(fwi|isi|ffmc)",
    "drought": "(cems_)?(dc|dmc|bui|kbdi)|.*rain",
    "dry_air": "vpd|.*(temperature|humidity|solar)",
    "wind": ".*wind|gust",
    "pressure": "pressure",
    "fuel": "land_type|.*_share",
    "terrain": "elevation|slope|aspect",
    "roads": "road",
    "settlements": "settlement",
    "season": "day_of_year",
}
"""Each theme, and how the names of its features begin."""
MAIN_DRIVERS = 3


class Driver(NamedTuple):
    """One reason for a place's risk."""

    theme: str
    """A key of `THEMES`, or the name of a feature that fits none."""
    odds_factor: float
    values: Mapping[str, float]
    """All features of the place, and as `leading` the one of this theme that counts most."""


def theme_of(feature: str) -> str:
    """Return a feature's theme, or its own name if it fits none."""
    return next((theme for theme, start in THEMES.items() if re.match(start, feature)), feature)


def main_drivers(shap: pd.DataFrame, values: pd.DataFrame) -> list[list[Driver]]:
    """Return for each row the themes that raise its odds most. One that lowers them is no reason."""
    by_theme = shap.T.groupby(theme_of)
    totals, leaders, found = by_theme.sum(), by_theme.idxmax(), []
    for row, features in values.to_dict("index").items():
        raising = totals[row][totals[row] > 0].nlargest(MAIN_DRIVERS)
        leading = {
            theme: {"leading": features[name]} for theme, name in leaders[row].items() if name in features
        }
        found.append(
            [
                Driver(theme, np.exp(total), features | leading.get(theme, {}))
                for theme, total in raising.items()
            ]
        )
    return found
