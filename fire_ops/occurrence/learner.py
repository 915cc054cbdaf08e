"""The default learner: boosted trees on top of a logistic regression.

Trees flatten in weather beyond their training, which is when a map matters most. The regression keeps rising
there, and the trees add what it misses. Both are constrained, so that drier weather never lowers the score.

LightGBM and Numba take a second to import, so only the functions that need trees import them.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from pydantic import TypeAdapter
from scipy.optimize import minimize
from scipy.special import expit

from fire_ops.features.cells import Columns
from fire_ops.occurrence import history

if TYPE_CHECKING:
    import lightgbm as lgb
    import optuna

    from fire_ops.occurrence.trees import TreeScorer

FIRST_GUESS = {
    "num_iterations": 300,
    "learning_rate": 0.02,
    "num_leaves": 8,
    "min_data_in_leaf": 100,
    "lambda_l2": 30.0,
    "feature_fraction": 0.3,
}
_FIXED = {
    "bagging_fraction": 0.7,
    "bagging_freq": 1,
    "max_bin": 63,
    "feature_pre_filter": False,
}
RISING = {
    *("ffmc", "dmc", "dc", "isi", "bui", "fwi", "kbdi_mm", "vpd_max_hpa", "days_since_rain"),
    *("wind_mean_ms", "wind_max_ms", "gust_max_ms", "noon_wind_ms"),
    *("fwi_anomaly", "isi_anomaly", "vpd_anomaly"),
    *("fwi_season_anomaly", "dc_season_anomaly", "temperature_season_anomaly"),
    *("wind_season_anomaly", "temperature_10d_season_anomaly"),
    *("fuel_share", "fuel_share_around", "shrub_share", *history.DENSITIES),
}
FALLING = {
    *("humidity_min_pct", "humidity_mean_pct", "noon_humidity_pct", "humidity_season_anomaly"),
    *("humidity_mean_season_anomaly", "humidity_min_10d_pct", "humidity_10d_season_anomaly"),
    *("rain_mm", "noon_rain_mm", "rain_3d_mm", "rain_10d_mm", "rain_30d_mm"),
}
SCALES: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "linear": lambda values: values,
    "log": lambda values: np.log1p(np.maximum(values, 0)),
    "log_share": lambda values: np.log(values + 0.02),
}
LINEAR_TERMS = {
    **dict.fromkeys(history.DENSITIES, "linear"),
    **dict.fromkeys(("fwi_anomaly", "vpd_anomaly", "fwi_season_anomaly", "dc_season_anomaly"), "linear"),
    **dict.fromkeys(("humidity_season_anomaly", "temperature_season_anomaly", "ffmc"), "linear"),
    **dict.fromkeys(("humidity_mean_season_anomaly", "humidity_10d_season_anomaly"), "linear"),
    **dict.fromkeys(("wind_season_anomaly", "temperature_10d_season_anomaly"), "linear"),
    **dict.fromkeys(("fwi", "isi", "rain_3d_mm", "days_since_rain", "slope_deg"), "log"),
    **dict.fromkeys(("fuel_share", "fuel_share_around", "shrub_share"), "log_share"),
}
RIDGE = 3.0


class Term(NamedTuple):
    """One feature of the regression, with its scale and coefficient."""

    feature: str
    scale: str
    coefficient: float
    mean: float

    def __call__(self, columns: Columns) -> np.ndarray:
        return self.coefficient * (SCALES[self.scale](np.asarray(columns[self.feature])) - self.mean)


class Regression(NamedTuple):
    """A logistic regression on a few scaled features."""

    terms: tuple[Term, ...]
    intercept: float

    @classmethod
    def fit(cls, table: pd.DataFrame, weights: np.ndarray, scales: Mapping[str, str]) -> Self:
        """Fit a ridge logistic regression whose coefficients keep the signs of `RISING` and `FALLING`."""
        design = np.column_stack(
            [SCALES[scale](table[name].to_numpy(float)) for name, scale in scales.items()]
        )
        mean, spread = design.mean(axis=0), design.std(axis=0).clip(1e-6)
        standard, fire = (design - mean) / spread, table["fire"].to_numpy(float)

        def loss_and_gradient(parameters: np.ndarray) -> tuple[float, np.ndarray]:
            slopes, score = parameters[1:], parameters[0] + standard @ parameters[1:]
            error = weights * (expit(score) - fire)
            loss = weights @ (np.logaddexp(0, score) - fire * score) + RIDGE / 2 * slopes @ slopes
            return loss, np.r_[error.sum(), error @ standard + RIDGE * slopes]

        signs = [(0 if name in RISING else None, 0 if name in FALLING else None) for name in scales]
        best = minimize(
            loss_and_gradient, np.zeros(len(scales) + 1), jac=True, bounds=[(None, None), *signs]
        ).x
        terms = map(Term, scales, scales.values(), (best[1:] / spread).tolist(), mean.tolist())
        return cls(tuple(terms), float(best[0]))

    def __call__(self, columns: Columns) -> np.ndarray:
        return self.intercept + np.sum([term(columns) for term in self.terms], axis=0, dtype=float)


class Scorer:
    """Log-odds of a fire, up to a constant."""

    def __init__(self, regression: Regression, booster: "lgb.Booster") -> None:
        self.regression, self.booster = regression, booster

    @staticmethod
    def space(trial: "optuna.Trial") -> dict[str, Any]:
        from fire_ops.occurrence.trees import MAX_LEAVES

        return {
            "num_iterations": trial.suggest_int("num_iterations", 200, 600),
            "learning_rate": trial.suggest_float("learning_rate", 0.01, 0.04, log=True),
            "num_leaves": trial.suggest_int("num_leaves", 4, MAX_LEAVES, log=True),
            "min_data_in_leaf": trial.suggest_int("min_data_in_leaf", 30, 300, log=True),
            "lambda_l2": trial.suggest_float("lambda_l2", 10, 100, log=True),
            "feature_fraction": trial.suggest_float("feature_fraction", 0.15, 0.5),
        }

    @classmethod
    def fitter(
        cls, table: pd.DataFrame, features: Sequence[str], weights: np.ndarray
    ) -> Callable[[Mapping[str, Any]], Self]:
        """Fit the regression and bin the rows, which all trials share, and return a function that fits the trees."""
        names = [*features, *(name for name in history.DENSITIES if name in table)]
        regression = Regression.fit(
            table, weights, {name: s for name, s in LINEAR_TERMS.items() if name in names}
        )
        signs = [(name in RISING) - (name in FALLING) for name in names]
        fixed = {**_FIXED, "monotone_constraints": signs}
        return cls.on_top_of(regression, table[names], table["fire"], weights, fixed)

    @classmethod
    def on_top_of(
        cls, regression: Regression, table: pd.DataFrame, fire: ArrayLike, weights: np.ndarray, fixed: Mapping
    ) -> Callable[[Mapping[str, Any]], Self]:
        """Bin the rows, and return a function that fits trees to what the regression misses."""
        import lightgbm as lgb

        from fire_ops.occurrence.trees import REPEATABLE

        fixed = {**REPEATABLE, **fixed}
        rows = lgb.Dataset(
            table, np.asarray(fire), weight=weights, init_score=regression(table), params=fixed
        )
        return lambda parameters: cls(regression, lgb.train({**fixed, **parameters}, rows))

    @cached_property
    def _trees(self) -> "TreeScorer":
        from fire_ops.occurrence.trees import TreeScorer

        return TreeScorer(self.booster)

    def __call__(self, columns: Columns) -> np.ndarray:
        return self.regression(columns) + self._trees(columns)

    def contributions(self, table: pd.DataFrame) -> pd.DataFrame:
        """Return SHAP values against the mean training row. Those of the regression are its centred terms."""
        names = self.booster.feature_name()
        of_trees = np.asarray(self.booster.predict(table[names], pred_contrib=True, num_threads=1))
        values = pd.DataFrame(of_trees[:, :-1], table.index, names)
        for term in self.regression.terms:
            values[term.feature] += term(table)
        return values

    def save(self, folder: Path) -> None:
        (folder / "regression.json").write_bytes(TypeAdapter(Regression).dump_json(self.regression))
        self.booster.save_model(folder / "trees.txt")

    @classmethod
    def load(cls, folder: Path) -> Self:
        import lightgbm as lgb

        regression = TypeAdapter(Regression).validate_json((folder / "regression.json").read_bytes())
        return cls(regression, lgb.Booster(model_str=(folder / "trees.txt").read_text(encoding="utf-8")))
