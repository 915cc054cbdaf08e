"""The two trained models, with all that they need, in plain files."""

from abc import ABC, abstractmethod
from datetime import date
from functools import cache
from pathlib import Path
from typing import ClassVar, Self

import numpy as np
import pandas as pd
from pydantic import BaseModel, ConfigDict
from scipy.optimize import brentq
from scipy.special import expit

from fire_ops.errors import FireOpsError
from fire_ops.features.cells import Columns
from fire_ops.features.grid import Grid
from fire_ops.line_fires.learner import Fit, Form
from fire_ops.line_fires.past import Past
from fire_ops.occurrence.learner import Regression, Scorer
from fire_ops.occurrence.model import GROUND_SHIFT, Provenance, ground_of

BUILT_IN = Path(__file__).parent / "built_in"


class Facts(BaseModel):
    """What a model's `model.json` holds."""

    model_config = ConfigDict(frozen=True)

    describes: str
    """The records behind the model, in words for a card or a legend."""
    form: Form
    ranges: dict[str, tuple[float, float]]
    calibration_offset: float
    provenance: Provenance | None = None
    """A built-in model belongs to no region, and has none."""
    voltage_factors: dict[float, float] | None = None
    """Of an ignition model whose records and kilometres had voltages, by the kV at which each begins."""
    least_area_ha: float | None = None
    """Of a size model: where its records start."""
    regression: Regression | None = None
    """All of a built-in model. A region's own keeps its regression beside its trees."""


