"""A small world whose true chance of fire is known."""

from datetime import date

import numpy as np
import pandas as pd
from pyproj import CRS
from scipy.special import expit

from fire_ops.features.grid import Grid
from fire_ops.occurrence import sampling
from fire_ops.occurrence.history import FireHistory
from fire_ops.occurrence.learner import FIRST_GUESS
from fire_ops.occurrence.model import DEFAULT, Provenance, Recipe
from fire_ops.occurrence.paper.points import matched_points
from fire_ops.occurrence.training import Trainer
from fire_ops.schema.days import between

GRID = Grid(CRS("EPSG:3035"), 10_000, 3_000_000, 2_300_000, np.ones((30, 30), bool))
DAYS = between(date(2016, 1, 1), date(2019, 12, 31))
PROVENANCE = Provenance(
    utc_offset_hours=0,
    ground={},
    label="a test fire",
    label_rule={},
    reference_years=(2016, 2017),
    periods=[(DAYS[0], DAYS[-1])],
    data_fingerprint="0",
)
_rng = np.random.default_rng(0)
FUEL = _rng.uniform(0, 1, GRID.size).astype("f4")
LAND_TYPE = np.where(FUEL < 0.3, 0, _rng.integers(1, 4, GRID.size)).astype("f4")
WEATHER = (_rng.normal(size=(len(DAYS), 1)) + _rng.normal(size=(len(DAYS), GRID.size))).astype("f4") / 1.4
HIDDEN_HABIT = np.where(np.arange(GRID.size) < 200, 1.0, -0.5)
"""People in the north burn more, which only past fires reveal."""
CHANCE = expit(-8.6 + 1.3 * WEATHER + np.log(FUEL + 0.02) + HIDDEN_HABIT)


def features(day, cells):
    anomaly = WEATHER[(day - DAYS[0]).days, cells]
    ground = {
        "fuel_share": FUEL[cells],
        "land_type": LAND_TYPE[cells],
        "elevation_m": (cells % 7).astype("f4"),
    }
    return {"fwi": 20 + 5 * anomaly, "cems_fwi": 21 + 5 * anomaly, "fwi_anomaly": anomaly, **ground}


def draw_fires(chance=CHANCE, seed=1):
    day, cell = np.nonzero(np.random.default_rng(seed).uniform(size=chance.shape) < 2 * chance)
    x_m, y_m = (axis[cell] for axis in GRID.centres_m)
    return pd.DataFrame({"date": np.array(DAYS, "datetime64[s]")[day], "cell": cell, "x_m": x_m, "y_m": y_m})


def points_of(fires):
    return sampling.with_features(matched_points(fires, GRID, LAND_TYPE, 0.2), features)


def trainer_of(fires, has_gaps=False, listed=None):
    rows = pd.concat(
        [sampling.sample(DAYS, fires, GRID.size, 30_000), sampling.other_days(DAYS, fires, 3000)]
    )
    table = sampling.with_features(rows.reset_index(drop=True), features)
    return Trainer(table, points_of(fires), FireHistory.of(GRID, fires, fires, FUEL, has_gaps, listed=listed))


def recipe_of(trainer):
    return Recipe(learner=DEFAULT, parameters=FIRST_GUESS | {"num_iterations": 60}, features=trainer.features)
