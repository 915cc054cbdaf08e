"""Weather and context as the models see them. Every parameter is fitted on training days only."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import torch

from fire_ops.errors import FireOpsError
from fire_ops.lightning.dequantise import HUNDREDTH_INCH_MM, RecordingSteps, rain_parts_mm
from fire_ops.lightning.variables import (
    DAYS_A_YEAR,
    DROUGHT,
    PLACE,
    RAIN,
    SECTOR,
    TEMPERATURES,
    require_columns,
    table_1_variables,
)

TAIL_POWER = 3  # Of the Lomax distribution that roughly fits wet amounts. The flow does the rest.


@dataclass(frozen=True)
class Scaling:
    """Columns to mean 0 and standard deviation 1. A constant column is only centred."""

    mean: list[float]
    spread: list[float]

    @classmethod
    def of(cls, values: np.ndarray) -> "Scaling":
        spread = values.std(axis=0)
        return cls(values.mean(axis=0).tolist(), np.where(spread > 1e-9, spread, 1).tolist())

    def __call__(self, values: np.ndarray) -> np.ndarray:
        return (values - self.mean) / self.spread


@dataclass(frozen=True)
class Amounts:
    """Columns that are often zero, mapped to nearly normal ones through a distribution function."""

    step: list[float]
    zero_share: list[float]
    mean_excess: list[float]

    @classmethod
    def of(cls, values: np.ndarray, step: np.ndarray) -> "Amounts":
        positive = values >= step
        mean_excess = (np.where(positive, values - step, 0).sum(axis=0) + 1) / (positive.sum(axis=0) + 1)
        return cls(step.tolist(), (1 - positive.mean(axis=0)).clip(0.01, 0.99).tolist(), mean_excess.tolist())

    def __call__(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Normal scores of dequantised amounts, and each row's log Jacobian."""
        step, zero_share = np.array(self.step), np.array(self.zero_share)
        scale = (TAIL_POWER - 1) * np.array(self.mean_excess)
        is_zero, stretch = values < step, 1 + (values - step).clip(min=0) / scale
        tail = np.where(is_zero, zero_share * values / step, (1 - zero_share) / stretch**TAIL_POWER)
        density = np.where(is_zero, zero_share / step, tail * TAIL_POWER / (scale * stretch))
        scores = np.where(is_zero, 1, -1) * torch.special.ndtri(torch.tensor(tail.clip(min=1e-30))).numpy()
        return scores, (np.log(density) + (scores**2 + np.log(2 * np.pi)) / 2).sum(axis=1)


@dataclass(frozen=True)
class WeatherEncoder:
    """The paper's log1p and scaling or, with `amounts`, the default model's non-overlapping variables."""

    variables: list[str]
    steps: RecordingSteps
    scaling: Scaling
    amounts: Amounts | None

    @classmethod
    def of(cls, days: pd.DataFrame, steps: RecordingSteps, *, increments: bool) -> "WeatherEncoder":
        encoder = cls(table_1_variables(days), steps, Scaling([0], [1]), None)
        spread = steps.dequantise(days, seed=0)
        if increments:
            amounts_mm = encoder._amounts_mm(spread)
            step_mm = np.array([steps.rain_mm] * len(RAIN) + [HUNDREDTH_INCH_MM])[: amounts_mm.shape[1]]
            encoder = replace(encoder, amounts=Amounts.of(amounts_mm, step_mm))
        return replace(encoder, scaling=Scaling.of(encoder(spread)[0]))

    def __call__(self, dequantised: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        """Encoded weather, and the log Jacobian that takes its density back to physical units."""
        if self.amounts:
            mean, high, low, last_10, last_30 = dequantised[TEMPERATURES].to_numpy(float).T
            middle = (high + low) / 2
            # These differences, like those of the rain windows, keep volumes: their Jacobian is 1.
            temperatures = np.c_[last_30, last_10 - last_30, middle - last_10, high - low, mean - middle]
            scores, log_jacobian = self.amounts(self._amounts_mm(dequantised))
            values = np.c_[temperatures, scores]
        else:
            values, is_rain = (
                dequantised[self.variables].to_numpy(float, copy=True),
                np.isin(self.variables, RAIN),
            )
            values[:, is_rain] = np.log1p(values[:, is_rain])
            log_jacobian = -values[:, is_rain].sum(axis=1)
        return self.scaling(values), log_jacobian - np.log(self.scaling.spread).sum()

    def _amounts_mm(self, days: pd.DataFrame) -> np.ndarray:
        return np.c_[rain_parts_mm(days), days[DROUGHT]] if DROUGHT in self.variables else rain_parts_mm(days)


@dataclass(frozen=True)
class ContextEncoder:
    """Scaled longitude and latitude, the sine and cosine of the day of the year, and one column a sector."""

    place: Scaling
    sectors: list[str]
    frequencies: tuple[int, ...]
    """Of further sines and cosines of the place, with which a network can resolve local climates."""

    @classmethod
    def of(cls, days: pd.DataFrame, frequencies: tuple[int, ...] = ()) -> "ContextEncoder":
        sectors = sorted(days[SECTOR].dropna().astype(str).unique()) if SECTOR in days else []
        return cls(Scaling.of(days[PLACE].to_numpy(float)), sectors, frequencies)

    @property
    def columns(self) -> int:
        return 4 + 4 * len(self.frequencies) + len(self.sectors)

    def __call__(self, days: pd.DataFrame) -> np.ndarray:
        angle = 2 * np.pi * days["date"].dt.day_of_year.to_numpy() / DAYS_A_YEAR
        place = self.place(days[PLACE].to_numpy(float))
        angles = np.column_stack([angle, *(frequency * place for frequency in self.frequencies)])
        context = np.c_[place, np.sin(angles), np.cos(angles)]
        return np.c_[context, self._sector_columns(days)] if self.sectors else context

    def _sector_columns(self, days: pd.DataFrame) -> np.ndarray:
        require_columns(days, [SECTOR])
        position = pd.Index(self.sectors).get_indexer(days[SECTOR].astype(str))
        if (position < 0).any():
            raise FireOpsError(
                f"The sector {str(days[SECTOR][position < 0].iloc[0])!r} is not among those of the training years "
                f"({', '.join(self.sectors)}): merge it with one of them, or use no sector."
            )
        return np.eye(len(self.sectors))[position]
