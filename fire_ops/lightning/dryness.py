"""Which way weather is atypical. MCI cannot tell: record drought scores as low as a flood."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from fire_ops.lightning.encoding import ContextEncoder
from fire_ops.lightning.variables import DROUGHT, same_day_weights


@dataclass(frozen=True)
class Dryness:
    """Standard deviations by which weather is hotter and drier than on fire days at that place and season."""

    context: ContextEncoder
    with_drought: bool
    usual: list[list[float]]
    """Regression of the signs of dryness on the context."""
    weights: list[float]

    @classmethod
    def of(cls, fires: pd.DataFrame) -> "Dryness":
        context, root_weights = ContextEncoder.of(fires), same_day_weights(fires)[:, None] ** 0.5
        design, signs = _design(fires, context), _signs(fires, DROUGHT in fires)
        usual = np.linalg.lstsq(design * root_weights, signs * root_weights)[0]
        departures = signs - design @ usual
        weights = 1 / departures.std(axis=0)
        return cls(
            context, DROUGHT in fires, usual.tolist(), (weights / (departures @ weights).std()).tolist()
        )

    def __call__(self, days: pd.DataFrame) -> np.ndarray:
        return (_signs(days, self.with_drought) - _design(days, self.context) @ self.usual) @ self.weights


def _design(days: pd.DataFrame, context: ContextEncoder) -> np.ndarray:
    return np.c_[np.ones(len(days)), context(days)]


def _signs(days: pd.DataFrame, with_drought: bool) -> np.ndarray:
    """Heat, lack of recent rain, lack of a month's rain, and the drought index."""
    lack = [-np.log1p((days["rain_mm"] + days[f"rain_prev{n}d_mm"]).clip(lower=0)) for n in (3, 30)]
    return np.column_stack([days["temperature_max_c"], *lack, *([days[DROUGHT]] if with_drought else [])])
