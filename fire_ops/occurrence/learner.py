"""The default learner: boosted trees on top of a logistic regression.

Trees flatten in weather beyond their training, which is when a map matters most. The regression keeps rising
there, and the trees add what it misses. Both are constrained, so that drier weather never lowers the score.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple, Self

import lightgbm as lgb
import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import expit

from fire_ops.occurrence import history
from fire_ops.occurrence.trees import TreeScorer

Columns = Mapping[str, np.ndarray]

TREE_PARAMETERS = {
    "num_iterations": 300,
    "learning_rate": 0.02,
    "num_leaves": 8,
    "min_data_in_leaf": 100,
    "lambda_l2": 30,
    "feature_fraction": 0.3,
    "bagging_fraction": 0.7,
    "bagging_freq": 1,
    "max_bin": 63,
}
RISING = {
    *("ffmc", "dmc", "dc", "isi", "bui", "fwi", "kbdi_mm", "vpd_max_hpa", "days_since_rain"),
    *("wind_mean_ms", "wind_max_ms", "gust_max_ms", "noon_wind_ms"),
    *("fwi_anomaly", "isi_anomaly", "vpd_anomaly"),
    *("fwi_season_anomaly", "dc_season_anomaly", "temperature_season_anomaly"),
    *("fuel_share", "fuel_share_around", "shrub_share", *history.FEATURES),
}
FALLING = {
    *("humidity_min_pct", "humidity_mean_pct", "noon_humidity_pct", "humidity_season_anomaly"),
    *("rain_mm", "noon_rain_mm", "rain_3d_mm", "rain_10d_mm", "rain_30d_mm"),
}
SCALES: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "linear": lambda values: values,
    "log": lambda values: np.log1p(np.maximum(values, 0)),
    "log_share": lambda values: np.log(values + 0.02),
}
LINEAR_TERMS = {
    **dict.fromkeys(history.FEATURES, "linear"),
    **dict.fromkeys(("fwi_anomaly", "vpd_anomaly", "fwi_season_anomaly", "dc_season_anomaly"), "linear"),
    **dict.fromkeys(("humidity_season_anomaly", "temperature_season_anomaly", "ffmc"), "linear"),
    **dict.fromkeys(("fwi", "isi", "rain_3d_mm", "days_since_rain", "slope_deg"), "log"),
    **dict.fromkeys(("fuel_share", "fuel_share_around", "shrub_share"), "log_share"),
}
RIDGE = 3.0


class Term(NamedTuple):
    feature: str
    scale: str
    coefficient: float


class Regression(NamedTuple):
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
        slopes = best[1:] / spread
        terms = (
            Term(name, scale, float(slope))
            for (name, scale), slope in zip(scales.items(), slopes, strict=True)
        )
        return cls(tuple(terms), float(best[0] - slopes @ mean))

    def __call__(self, columns: Columns) -> np.ndarray:
        parts = (
            term.coefficient * SCALES[term.scale](np.asarray(columns[term.feature])) for term in self.terms
        )
        return self.intercept + np.sum(list(parts), axis=0, dtype=float)


class Scorer:
    """Log-odds of a fire, up to a constant."""

    def __init__(self, regression: Regression, booster: lgb.Booster) -> None:
        self.regression, self.booster = regression, booster

    @classmethod
    def fit(
        cls, table: pd.DataFrame, features: Sequence[str], weights: np.ndarray, parameters: Mapping[str, Any]
    ) -> Self:
        regression = Regression.fit(table, weights, LINEAR_TERMS)
        settings = {
            "objective": "binary",
            "monotone_constraints": [(name in RISING) - (name in FALLING) for name in features],
            # One thread gives the same trees on any machine, and loses little on a table this small.
            "num_threads": 1,
            "deterministic": True,
            "force_col_wise": True,
            "verbose": -1,
            **parameters,
        }
        data = lgb.Dataset(table[list(features)], table["fire"], weight=weights, init_score=regression(table))
        return cls(regression, lgb.train(settings, data))

    @cached_property
    def _trees(self) -> TreeScorer:
        return TreeScorer(self.booster)

    def __call__(self, columns: Columns) -> np.ndarray:
        return self.regression(columns) + self._trees(columns)
