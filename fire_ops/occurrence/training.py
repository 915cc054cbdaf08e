"""Fit, calibrate and cross-validate the occurrence model."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.optimize import brentq
from scipy.spatial import KDTree
from scipy.special import expit

from fire_ops.errors import FireOpsError
from fire_ops.features.grid import Grid
from fire_ops.occurrence import history
from fire_ops.occurrence.learner import TREE_PARAMETERS, Scorer
from fire_ops.occurrence.model import Facts, OccurrenceModel, Provenance
from fire_ops.variables import CEMS, WEATHER

MIN_FIRES = 50
MAX_FOLDS = 5
BACKGROUND_PER_FIRE = 30
OUTBREAK_M, OUTBREAK_DAYS = 10_000, 3
"""Events this close are one large fire or outbreak."""
MIN_SHARE_WITH_VALUE = 0.9
OPTIONAL = [
    *(name for name, v in WEATHER.items() if not v.required),
    "road_distance_m",
    "settlement_distance_m",
]
_BOOKKEEPING = ("date", "cell", "fire", "weight")


class Trainer:
    """Works on a table from `sampling.sample`."""

    def __init__(self, table: pd.DataFrame, grid: Grid) -> None:
        # CEMS can stop and forecasts lack it, so the model learns only from what it will be served.
        candidates = table.drop(columns=[*_BOOKKEEPING, *CEMS], errors="ignore")
        known = (
            candidates[candidates[["fwi", "elevation_m", "fuel_share"]].notna().all(axis=1)].notna().mean()
        )
        self.features = [str(name) for name in known.index[known >= MIN_SHARE_WITH_VALUE]]
        self.table = table.dropna(subset=self.features).reset_index(drop=True)
        self.years = self.table["date"].dt.year.to_numpy()
        self.fire = self.table["fire"].to_numpy()
        fires = self.table.loc[self.fire, ["date", "cell"]]
        if len(fires) < MIN_FIRES or fires["date"].dt.year.nunique() < 2:
            raise FireOpsError(
                f"Training needs {MIN_FIRES} fire events over two years or more, and found {len(fires)} in "
                f"{fires['date'].dt.year.nunique()}: add years of fires, or loosen [labels] in the region file."
            )
        self.history = history.FireHistory(grid, fires)
        neighbours = _outbreak_neighbours(grid, fires)
        self.new_fire, self.fit_weight = self.fire.copy(), np.ones(len(self.table))
        self.new_fire[self.fire] = sparse.tril(neighbours, -1).sum(axis=1) == 0
        # An outbreak counts once in learning where fires start. Calibration then counts every event.
        self.fit_weight[self.fire] = 1 / neighbours.sum(axis=1)

    def model(
        self,
        provenance: Provenance,
        class_percentiles: Sequence[float],
        parameters: Mapping[str, Any] = TREE_PARAMETERS,
    ) -> OccurrenceModel:
        scorer, offset, probability = self._fit(parameters)
        shares = np.divide(class_percentiles, 100)
        breaks = np.quantile(probability, shares, weights=self.table["weight"], method="inverted_cdf")
        facts = Facts(
            **dict(provenance),
            features=self.features,
            absent_features=[name for name in OPTIONAL if name not in self.features],
            regression=scorer.regression,
            calibration_offset=offset,
            class_percentiles=tuple(class_percentiles),
            class_breaks=tuple(breaks.tolist()),
        )
        return OccurrenceModel(facts, scorer.booster, self.history)

    def cross_validate(self, parameters: Mapping[str, Any] = TREE_PARAMETERS) -> dict[str, float]:
        """Return the skill over all cell-days, each scored by a model that saw no fire of its year."""
        fire_years = np.unique(self.years[self.fire])
        held_out = np.full(len(self.table), np.nan)
        for fold in np.array_split(fire_years, min(MAX_FOLDS, len(fire_years))):
            rows = np.isin(self.years, fold)
            held_out[rows] = self._fit(parameters, fold)[2][rows]
        scored = np.isfinite(held_out)
        background = np.sort(held_out[scored & ~self.fire])
        rank = np.searchsorted(background, held_out[self.new_fire]) / len(background)
        return {
            "cv_auc_whole_grid": float(rank.mean()),
            "cv_caught_in_top_1_percent": float(np.mean(rank > 0.99)),
            "cv_caught_in_top_5_percent": float(np.mean(rank > 0.95)),
            "cv_expected_over_observed": float(np.nansum(held_out * self.table["weight"]) / self.fire.sum()),
        }

    def example(self, rows: int = 200) -> pd.DataFrame:
        """Return some rows as `OccurrenceModel.predict` takes them."""
        table = self.table.sample(min(rows, len(self.table)), random_state=0, ignore_index=True)
        x_m, y_m = (axis[table["cell"]] for axis in self.history.grid.centres_m)
        return pd.DataFrame({"time": table["date"], "x": x_m, "y": y_m}).join(table[self.features])

    def _fit(
        self, parameters: Mapping[str, Any], without_years: Collection[int] = ()
    ) -> tuple[Scorer, float, np.ndarray]:
        """Return a scorer, the offset that calibrates it, and its probability for every row."""
        cells, dates = self.table["cell"].to_numpy(), pd.DatetimeIndex(self.table["date"])
        table = self.table.assign(**self.history.columns(cells, dates, without_years))
        seen = ~np.isin(self.years, list(without_years))
        fires, background = np.flatnonzero(seen & self.fire), np.flatnonzero(seen & ~self.fire)
        drawn = np.random.default_rng(0).permutation(background)[: BACKGROUND_PER_FIRE * len(fires)]
        rows = np.concatenate([fires, drawn])
        scorer = Scorer.fit(
            table.iloc[rows], [*self.features, *history.FEATURES], self.fit_weight[rows], parameters
        )

        # One offset undoes the sampling: over all training cell-days, as many fires are expected as burned.
        score, cell_days = scorer(table), table["weight"].to_numpy()[seen]
        offset = brentq(lambda shift: expit(score[seen] + shift) @ cell_days - len(fires), -50, 50)
        return scorer, offset, expit(score + offset)


def _outbreak_neighbours(grid: Grid, fires: pd.DataFrame) -> sparse.csr_array:
    """Link each fire, in order of date, to itself and the others of its outbreak."""
    x_m, y_m = (axis[fires["cell"]] for axis in grid.centres_m)
    day = fires["date"].to_numpy().astype("datetime64[D]").astype(int)
    box = np.column_stack([x_m / OUTBREAK_M, y_m / OUTBREAK_M, day / OUTBREAK_DAYS])
    first, second = KDTree(box).query_pairs(1.001, p=np.inf, output_type="ndarray").T
    near = np.hypot(x_m[first] - x_m[second], y_m[first] - y_m[second]) <= OUTBREAK_M
    links = sparse.coo_array(
        (np.ones(near.sum()), (first[near], second[near])), shape=(len(fires), len(fires))
    )
    return sparse.csr_array(links + links.T + sparse.eye_array(len(fires)))
