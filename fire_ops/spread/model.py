"""The reach model: the odds that a fire spreads to a place, plus those that the next fire starts beside it.

Each is a regression whose terms keep their direction, so that a nearer or stronger fire or drier weather never
lowers the chance, and so that the chance goes on rising in a season worse than any in training.
"""

from collections.abc import Mapping
from datetime import date
from functools import cache
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from pydantic import BaseModel, ConfigDict
from scipy.optimize import brentq, minimize
from scipy.special import expit

from fire_ops.spread.past import SCALES, Past
from fire_ops.spread.reach import REACHED_M
from fire_ops.spread.sampling import rarity

BUILT_IN = Path(__file__).parent / "built_in"
RIDGE = 200
USUAL_DAY_ROWS = 60
"""A day with more reached rows counts as their square root, or the model would learn one firestorm by heart."""
SEVERE = 0.8
"""The quantile of the reached places, towards danger, that stands in for an unknown value."""
GROUND_RANGE = (0.005, 0.995)


class Term(NamedTuple):
    """How an input enters the score."""

    direction: int
    floor: float | None = None
    """With this, the term is the logarithm of the input plus the floor."""


FIRE = {
    **dict.fromkeys(("distance_km", "burnt_distance_km", "fresh_distance_km"), Term(-1, 0)),
    "heat": Term(1, 0.01),
    "close_heat": Term(1, 0.0001),
    "night_heat": Term(1, 0.03),
    "power_mw": Term(1, 1),
    "one_sidedness": Term(-1),
    "wind_towards_ms": Term(1),
    "morning": Term(1),
}
WEATHER = {
    "isi": Term(1, 1),
    "fwi_season_anomaly": Term(1),
    "temperature_season_anomaly": Term(1),
    "humidity_season_anomaly": Term(-1),
    "rain_3d_mm": Term(-1, 1),
}
GROUND = {
    "fuel_share": Term(1, 0.02),
    "shrub_share": Term(1),
    "crops_share": Term(-1),
    "slope_deg": Term(1, 1),
}
HABITS = {
    "fires_around": Term(1, 0.3),
    "past_fires_here": Term(1, 0.01),
    "past_fires_near": Term(1, 0.003),
    "past_fires_wide": Term(1, 0.001),
}
TERMS = FIRE | WEATHER | GROUND | HABITS
PARTS = {
    "spread": [*FIRE, *WEATHER, *GROUND],
    "new_fire": ["distance_km", "morning", *WEATHER, *GROUND, *HABITS],
}
WIND = ("wind_max_ms", "wind_from_deg")
DAILY = (*WEATHER, *WIND)
"""The features of the day that the model reads."""


class Part(BaseModel):
    """Log-odds that are linear in some terms."""

    model_config = ConfigDict(frozen=True)

    intercept: float
    coefficients: dict[str, float]


class Training(BaseModel):
    """What a region's own model was trained on, and so which region it fits."""

    model_config = ConfigDict(frozen=True)

    periods: list[tuple[date, date]]
    setting: dict[str, str]
    """What gives the inputs their meaning, by the region file's names."""
    past: Past


