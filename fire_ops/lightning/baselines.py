"""The statistical baselines of Table 3. They get the flows' weights, dequantisations and held-back dates."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist
from scipy.special import logsumexp
from sklearn.mixture import GaussianMixture
from threadpoolctl import threadpool_limits

from fire_ops.lightning.density import encoded_draws, latest_dates
from fire_ops.lightning.encoding import WeatherEncoder
from fire_ops.lightning.variables import same_day_weights

COMPONENTS = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32)
RIDGES = (1e-6, 1e-4, 1e-3, 1e-2, 0.03, 0.1, 0.3)
BANDWIDTHS = tuple(np.geomspace(0.05, 1.5, 16).round(3).tolist())
MIXTURE_ROWS = 6000

LogDensity = Callable[[np.ndarray], np.ndarray]
Fit = Callable[[np.ndarray, np.ndarray, Any, int], LogDensity]
"""From encoded draws, weights, a setting and a seed."""


@dataclass(frozen=True)
class Baseline:
    """An unconditional density for each seed, and the setting that tuning chose."""

    weather: WeatherEncoder
    fitted: list[LogDensity]
    setting: Any

    def nll(self, dequantised: pd.DataFrame) -> np.ndarray:
        values, log_jacobian = self.weather(dequantised)
        return -np.stack([log_density(values) for log_density in self.fitted]) - log_jacobian


def gaussian(fires: pd.DataFrame, encoder: WeatherEncoder, seeds: Sequence[int]) -> Baseline:
    """Fit one Gaussian to the fires' weather, with a tuned ridge."""
    return _tuned(_mixture, [(1, ridge) for ridge in RIDGES], fires, encoder, seeds)


def mixture(fires: pd.DataFrame, encoder: WeatherEncoder, seeds: Sequence[int]) -> Baseline:
    """Fit a Gaussian mixture to the fires' weather, with a tuned size and ridge."""
    most = (~latest_dates(fires)).sum() / len(encoder.variables)
    settings = [(count, ridge) for count in COMPONENTS for ridge in RIDGES if count <= most]
    return _tuned(_mixture, settings, fires, encoder, seeds)


def kernel_density(fires: pd.DataFrame, encoder: WeatherEncoder, seeds: Sequence[int]) -> Baseline:
    """Fit a kernel density to the fires' weather, with a tuned bandwidth."""
    return _tuned(_kernels, BANDWIDTHS, fires, encoder, seeds)


def _tuned(
    fit: Fit, settings: Sequence[Any], fires: pd.DataFrame, encoder: WeatherEncoder, seeds: Sequence[int]
) -> Baseline:
    draws, weights, held_back = encoded_draws(encoder, fires), same_day_weights(fires), latest_dates(fires)

    def likelihood(setting: Any) -> float:
        log_density = fit(draws[:, ~held_back], weights[~held_back], setting, seeds[0])
        return log_density(draws[0, held_back]) @ weights[held_back]

    # These fits are too small to share out, and on a busy machine threads spin while they wait for each other.
    with threadpool_limits(1):
        best = max(settings, key=likelihood)
        return Baseline(encoder, [fit(draws, weights, best, seed) for seed in seeds], best)


def _mixture(draws: np.ndarray, weights: np.ndarray, setting: tuple[int, float], seed: int) -> LogDensity:
    """scikit-learn's mixture takes no weights, so the rows are repeated in proportion to theirs."""
    generator = np.random.default_rng(seed)
    count = max(MIXTURE_ROWS, len(weights))
    rows = np.searchsorted(weights.cumsum() / weights.sum(), (np.arange(count) + generator.random()) / count)
    model = GaussianMixture(setting[0], reg_covar=setting[1], max_iter=500, random_state=seed)
    return model.fit(draws[np.arange(count) % len(draws), rows]).score_samples


def _kernels(draws: np.ndarray, weights: np.ndarray, bandwidth: float, seed: int) -> LogDensity:
    """Exact sums: scikit-learn's trees lose the far tails, which decide a mean NLL."""
    centres = draws[seed % len(draws)]
    log_weights = np.log(weights / weights.sum()) - centres.shape[1] / 2 * np.log(2 * np.pi * bandwidth**2)

    def log_density(values: np.ndarray) -> np.ndarray:
        chunks = np.array_split(values, 1 + len(values) // 1000)
        exponents = (
            log_weights - cdist(each, centres, "sqeuclidean") / (2 * bandwidth**2) for each in chunks
        )
        return np.concatenate([logsumexp(each, axis=1) for each in exponents])

    return log_density
