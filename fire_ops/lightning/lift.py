"""Lift: how much more typical the weather is of lightning-fire days than of ordinary days there and then.

Both classes weigh the same and share their places and seasons, so a classifier's odds are that ratio.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression

from fire_ops.lightning.encoding import ContextEncoder, Scaling
from fire_ops.lightning.records import ordinary_days
from fire_ops.lightning.sites import SiteWeather
from fire_ops.lightning.variables import DROUGHT, NEARBY, RAIN, TEMPERATURES, same_day_weights

SAME_SEASON_DAYS = 7
ORDINARY_PER_FIRE = 20
INVERSE_PENALTY = 0.1
KNOTS = np.array([-1.5, 0, 1.5])  # In standard deviations.
REACH = 4  # Beyond it a feature's effect stays level, so that freak weather gives no freak lift.


@dataclass(frozen=True)
class Lift:
    """An additive logistic model, with a smooth curve for each feature."""

    context: ContextEncoder
    scaling: Scaling
    coefficients: list[float]
    intercept: float

    @classmethod
    def of(cls, fires: pd.DataFrame, ordinary: pd.DataFrame) -> "Lift":
        days, context = pd.concat([fires, ordinary]), ContextEncoder.of(fires)
        features = _features(days, context)
        scaling = Scaling.of(features)
        of_fires = same_day_weights(fires)
        of_ordinary = of_fires[ordinary["fire"]]
        weights = np.r_[of_fires, of_ordinary * of_fires.sum() / of_ordinary.sum()]
        is_fire = np.arange(len(days)) < len(fires)
        model = LogisticRegression(C=INVERSE_PENALTY, max_iter=1000)
        model.fit(_curves(scaling(features)), is_fire, sample_weight=weights)
        return cls(context, scaling, model.coef_[0].tolist(), float(model.intercept_[0]))

    def __call__(self, days: pd.DataFrame) -> np.ndarray:
        return np.exp(
            _curves(self.scaling(_features(days, self.context))) @ self.coefficients + self.intercept
        )


def comparable_days(fires: pd.DataFrame, weather: SiteWeather, years: range | None) -> pd.DataFrame:
    """The ordinary days that lift is trained and judged against."""
    return ordinary_days(fires, weather, ORDINARY_PER_FIRE, SAME_SEASON_DAYS, years)


def _features(days: pd.DataFrame, context: ContextEncoder) -> np.ndarray:
    _, high, low, last_10, last_30 = days[TEMPERATURES].to_numpy(float).T
    rain, rain_before, near_high, near_low, near_high_before, near_low_before = days[NEARBY].to_numpy(float).T
    return np.column_stack(
        (
            *(high - last_10, low - last_10, high - low, last_10 - last_30, last_10),
            *(days[DROUGHT], np.log1p(days[RAIN].clip(lower=0)), np.sqrt(rain), np.sqrt(rain_before)),
            *(near_high, near_low, near_high_before, near_low_before),
            *(near_high - near_low, near_high - near_high_before, context(days)),
        )
    )


def _curves(scaled: np.ndarray) -> np.ndarray:
    """Each feature itself, and a bump of it at each knot."""
    scaled = scaled.clip(-REACH, REACH)
    return np.hstack([scaled, *(np.exp(-((scaled - knot) ** 2) / 2) for knot in KNOTS)])
