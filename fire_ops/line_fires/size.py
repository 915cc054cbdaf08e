"""Learn which fires grow large."""

import numpy as np
import pandas as pd

from fire_ops.errors import FireOpsError
from fire_ops.features.grid import Grid
from fire_ops.line_fires.learner import Form
from fire_ops.line_fires.model import SizeModel
from fire_ops.line_fires.past import Neighbourhood, Past
from fire_ops.line_fires.training import Trained, train_on
from fire_ops.occurrence.model import Provenance

LARGE_HA = 100
SMALL_HA = 1
"""Below this, lists differ in how they round areas, so all count alike."""
MAX_SHARE_WITHOUT_AREA = 0.1

# Slope depends on the elevation's resolution, so it does not carry between regions.
PORTABLE = Form(
    weather={
        **dict.fromkeys(("fwi", "isi", "dc", "rain_30d_mm"), "log"),
        **dict.fromkeys(("humidity_min_pct", "vpd_anomaly", "wind_season_anomaly"), "linear"),
        **dict.fromkeys(("temperature_10d_season_anomaly", "dc_season_anomaly"), "linear"),
    },
    place={
        **dict.fromkeys(("fuel_share", "fuel_share_around"), "log_share"),
        **dict.fromkeys(
            ("forest_share", "shrub_share", "grass_share", "crops_share", "built_share"), "linear"
        ),
    },
    ridge=30,
)
OWN = Form(
    weather={
        **PORTABLE.weather,
        **dict.fromkeys(("wind_mean_ms", "humidity_mean_pct", "humidity_season_anomaly"), "linear"),
        "vpd_max_hpa": "log",
    },
    place={
        **PORTABLE.place,
        **dict.fromkeys(("slope_deg", "road_distance_m", "settlement_distance_m"), "log"),
        "elevation_m": "linear",
    },
    past={
        "past_sizes_cell": Neighbourhood(0, 8),
        "past_sizes_near": Neighbourhood(5_000, 15),
        "past_sizes_wide": Neighbourhood(20_000, 30),
    },
    ridge=30,
)


def labelled(fires: pd.DataFrame, least_area_ha: float) -> pd.DataFrame:
    """Return the fires of `least_area_ha` or more, with `fire` for the large ones. Refuse a selective list."""
    if not 0 <= least_area_ha < LARGE_HA:
        raise FireOpsError(
            f"Records that start at {least_area_ha:g} ha cannot tell which reach {LARGE_HA} ha."
        )
    if (share := fires["area_ha"].isna().mean()) > MAX_SHARE_WITHOUT_AREA:
        raise FireOpsError(f"{share:.0%} of the fires have no area: learning sizes needs complete records.")
    fires = fires[fires["area_ha"] >= least_area_ha]
    # Wherever all fires are counted, each tenfold step in size holds fewer.
    steps_ha = max(least_area_ha, SMALL_HA) * np.array([1, 10, 100])
    smaller, larger = np.histogram(fires["area_ha"], steps_ha)[0]
    if larger > smaller:
        raise FireOpsError(
            f"The records have more fires of {steps_ha[1]:g} to {steps_ha[2]:g} ha than of {steps_ha[0]:g} to "
            f"{steps_ha[1]:g} ha, so they favour large fires: give a complete list, or keep the built-in model."
        )
    return fires.assign(fire=fires["area_ha"] >= LARGE_HA, exposure=1.0)


def train(
    fires: pd.DataFrame, least_area_ha: float, grid: Grid, provenance: Provenance
) -> Trained[SizeModel]:
    """Train on rows of `date`, `cell`, `area_ha` and the features: every fire of `least_area_ha` or more."""
    table = labelled(fires, least_area_ha)
    # Large fires are too few to map, so a place's record is the logarithm of all its fires' sizes.
    sizes = np.log(table["area_ha"].clip(lower=SMALL_HA) / SMALL_HA)
    past = Past(grid, table[["cell", "exposure"]].assign(year=table["date"].dt.year, observed=sizes))
    return train_on(SizeModel, OWN, table, past, provenance, f"fires of {least_area_ha:g} ha or more", {})
