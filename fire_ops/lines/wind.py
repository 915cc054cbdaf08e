"""Wind as a local percentile: gridded weather smooths peaks away, and a line is built for its own climate."""

import numpy as np

PERCENTILES = np.r_[0:990:10, 990:1001] / 10
"""Finer at the top, where lines fail."""


def wind_quantiles(wind_max_ms: np.ndarray) -> np.ndarray:
    """Return the wind at each of `PERCENTILES`, from days along the first axis. The sea stays NaN."""
    quantiles = np.full((len(PERCENTILES), *wind_max_ms.shape[1:]), np.nan, np.float32)
    known = np.isfinite(wind_max_ms).any(axis=0)
    quantiles[:, known] = np.nanpercentile(wind_max_ms[:, known], PERCENTILES, axis=0)
    return quantiles


def wind_percentile(wind_max_ms: np.ndarray, quantiles: np.ndarray) -> np.ndarray:
    """Return the highest percentile that each point's wind exceeds."""
    exceeded = (wind_max_ms > quantiles).sum(axis=0)
    percentile = PERCENTILES[np.maximum(exceeded - 1, 0)]
    return np.where(np.isnan(wind_max_ms + quantiles[0]), np.nan, percentile).astype(np.float32)