class LineFireModel(ABC):
    """A built-in model, or a region's own."""

    quantity: ClassVar[str]
    """The name of the column that the model gives."""

    def __init__(self, facts: Facts, fit: Fit, past: Past | None) -> None:
        self.facts, self.fit, self.past = facts, fit, past

    @staticmethod
    @abstractmethod
    def link(score: np.ndarray) -> np.ndarray:
        """Turn a calibrated score into the quantity."""

    @classmethod
    def fitted(
        cls,
        table: pd.DataFrame,
        form: Form,
        describes: str,
        past: Past | None = None,
        provenance: Provenance | None = None,
    ) -> Self:
        """Fit on complete rows of `date`, `cell`, `fire`, `exposure` and the features.

        One offset undoes the sampling: over the rows' exposure, as many fires are expected as happened.
        """
        inputs = form.inputs(table, table["cell"].to_numpy(), pd.DatetimeIndex(table["date"]), past)
        fire, exposure = table["fire"].to_numpy(), table["exposure"].to_numpy()
        fit = Fit.of(form, inputs, fire, np.where(fire, 1, exposure / exposure.max()))
        score = fit(inputs)
        facts = Facts(
            describes=describes,
            form=form,
            ranges=fit.ranges,
            calibration_offset=brentq(lambda shift: cls.link(score + shift) @ exposure - fire.sum(), -60, 60),
            provenance=provenance,
            regression=fit.scorer if isinstance(fit.scorer, Regression) else None,
        )
        return cls(facts, fit, past)

    @classmethod
    @cache
    def built_in(cls) -> Self:
        """Return the model for a region without such records. `tools/fit_builtin.py` fits it."""
        return cls.load(BUILT_IN / cls.quantity)

    def with_facts(self, **facts: object) -> Self:
        """Return the model with what its records tell besides the fit."""
        return type(self)(self.facts.model_copy(update=facts), self.fit, self.past)

    @property
    def is_built_in(self) -> bool:
        return self.past is None

    @property
    def features(self) -> list[str]:
        return self.facts.form.features

    def save(self, folder: Path) -> None:
        facts = self.facts.model_dump_json(indent=1, exclude_none=True)
        (folder / "model.json").write_text(facts + "\n", encoding="utf-8")
        if self.past and isinstance(self.fit.scorer, Scorer):
            self.fit.scorer.save(folder)
            self.past.save(folder)

    @classmethod
    def load(cls, folder: Path) -> Self:
        facts = Facts.model_validate_json((folder / "model.json").read_bytes())
        if facts.regression:
            return cls(facts, Fit(facts.regression, facts.ranges), None)
        return cls(facts, Fit(Scorer.load(folder), facts.ranges), Past.load(folder))

    def __call__(self, columns: Columns, cells: np.ndarray, dates: pd.DatetimeIndex) -> np.ndarray:
        """Return the quantity, or NaN for a row that lacks a value. Take a date for each cell, or one for all."""
        score = self.fit(self.facts.form.inputs(columns, cells, dates, self.past))
        return self.link(score + self.facts.calibration_offset).astype(np.float32)

    def on_day(self, day: date, columns: Columns) -> np.ndarray:
        """Return the quantity in every cell."""
        return self(columns, np.arange(len(columns["fuel_share"])), pd.DatetimeIndex([day]))

    def on_rows(self, table: pd.DataFrame) -> np.ndarray:
        """Return the quantity for rows of `date`, `cell` and the features."""
        return self(table, table["cell"].to_numpy(), pd.DatetimeIndex(table["date"]))

    def predict(self, table: pd.DataFrame) -> pd.DataFrame:
        """Score rows of `time`, `x`, `y` and the features, as `fire-ops export features` writes them."""
        x_m, y_m = table["x"].to_numpy(), table["y"].to_numpy()
        cells = self.past.grid.cell_at(x_m, y_m) if self.past else np.zeros(len(table), int)
        values = self(table, np.maximum(cells, 0), pd.DatetimeIndex(table["time"]))
        return pd.DataFrame({self.quantity: np.where(cells < 0, np.nan, values)}, table.index)

    def explain(self, columns: Columns, cells: np.ndarray, dates: pd.DatetimeIndex) -> pd.DataFrame:
        """Return what each feature adds to the score, against the mean training row. It is too slow for grids.

        The seasons count as `day_of_year`, and the other years as `past_ignitions` or `past_sizes`.
        """
        parts = self.fit.contributions(self.facts.form.inputs(columns, cells, dates, self.past))
        names = [name if name in self.features else name.rpartition("_")[0] for name in parts]
        return parts.T.groupby(np.array(names), sort=False).sum(min_count=1).T

    def trained_on(self, day: date) -> bool:
        return bool(self.facts.provenance and self.facts.provenance.trained_on(day))

    def require_region(
        self, grid: Grid, static: Columns, reference_years: tuple[int, int], utc_offset_hours: float
    ) -> None:
        """Refuse a region whose cells, anomalies, days or ground mean something else than in training."""
        if not (self.past and (own := self.facts.provenance)):
            return
        cells = self.past.grid
        ground = {name: own.ground[name] for name in self.facts.form.place}
        same = {
            "boundary or grid": (cells.crs, cells.transform) == (grid.crs, grid.transform)
            and np.array_equal(cells.inside, grid.inside),
            "reference_years": own.reference_years == reference_years,
            "utc_offset_hours": own.utc_offset_hours == utc_offset_hours,
        } | {
            name: abs(mean - ground[name][0]) <= GROUND_SHIFT * ground[name][1] + 0.01
            for name, (mean, _) in ground_of(static).items()
            if name in ground
        }
        if changed := [name for name in same if not same[name]]:
            raise FireOpsError(
                f"The region's {', '.join(changed)} changed since the model of {self.quantity} was trained: "
                "check the region file, or train and promote a new one."
            )


class IgnitionModel(LineFireModel):
    """Expected ignitions per km of line and day, on the kind of line that its records describe."""

    quantity = "line_ignition_per_km"

    @staticmethod
    def link(score: np.ndarray) -> np.ndarray:
        return np.exp(score)


class SizeModel(LineFireModel):
    """The chance that a fire reaches 100 ha, given that it reaches the least size of the model's records."""

    quantity = "large_fire_chance"

    @staticmethod
    def link(score: np.ndarray) -> np.ndarray:
        return expit(score)
