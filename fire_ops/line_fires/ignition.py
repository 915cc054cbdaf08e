"""Learn how often a kilometre of line starts a fire."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from fire_ops.line_fires.learner import Form
from fire_ops.line_fires.model import IgnitionModel
from fire_ops.line_fires.past import Neighbourhood, Past
from fire_ops.line_fires.training import Trained, train_on
from fire_ops.occurrence.model import Provenance

# Each weather grid smooths wind differently, so only its anomaly carries between regions.
PORTABLE = Form(
    weather={
        **dict.fromkeys(("fwi", "isi", "dmc"), "log"),
        **dict.fromkeys(("fwi_anomaly", "vpd_anomaly", "wind_season_anomaly", "humidity_min_pct"), "linear"),
    },
    place=dict.fromkeys(("fuel_share", "fuel_share_around"), "log_share"),
    strong_wind_weight=5,
    ridge=100,
)
OWN = Form(
    weather=PORTABLE.weather | dict.fromkeys(("wind_max_ms", "temperature_10d_season_anomaly"), "linear"),
    place={
        **PORTABLE.place,
        **dict.fromkeys(
            ("forest_share", "grass_share", "shrub_share", "built_share", "elevation_m"), "linear"
        ),
        **dict.fromkeys(("road_distance_m", "settlement_distance_m"), "log"),
    },
    past={
        "past_ignitions_cell": Neighbourhood(0, 1),
        "past_ignitions_near": Neighbourhood(5_000, 2),
        "past_ignitions_wide": Neighbourhood(20_000, 3),
    },
    strong_wind_weight=5,
    ridge=30,
)


def train(
    table: pd.DataFrame,
    past: Past,
    provenance: Provenance,
    describes: str,
    baselines: Mapping[str, np.ndarray] | None = None,
) -> Trained[IgnitionModel]:
    """Train on the rows of `Network.sample` with their features, and on `Network.past`.

    `baselines` are further rules to compare with, such as the paper's: a value a row, higher where risk is.
    """
    return train_on(IgnitionModel, OWN, table, past, provenance, describes, baselines or {})
