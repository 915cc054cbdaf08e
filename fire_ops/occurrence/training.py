"""Fit and calibrate the occurrence model, on all years or without some."""

from collections.abc import Callable, Collection, Sequence

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import expit

from fire_ops.errors import FireOpsError
from fire_ops.features.cells import Columns
from fire_ops.occurrence.history import FireHistory
from fire_ops.occurrence.learner import Scorer
from fire_ops.occurrence.model import DEFAULT, Facts, OccurrenceModel, Provenance, Recipe, Scoring
from fire_ops.occurrence.outbreaks import outbreaks
from fire_ops.occurrence.paper.scorer import PaperScorer
from fire_ops.occurrence.sampling import usable_features
from fire_ops.occurrence.search import Parameters
from fire_ops.occurrence.skill import is_background
from fire_ops.schema.variables import CEMS, WEATHER

MIN_FIRES = 50
BACKGROUND_PER_FIRE = 30
OPTIONAL = [
    *(name for name, v in WEATHER.items() if not v.required),
    "road_distance_m",
    "settlement_distance_m",
]


def require_fires(fires: pd.DataFrame) -> None:
    """Refuse to train on too few fires or years."""
    if len(fires) < MIN_FIRES or fires["date"].dt.year.nunique() < 2:
        raise FireOpsError(
            f"Training needs {MIN_FIRES} fire events over two years or more, and found {len(fires)} in "
            f"{fires['date'].dt.year.nunique()}: add years of fires, or loosen [labels] in the region file."
        )


class Trainer:
    """Fits any recipe on one sample of cell-days, with or without some years."""

    def __init__(self, table: pd.DataFrame, points: pd.DataFrame, history: FireHistory) -> None:
        """Take the rows of `sampling` and the paper's matched points, both with their features."""
        # CEMS can stop and forecasts lack it, so the model learns only from what it will be served.
        self.features = [name for name in usable_features(table) if name not in CEMS]
        self.points, self.history = history.covered(points.dropna(subset=self.features)), history
        table = history.covered(table.dropna(subset=self.features)).reset_index(drop=True)
        require_fires(fires := table.loc[table["fire"], ["date", "cell"]])
        new_fire, fit_weight = np.zeros(len(table), bool), np.ones(len(table))
        # An outbreak counts once in learning where fires start. Calibration then counts every event.
        new_fire[fires.index], fit_weight[fires.index] = outbreaks(history.grid, fires)
        self.table = table.assign(new_fire=new_fire, fit_weight=fit_weight)
        self.years = table["date"].dt.year.to_numpy()
        self.fire_years: list[int] = np.unique(self.years[fires.index]).tolist()

    def rows_of(self, years: Collection[int], without_years: Collection[int] = ()) -> pd.DataFrame:
        """Return some years' rows, with the fire history that a model fitted `without_years` knows."""
        return self._with_history(self.table[np.isin(self.years, list(years))], without_years)

    def fitting_rows(self, without_years: Collection[int]) -> pd.DataFrame:
        """Return the other years' fires, and some background for each."""
        seen = ~np.isin(self.years, list(without_years))
        fires = np.flatnonzero(seen & self.table["fire"])
        background = np.random.default_rng(0).permutation(np.flatnonzero(seen & is_background(self.table)))
        rows = np.concatenate([fires, background[: BACKGROUND_PER_FIRE * len(fires)]])
        return self._with_history(self.table.iloc[rows], without_years)

    def matched_points(self, without_years: Collection[int]) -> pd.DataFrame:
        return self.points[~self.points["date"].dt.year.isin(without_years)]

    def fitter(
        self, learner: str, features: Sequence[str], without_years: Collection[int]
    ) -> Callable[[Parameters], Scoring]:
        if learner != DEFAULT:
            return PaperScorer.fitter(learner, self.matched_points(without_years), features)
        rows = self.fitting_rows(without_years)
        return Scorer.fitter(rows, features, rows["fit_weight"].to_numpy())

    def offset(self, scorer: Callable[[Columns], np.ndarray], without_years: Collection[int] = ()) -> float:
        """One offset undoes the sampling: over all training cell-days, as many fires are expected as burned."""
        seen = self.rows_of(set(np.unique(self.years)) - set(without_years), without_years)
        score, cell_days, fires = scorer(seen).astype(float), seen["weight"].to_numpy(), seen["fire"].sum()
        return brentq(lambda shift: expit(score + shift) @ cell_days - fires, -200, 200)

    def held_out(
        self, recipe: Recipe, years: Collection[int], rows: pd.DataFrame | None = None
    ) -> np.ndarray:
        """Return the probability for some years' rows, its own or those given, from a model fitted without them."""
        rows = self.rows_of(years, years) if rows is None else self._with_history(rows, years)
        scorer = self.fitter(recipe.learner, recipe.features, years)(recipe.parameters)
        return expit(scorer(rows) + self.offset(scorer, years))

    def model(
        self, recipe: Recipe, provenance: Provenance, class_percentiles: Sequence[float]
    ) -> OccurrenceModel:
        scorer = self.fitter(recipe.learner, recipe.features, ())(recipe.parameters)
        offset = self.offset(scorer)
        probability = expit(scorer(self._with_history(self.table)) + offset)
        shares = np.divide(class_percentiles, 100)
        breaks = np.quantile(probability, shares, weights=self.table["weight"], method="inverted_cdf")
        facts = Facts(
            **dict(provenance),
            **dict(recipe),
            absent_features=[name for name in OPTIONAL if name not in self.features],
            history_by_day=self.history.by_day,
            calibration_offset=offset,
            class_percentiles=tuple(class_percentiles),
            class_breaks=tuple(breaks.tolist()),
        )
        return OccurrenceModel(facts, scorer, self.history)

    def some_rows(self, fires: int, background: int) -> pd.DataFrame:
        parts = (
            (self.table[self.table["new_fire"]], fires),
            (self.table[is_background(self.table)], background),
        )
        drawn = (rows.sample(min(count, len(rows)), random_state=0) for rows, count in parts)
        return self._with_history(pd.concat(drawn, ignore_index=True))

    def _with_history(self, rows: pd.DataFrame, without_years: Collection[int] = ()) -> pd.DataFrame:
        cells, dates = rows["cell"].to_numpy(), pd.DatetimeIndex(rows["date"])
        return rows.assign(**self.history.columns(cells, dates, without_years))
