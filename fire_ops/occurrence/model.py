"""A trained occurrence model, with all that it needs, in plain files."""

from datetime import date
from pathlib import Path
from typing import Any, Protocol, Self

import numpy as np
import pandas as pd
import xarray as xr
from pydantic import BaseModel, ConfigDict
from scipy.special import expit

from fire_ops.errors import FireOpsError
from fire_ops.features.cells import Columns
from fire_ops.features.grid import Grid
from fire_ops.occurrence.history import FireHistory
from fire_ops.occurrence.learner import Scorer
from fire_ops.occurrence.skill import classify

DEFAULT = "default"
GROUND_SHIFT = 0.5
"""How far a static layer's mean may move, in its spreads."""


def ground_of(static: Columns) -> dict[str, tuple[float, float]]:
    """Return the mean and spread of each static layer."""
    return {name: (float(np.nanmean(values)), float(np.nanstd(values))) for name, values in static.items()}


class Scoring(Protocol):
    """What a fitted learner offers, be it the default or one of the paper's."""

    def __call__(self, columns: Columns) -> np.ndarray:
        """Return log-odds, up to a constant."""

    def contributions(self, table: pd.DataFrame) -> pd.DataFrame: ...

    def save(self, folder: Path) -> None: ...


class Recipe(BaseModel):
    """Enough to fit the same kind of model on other years."""

    model_config = ConfigDict(frozen=True)

    learner: str
    """`DEFAULT`, or one of the paper's."""
    parameters: dict[str, Any]
    features: list[str]


class Provenance(BaseModel):
    """What a model was trained on."""

    model_config = ConfigDict(frozen=True)

    label: str
    label_rule: dict
    reference_years: tuple[int, int]
    utc_offset_hours: float
    ground: dict[str, tuple[float, float]]
    """The mean and spread of each static layer."""
    periods: list[tuple[date, date]]
    data_fingerprint: str
    sampling: dict[str, int | float] = {}
    """The settings by which its rows were drawn, if it recorded them."""

    def trained_on(self, day: date) -> bool:
        return any(first <= day <= last for first, last in self.periods)


class Facts(Provenance, Recipe):
    """All that a model's `model.json` holds."""

    absent_features: list[str]
    """Optional features that the region lacked."""
    history_by_day: bool = False
    """Whether it learned from seasonal fire densities that change daily, and not on the 1st of each month."""
    calibration_offset: float
    class_percentiles: tuple[float, ...]
    class_breaks: tuple[float, ...]
    """The probabilities at which classes I to IV begin."""


class OccurrenceModel:
    """Gives the daily chance of a new fire in each cell, and its danger class."""

    def __init__(self, facts: Facts, scorer: Scoring, history: FireHistory) -> None:
        self.facts, self.history, self.scorer = facts, history, scorer

    def save(self, folder: Path) -> None:
        (folder / "model.json").write_text(self.facts.model_dump_json(indent=1), encoding="utf-8")
        self.scorer.save(folder)
        self.history.save(folder)
        self.history.grid.to_dataset().to_netcdf(folder / "grid.nc", engine="scipy")

    @classmethod
    def load(cls, folder: Path) -> Self:
        grid = Grid.from_dataset(xr.load_dataset(folder / "grid.nc", engine="scipy"))
        facts = Facts.model_validate_json((folder / "model.json").read_bytes())
        history = FireHistory.load(folder, grid, facts.history_by_day)
        if facts.learner == DEFAULT:
            return cls(facts, Scorer.load(folder), history)
        from fire_ops.occurrence.paper.scorer import PaperScorer  # a default night need not import Optuna

        return cls(facts, PaperScorer.load(facts.learner, folder), history)

    def predict(self, table: pd.DataFrame) -> pd.DataFrame:
        """Score rows of `time`, `x`, `y` and the features, as `fire-ops export features` writes them."""
        cells = self.history.grid.cell_at(table["x"].to_numpy(), table["y"].to_numpy())
        probability = self.probability(table, np.maximum(cells, 0), pd.DatetimeIndex(table["time"]))
        probability[cells < 0] = np.nan
        return pd.DataFrame(
            {"probability": probability, "danger_class": self.classify(probability)}, table.index
        )

    def on_day(self, day: date, columns: Columns) -> np.ndarray:
        """Return the probability in every cell."""
        return self.probability(columns, np.arange(self.history.grid.size), pd.DatetimeIndex([day]))

    def probability(self, columns: Columns, cells: np.ndarray, dates: pd.DatetimeIndex) -> np.ndarray:
        """Return the chance of a fire event, or NaN for a row that lacks a value: the model does not guess."""
        values = self._inputs(columns, cells, dates)
        score = self.scorer(values) + self.facts.calibration_offset
        return np.where(np.isfinite(sum(values.values())), expit(score), np.nan).astype(np.float32)

    def explain(self, columns: Columns, cells: np.ndarray, dates: pd.DatetimeIndex) -> pd.DataFrame:
        """Return each row's SHAP values in log-odds, a column a feature. They are too slow for whole grids."""
        return self.scorer.contributions(pd.DataFrame(self._inputs(columns, cells, dates)))

    def _inputs(self, columns: Columns, cells: np.ndarray, dates: pd.DatetimeIndex) -> dict[str, np.ndarray]:
        if lacking := [name for name in self.facts.features if name not in columns]:
            raise FireOpsError(
                f"The model was trained with {', '.join(lacking)}, which the data of {dates[0].date()} lacks: "
                "restore that input, or train a model without it."
            )
        values = {name: np.asarray(columns[name], np.float32) for name in self.facts.features}
        return values | self.history.columns(cells, dates)

    def classify(self, probability: np.ndarray) -> np.ndarray:
        return classify(probability, self.facts.class_breaks)

    def fires_in_training(self) -> set[tuple[date, int]]:
        events = self.history.fires[self.history.fires["event"]]
        return set(zip(events["date"].dt.date, events["cell"], strict=True))

    def require_ground(self, static: Columns, utc_offset_hours: float) -> None:
        """Refuse another local day, or static layers that are not just a newer edition of those in training."""
        own = self.facts.ground
        changed = ["utc_offset_hours"] * (utc_offset_hours != self.facts.utc_offset_hours) + [
            name
            for name, (mean, _) in ground_of(static).items()
            if name in self.facts.features
            and name in own
            and abs(mean - own[name][0]) > GROUND_SHIFT * own[name][1] + 0.01
        ]
        if changed:
            raise FireOpsError(
                f"The region's {', '.join(changed)} changed since the model was trained: check the region file "
                "and its layers, or train and promote a new one."
            )

    def require_setting(self, grid: Grid, reference_years: tuple[int, int]) -> None:
        """Refuse a region whose cells or anomalies mean something else than in training."""
        own = self.history.grid
        if not (
            own.crs == grid.crs
            and own.transform == grid.transform
            and np.array_equal(own.inside, grid.inside)
        ):
            changed = "boundary or grid"
        elif reference_years != self.facts.reference_years:
            changed = "reference_years"
        else:
            return
        raise FireOpsError(
            f"The region's {changed} changed since the model was trained: train and promote a new one."
        )
