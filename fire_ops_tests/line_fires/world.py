"""A made-up square region, whose true ignition rates and fire sizes are known."""

from datetime import date

import numpy as np
import pandas as pd
from pyproj import CRS

from fire_ops.features.grid import Grid
from fire_ops.line_fires import ignition, size
from fire_ops.occurrence.model import Provenance, ground_of
from fire_ops.schema.days import between

GRID = Grid(CRS.from_epsg(3035), 5_000, 0, 100_000, np.ones((20, 20), bool))
CELLS = np.arange(GRID.size)
DAYS = between(date(2017, 1, 1), date(2019, 12, 31))
WEATHER = list(ignition.OWN.weather | size.OWN.weather)
STATIC = {
    name: np.random.default_rng(number).uniform(0.1, 0.9, GRID.size).astype(np.float32)
    for number, name in enumerate(ignition.OWN.place | size.OWN.place)
}
FAULTY = CELLS < 40
"""Lines here ignite four times as often, for a reason that no feature shows."""
PROVENANCE = Provenance(
    label="records",
    label_rule={},
    reference_years=(2017, 2019),
    utc_offset_hours=1,
    ground=ground_of(STATIC),
    periods=[(DAYS[0], DAYS[-1])],
    data_fingerprint="",
)
_FIELDS = np.random.default_rng(0).standard_normal((len(WEATHER), 366, GRID.size), np.float32)


def with_features(rows):
    day, cell = rows["date"].dt.day_of_year.to_numpy() - 1, rows["cell"].to_numpy()
    weather = dict(zip(WEATHER, _FIELDS[:, day, cell], strict=True))
    return rows.assign(**weather, **{name: values[cell] for name, values in STATIC.items()})


def cell_days(days, cells=CELLS):
    index = pd.MultiIndex.from_product([pd.DatetimeIndex(days), cells], names=["date", "cell"])
    return with_features(index.to_frame(index=False))


def places(cells, **columns):
    return pd.DataFrame({"x_m": GRID.centres_m[0][cells], "y_m": GRID.centres_m[1][cells], **columns})


def true_rate(rows):
    return 1e-4 * np.exp(rows["fwi_anomaly"].to_numpy()) * np.where(FAULTY[rows["cell"]], 4, 1)


def true_chance(rows):
    return 1 / (1 + np.exp(3 - rows["wind_season_anomaly"].to_numpy()))


def fires_with_areas(count):
    rng = np.random.default_rng(1)
    fires = with_features(
        pd.DataFrame({"date": rng.choice(pd.DatetimeIndex(DAYS), count), "cell": rng.choice(CELLS, count)})
    )
    return fires.assign(area_ha=np.where(rng.random(count) < true_chance(fires), 300.0, 2.0))
