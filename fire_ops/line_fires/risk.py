"""The line classes: ignitions times the chance of a large fire, ranked among the reference years' km-days."""

from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from fire_ops.errors import FireOpsError
from fire_ops.line_fires.model import LineFireModel
from fire_ops.schema.classes import HIGH, LOW, MODERATE, UNKNOWN

SHARES = np.linspace(0, 1, 1001)


class RiskScale(NamedTuple):
    """How `line_risk_per_km` is spread over the reference years. It holds for one pair of models."""

    quantiles: tuple[float, ...]
    """The risk at each of `SHARES`."""

    @classmethod
    def of(cls, ignition: LineFireModel, size: LineFireModel, km_days: pd.DataFrame) -> Self:
        """Take the reference years' `Network.km_days`, with their features."""
        risk = ignition.on_rows(km_days) * size.on_rows(km_days)
        if not (known := np.isfinite(risk)).any():
            raise FireOpsError(
                "No line has a risk in the reference years: check their weather and the layers."
            )
        weights = km_days["exposure"].to_numpy()[known]
        return cls(tuple(np.quantile(risk[known], SHARES, weights=weights, method="inverted_cdf").tolist()))

    def percentile(self, risk: np.ndarray) -> np.ndarray:
        """Return the percentage of the reference km-days with a lower risk."""
        return np.interp(risk, self.quantiles, 100 * SHARES)

    def classify(self, risk: np.ndarray, low_share: float, high_share: float) -> np.ndarray:
        """Return the line class. Low and High each hold their share of the reference km-days."""
        moderate_from, high_from = np.interp([low_share, 1 - high_share], SHARES, self.quantiles)
        conditions = [np.isnan(risk), risk >= high_from, risk >= moderate_from]
        return np.select(conditions, [UNKNOWN, HIGH, MODERATE], LOW).astype(np.int8)