class ReachModel(BaseModel):
    """A built-in model or a region's own, as its `model.json` holds it."""

    model_config = ConfigDict(frozen=True)

    describes: str
    """The fires behind the model, in words for a card."""
    parts: dict[str, Part]
    ranges: dict[str, tuple[float, float]]
    """Beyond these, the ground's terms stay level."""
    severe: dict[str, float]
    training: Training | None = None
    """A built-in model belongs to no region, and has none."""

    @classmethod
    def fitted(cls, table: pd.DataFrame, describes: str, training: Training | None = None) -> Self:
        """Fit on complete rows of `sampling.sample` with their `reach.measures`, `DAILY` features and `GROUND`."""
        ranges = {name: tuple(table[name].quantile(GROUND_RANGE)) for name in GROUND}
        fire = table["fire"].to_numpy()
        severe = {
            name: table.loc[fire, name].quantile(0.5 + term.direction * (SEVERE - 0.5))
            for name, term in (WEATHER | GROUND | {"wind_max_ms": Term(1)}).items()
        }
        model = cls(describes=describes, parts={}, ranges=ranges, severe=severe, training=training)
        inputs = model.inputs(table)
        reached_that_day = table.groupby("date")["fire"].transform("sum").to_numpy()
        weights = (reached_that_day / USUAL_DAY_ROWS).clip(1) ** -0.5
        parts = _fit(model._terms(inputs), fire, weights, np.log(rarity(table["nearest_m"].to_numpy())))
        # Over all the ground, as much is expected to be reached as was.
        score, exposure = (
            model.model_copy(update={"parts": parts})._score(inputs),
            table["exposure"].to_numpy(),
        )
        shift = brentq(lambda shift: expit(score + shift) @ exposure - fire.sum(), -20, 20)
        parts = {
            name: part.model_copy(update={"intercept": part.intercept + shift})
            for name, part in parts.items()
        }
        return model.model_copy(update={"parts": parts})

    @classmethod
    @cache
    def built_in(cls) -> Self:
        """Return the model for a region without one of its own. `tools/fit_builtin.py` fits it."""
        return cls.load(BUILT_IN)

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls.model_validate_json((folder / "model.json").read_bytes())

    def save(self, folder: Path) -> None:
        text = self.model_dump_json(indent=None if self.training else 1, exclude_none=True)
        (folder / "model.json").write_text(text + "\n", encoding="utf-8")

    def __call__(self, table: pd.DataFrame) -> np.ndarray:
        """Return the chance for rows such as those of training. A place that fire has come to is reached."""
        return np.where(table["distance_km"] * 1000 <= REACHED_M, 1, expit(self._score(self.inputs(table))))

    def predict(self, table: pd.DataFrame) -> pd.DataFrame:
        """Score rows of `inputs`, which is the form that MLflow serves."""
        return pd.DataFrame({"reach_chance": expit(self._score(table))}, table.index)

    def inputs(self, table: pd.DataFrame) -> pd.DataFrame:
        """Return what the terms read. Unknown weather or ground is severe, and an unknown wind blows every way."""
        rows, turn = table.fillna(self.severe), np.radians(table["wind_from_deg"])
        one_sidedness = np.hypot(rows["east"], rows["north"])
        # The grid's north is a few degrees off, which is less than a day's wind turns.
        towards = (-rows["east"] * np.sin(turn) - rows["north"] * np.cos(turn)).fillna(one_sidedness)
        rows = rows.assign(one_sidedness=one_sidedness, wind_towards_ms=towards * rows["wind_max_ms"])
        if self.training:
            rows = rows.assign(**self.training.past.columns(rows))
        return rows[[name for name in TERMS if self.training or name not in SCALES]].astype(float)

    def effects(self, inputs: pd.DataFrame) -> pd.DataFrame:
        """Return by how much one standard deviation of each term moves the log-odds of each part."""
        spreads = self._terms(inputs).std()
        return pd.DataFrame(
            {name: pd.Series(part.coefficients) * spreads for name, part in self.parts.items()}
        )

    def trained_on(self, day: date) -> bool:
        return any(first <= day <= last for first, last in (self.training.periods if self.training else ()))

    def _terms(self, inputs: pd.DataFrame) -> pd.DataFrame:
        terms = {}
        for name in TERMS.keys() & set(inputs):
            values, floor = (
                inputs[name].to_numpy().clip(*self.ranges.get(name, (-np.inf, np.inf))),
                TERMS[name].floor,
            )
            terms[name] = values if floor is None else np.log(values.clip(0) + floor)
        return pd.DataFrame(terms, inputs.index)

    def _score(self, inputs: pd.DataFrame) -> np.ndarray:
        terms = self._terms(inputs)
        # Not a matrix product, whose last digits would depend on the other rows.
        return np.logaddexp.reduce(
            [
                sum(
                    (terms[name].to_numpy() * slope for name, slope in part.coefficients.items()),
                    part.intercept,
                )
                for part in self.parts.values()
            ]
        )


def _fit(terms: pd.DataFrame, fire: np.ndarray, weights: np.ndarray, drawn: np.ndarray) -> Mapping[str, Part]:
    """Fit both parts at once, by ridge. `drawn` is what the sampling has added to each row's log-odds."""
    names = {part: [name for name in own if name in terms] for part, own in PARTS.items()}
    mean, spread = terms.mean(), terms.std().clip(lower=1e-6)
    standard = (terms - mean) / spread
    designs = [np.c_[np.ones(len(terms)), standard[own]] for own in names.values()]
    directions = np.concatenate([[0, *(TERMS[name].direction for name in own)] for own in names.values()])
    ridge, middle = RIDGE * np.abs(directions), [designs[0].shape[1]]

    def loss_and_gradient(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        spreading, starting = (
            design @ own for design, own in zip(designs, np.split(parameters, middle), strict=True)
        )
        score, share = np.logaddexp(spreading, starting) + drawn, expit(spreading - starting)
        error = weights * (expit(score) - fire)
        loss = weights @ (np.logaddexp(0, score) - fire * score) + ridge @ parameters**2 / 2
        return loss, np.r_[
            (error * share) @ designs[0], (error * (1 - share)) @ designs[1]
        ] + ridge * parameters

    bounds = [(0 if direction > 0 else None, 0 if direction < 0 else None) for direction in directions]
    # Starting with the distances in the first part settles which part is which.
    start = np.where(directions == 0, -8.0, 0)
    start[1:4] = -0.5
    best = minimize(loss_and_gradient, start, jac=True, bounds=bounds, options={"ftol": 1e-7}).x
    parts = {}
    for (part, own), (intercept, *slopes) in zip(names.items(), np.split(best, middle), strict=True):
        coefficients = np.array(slopes) / spread[own]
        parts[part] = Part(
            intercept=intercept - coefficients @ mean[own], coefficients=coefficients.to_dict()
        )
    return parts
