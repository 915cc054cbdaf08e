"""Spread recorded values over their recording step.

Dry days are a point mass and a derived mean lies on a plane, so without this any likelihood can be faked.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from fire_ops.lightning.variables import DROUGHT, RAIN_WINDOWS, TEMPERATURES

HUNDREDTH_INCH_MM = 0.254
FINEST_STEP = 0.1
TEMPERATURE_STEPS_C = (1.0, 5 / 9, 0.5)
RAIN_STEPS_MM = (1.0, 0.5, HUNDREDTH_INCH_MM, 0.2)


@dataclass(frozen=True)
class RecordingSteps:
    """The resolution of the instruments. Continuous weather, such as a reanalysis, gets 0.1."""

    temperature_c: float
    rain_mm: float

    @classmethod
    def of(cls, days: pd.DataFrame) -> "RecordingSteps":
        extremes_c = days[["temperature_max_c", "temperature_min_c"]].to_numpy().ravel()
        rain_mm = days[["rain_mm", "rain_prev1d_mm"]].to_numpy().ravel()
        return cls(
            _coarsest_step(extremes_c, TEMPERATURE_STEPS_C),
            _coarsest_step(rain_mm[rain_mm >= FINEST_STEP], RAIN_STEPS_MM),
        )

    def dequantise(self, days: pd.DataFrame, seed: int | None) -> pd.DataFrame:
        """Add seeded uniform noise. Without a seed take each step's middle, so that scores are repeatable."""

        def noise(columns: int) -> np.ndarray:
            return np.full(columns, 0.5) if seed is None else generator.random((len(days), columns))

        generator = np.random.default_rng(seed)
        temperatures_c = days[TEMPERATURES].to_numpy(float) + self.temperature_c * (noise(5) - 0.5)
        # The windows overlap: the noise goes on their separate parts, so that they still nest.
        parts_mm = rain_parts_mm(days).clip(min=0) + self.rain_mm * noise(5)
        spread = dict(zip(TEMPERATURES, temperatures_c.T, strict=True))
        spread |= dict(zip(RAIN_WINDOWS, parts_mm[:, 1:].cumsum(axis=1).T, strict=True))
        spread["rain_mm"] = parts_mm[:, 0]
        if DROUGHT in days:
            spread[DROUGHT] = days[DROUGHT].to_numpy(float).clip(min=0) + HUNDREDTH_INCH_MM * noise(1)[..., 0]
        return days.assign(**spread)


def rain_parts_mm(days: pd.DataFrame) -> np.ndarray:
    """Rain of the day itself, and of 1, 2-3, 4-10 and 11-30 days before."""
    return np.c_[days["rain_mm"], np.diff(days[RAIN_WINDOWS].to_numpy(float), axis=1, prepend=0)]


def _coarsest_step(values: np.ndarray, steps: tuple[float, ...]) -> float:
    """The first step of which nine values in ten are a multiple, once converted and rounded to 0.1."""
    for step in steps:
        on_step = np.abs(values - step * np.round(values / step)) <= 0.51 * FINEST_STEP
        if on_step.sum() > 0.9 * len(values):
            return step
    return FINEST_STEP
