"""Densities of weather in physical units: the paper's flow and the default one, and how each is fitted."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import torch

from fire_ops.lightning.encoding import ContextEncoder, WeatherEncoder
from fire_ops.lightning.flow import Flow, FlowSize
from fire_ops.lightning.training import Examples, Schedule, best_device, select_epochs, train
from fire_ops.lightning.variables import same_day_weights

DRAWS = 8  # Dequantisations of the training days, so that no model learns one draw's noise.
HELD_BACK_SHARE = 0.2


@dataclass(frozen=True)
class FlowDensity:
    """A flow with its encoders. Without a context encoder it is unconditional."""

    weather: WeatherEncoder
    context: ContextEncoder | None
    flow: Flow

    @classmethod
    def untrained(
        cls, weather: WeatherEncoder, context: ContextEncoder | None, size: FlowSize, seeds: Sequence[int]
    ) -> "FlowDensity":
        return cls(
            weather, context, Flow(len(weather.variables), context.columns if context else 1, size, seeds)
        )

    def nll(self, dequantised: pd.DataFrame) -> np.ndarray:
        """Equation 4, the anomaly score `(seeds, rows)`."""
        values, log_jacobian = self.weather(dequantised)
        return -self.flow.log_density(_tensor(values), self._context(dequantised)).numpy() - log_jacobian

    def _examples(self, days: pd.DataFrame, weights: np.ndarray, schedule: Schedule) -> Examples:
        draws = encoded_draws(self.weather, days, min(DRAWS, schedule.epochs))
        return Examples(_tensor(draws), self._context(days), _tensor(weights))

    def trained_on(self, days: pd.DataFrame, weights: np.ndarray, schedule: Schedule) -> "FlowDensity":
        return replace(
            self, flow=train(self.flow, self._examples(days, weights, schedule), schedule, best_device())
        )

    def selected_and_refitted(self, fires: pd.DataFrame, schedule: Schedule) -> "FlowDensity":
        """The paper's procedure: choose the epochs on the latest training dates, then train anew on all."""
        examples, device = self._examples(fires, same_day_weights(fires), schedule), best_device()
        epochs = select_epochs(self.flow, examples, latest_dates(fires), schedule, device)
        return replace(self, flow=train(self.flow, examples, schedule, device, epochs))

    def representative(self, calibration: pd.DataFrame) -> "FlowDensity":
        """The seed with the best likelihood on the calibration records."""
        nll = self.nll(self.weather.steps.dequantise(calibration, seed=0))
        return replace(self, flow=self.flow.member(int(nll.mean(axis=1).argmin())))

    def _context(self, days: pd.DataFrame) -> torch.Tensor:
        return _tensor(self.context(days) if self.context else np.zeros((len(days), 1)))


def encoded_draws(encoder: WeatherEncoder, days: pd.DataFrame, draws: int = DRAWS) -> np.ndarray:
    """`(draws, rows, variables)`. Seed 0 is left for evaluation."""
    return np.stack([encoder(encoder.steps.dequantise(days, seed))[0] for seed in range(1, draws + 1)])


def latest_dates(fires: pd.DataFrame) -> np.ndarray:
    """The rows that tuning holds back from the training years: whole dates, the latest fifth."""
    dates = np.sort(fires["date"].unique())
    return (fires["date"] >= dates[int(len(dates) * (1 - HELD_BACK_SHARE))]).to_numpy()


def _tensor(values: np.ndarray) -> torch.Tensor:
    return torch.tensor(values, dtype=torch.float32)
