"""What a model reads, and its fit: a regression, and for a region's own model small trees on top."""

from collections.abc import Mapping
from typing import Self

import numpy as np
import pandas as pd
from pydantic import BaseModel, ConfigDict

from fire_ops.errors import FireOpsError
from fire_ops.features.cells import Columns
from fire_ops.line_fires.past import Neighbourhood, Past
from fire_ops.occurrence.learner import FALLING, RIDGE, RISING, Regression, Scorer

TREES = {
    "num_iterations": 80,
    "learning_rate": 0.05,
    "num_leaves": 6,
    "min_data_in_leaf": 100,
    "lambda_l2": 30.0,
    "feature_fraction": 0.3,
    "bagging_fraction": 0.7,
    "bagging_freq": 1,
    "max_bin": 63,
}
SEASON = {
    f"day_of_year_{wave.__name__}{cycles}": (wave, cycles) for cycles in (1, 2) for wave in (np.cos, np.sin)
}
STRONG_WIND_ANOMALY = 1.0
PLACE_RANGE = (0.005, 0.995)
"""The quantiles of the training rows beyond which a place term stays level."""


class Form(BaseModel):
    """The terms of a model. Each feature names its scale in `occurrence.learner.SCALES`."""

    model_config = ConfigDict(frozen=True)

    weather: dict[str, str]
    """Each is among `RISING` or `FALLING`, whose direction the regression and the trees both keep."""
    place: dict[str, str]
    past: dict[str, Neighbourhood] = {}
    """A form with these belongs to one region, and also has seasons and trees."""
    strong_wind_weight: float = 0
    """How many times more each step of the wind's anomaly counts beyond `STRONG_WIND_ANOMALY`."""
    ridge: float

    @property
    def features(self) -> list[str]:
        return [*self.weather, *self.place]

    def limited_to(self, features: list[str]) -> Self:
        """Leave out the terms of optional inputs that a region lacks."""
        weather, place = (
            {n: s for n, s in own.items() if n in features} for own in (self.weather, self.place)
        )
        return self.model_copy(update={"weather": weather, "place": place})

    def inputs(
        self, columns: Columns, cells: np.ndarray, dates: pd.DatetimeIndex, past: Past | None
    ) -> dict[str, np.ndarray]:
        """Return what the regression and the trees read, in training and in use."""
        if lacking := [name for name in self.features if name not in columns]:
            raise FireOpsError(
                f"The model was trained with {', '.join(lacking)}, which the data lacks: "
                "restore that input, or train a model without it."
            )
        values = {name: np.asarray(columns[name], np.float32) for name in self.features}
        wind = values["wind_season_anomaly"]
        values["wind_season_anomaly"] = wind + self.strong_wind_weight * (wind - STRONG_WIND_ANOMALY).clip(0)
        if past:
            values |= past.columns(self.past, cells, dates.year)
            turn = (dates.day_of_year.to_numpy() * 2 * np.pi / 365.25).astype(np.float32)
            values |= {
                n: np.broadcast_to(wave(cycles * turn), len(cells)) for n, (wave, cycles) in SEASON.items()
            }
        return values


class Fit:
    """Log-odds up to a constant, which stay level in places unlike any in training."""

    def __init__(self, scorer: Scorer | Regression, ranges: Mapping[str, tuple[float, float]]) -> None:
        self.scorer, self.ranges = scorer, dict(ranges)

    @classmethod
    def of(cls, form: Form, inputs: Columns, fire: np.ndarray, weights: np.ndarray) -> Self:
        ranges = {name: tuple(np.quantile(inputs[name], PLACE_RANGE).tolist()) for name in form.place}
        table = pd.DataFrame(_within(inputs, ranges))
        scales = dict.fromkeys(table, "linear") | form.weather | form.place
        # Lighter rows are a stronger ridge.
        regression = Regression.fit(table.assign(fire=fire), weights * RIDGE / form.ridge, scales)
        if not form.past:
            return cls(regression, ranges)
        signs = [(name in RISING or name in form.past) - (name in FALLING) for name in table]
        parameters = {**TREES, "monotone_constraints": signs}
        return cls(Scorer.on_top_of(regression, table, fire, weights, parameters)({}), ranges)

    def __call__(self, inputs: Columns) -> np.ndarray:
        """Return NaN for a row that lacks a value: the model does not guess."""
        return np.where(np.isfinite(sum(inputs.values())), self.scorer(_within(inputs, self.ranges)), np.nan)

    def contributions(self, inputs: Columns) -> pd.DataFrame:
        table = pd.DataFrame(_within(inputs, self.ranges))
        if isinstance(self.scorer, Scorer):
            values = self.scorer.contributions(table)
        else:
            values = pd.DataFrame({term.feature: term(table) for term in self.scorer.terms})
        return values.where(table.notna().all(axis=1), axis=0)


def _within(inputs: Columns, ranges: Mapping[str, tuple[float, float]]) -> dict[str, np.ndarray]:
    return {**inputs, **{name: inputs[name].clip(*limits) for name, limits in ranges.items()}}
