"""How the paper's flow and the default one are trained."""

import math
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import pandas as pd

from fire_ops.lightning.density import FlowDensity
from fire_ops.lightning.dequantise import RecordingSteps, rain_parts_mm
from fire_ops.lightning.encoding import ContextEncoder, WeatherEncoder
from fire_ops.lightning.flow import FlowSize
from fire_ops.lightning.lift import Lift, comparable_days
from fire_ops.lightning.records import ordinary_days, years_of
from fire_ops.lightning.sites import SiteWeather
from fire_ops.lightning.training import Schedule
from fire_ops.lightning.variables import DROUGHT, RAIN_WINDOWS, TEMPERATURES, same_day_weights

# Ordinary days come from all seasons: a few summers alone hold too few wet spells and droughts.
ORDINARY_WITHIN_DAYS, ORDINARY_SCATTER_DEG = 180, 0.4
# Lift's penalty flattens it, and the power undoes that. The cap keeps a few days from filling the draw.
LIFT_POWER, HIGHEST_LIFT = 1.4, 20
PLACE_FREQUENCIES = (2, 4, 8)
FULL_DROUGHT_MM = 203.2
# How far `_jittered` moves a day: uniformly for the date, and by these standard deviations for the rest.
JITTER_DAYS = 15
JITTER_COMMON_C, JITTER_WINDOW_C = 0.8, 0.25
JITTER_LOGIT_DROUGHT, JITTER_LOG_RAIN = 0.4, 0.25

# One epoch each: the rows are jittered copies, so none is seen twice.
ON_ORDINARY_DAYS = Schedule(
    epochs=1, batch_rows=512, learning_rate=5e-3, weight_decay=0.5, mismatch_weight=0, anneal=True
)
ON_FIRES = Schedule(epochs=1, batch_rows=512, anneal=True)


@dataclass(frozen=True)
class Settings:
    """The defaults were chosen on the training and calibration years of Oregon and Castilla-La Mancha."""

    method: Literal["default", "paper"] = "default"
    seeds: int = 3
    size: FlowSize = field(default_factory=FlowSize)
    paper: Schedule = field(default_factory=Schedule)
    ordinary_days: int = 360_000
    on_ordinary_days: Schedule = ON_ORDINARY_DAYS
    copies_of_each_fire: int = 10
    fire_like_days: int = 40_000
    on_fires: Schedule = ON_FIRES


QUICK = Settings(
    seeds=1,
    size=FlowSize(layers=2, hidden=32),
    paper=Schedule(epochs=30, patience=5),
    ordinary_days=120_000,
    fire_like_days=10_000,
)
"""Trains in seconds, and scores faster."""


def paper_flow(
    fires: pd.DataFrame, settings: Settings, *, conditional: bool = True, increments: bool = False
) -> FlowDensity:
    """PO-STCNF-CM, from the fires alone."""
    weather = WeatherEncoder.of(fires, RecordingSteps.of(fires), increments=increments)
    context = ContextEncoder.of(fires) if conditional else None
    start = FlowDensity.untrained(weather, context, settings.size, range(settings.seeds))
    return start.selected_and_refitted(fires, settings.paper)


def default_flows(
    fires: pd.DataFrame, weather: SiteWeather, settings: Settings
) -> tuple[FlowDensity, FlowDensity]:
    """The flow of ordinary days at the fires' places, and that flow after it has seen the fires."""
    steps, weights = RecordingSteps.of(fires), same_day_weights(fires)
    years = range(weather.first_year, years_of(fires).stop)
    per_fire = math.ceil(settings.ordinary_days / len(fires))
    days = ordinary_days(fires, weather, per_fire, ORDINARY_WITHIN_DAYS, years, ORDINARY_SCATTER_DEG)
    encoder = WeatherEncoder.of(days, steps, increments=True)
    context = ContextEncoder.of(fires, PLACE_FREQUENCIES)
    start = FlowDensity.untrained(encoder, context, settings.size, range(settings.seeds))
    ordinary = start.trained_on(_jittered(days, steps), weights[days["fire"]], settings.on_ordinary_days)
    copies = np.arange(len(fires)).repeat(settings.copies_of_each_fire)
    alike = _fire_like(days, fires, weather, settings.fire_like_days)
    rows = _jittered(pd.concat([fires.iloc[copies], alike], ignore_index=True), steps)
    row_weights = np.r_[weights[copies], np.full(len(alike), weights.mean())]
    return ordinary, ordinary.trained_on(rows, row_weights, settings.on_fires)


def _fire_like(days: pd.DataFrame, fires: pd.DataFrame, weather: SiteWeather, count: int) -> pd.DataFrame:
    """Ordinary days drawn by their lift. They have the fires' kind of weather, but not only the fires' years."""
    lift = Lift.of(fires, comparable_days(fires, weather, years_of(fires)))(days)
    chance = same_day_weights(fires)[days["fire"]] * lift.clip(max=HIGHEST_LIFT) ** LIFT_POWER
    return days.iloc[np.random.default_rng(0).choice(len(days), count, p=chance / chance.sum())]


def _jittered(days: pd.DataFrame, steps: RecordingSteps) -> pd.DataFrame:
    """Plausible neighbours of real days. Dry stays dry, and wet stays wet.

    A decade holds only ten summers. Without this, the flow learns the slow variables of each by heart.
    """
    generator, count = np.random.default_rng(0), len(days)
    shift_days = generator.integers(-JITTER_DAYS, JITTER_DAYS + 1, count).astype("timedelta64[D]")
    # The day's three temperatures move together, since the mean lies between the extremes.
    by_window_c = generator.normal(0, JITTER_WINDOW_C, (count, 3))[:, [0, 0, 0, 1, 2]]
    factors = generator.lognormal(0, [JITTER_LOGIT_DROUGHT, *[JITTER_LOG_RAIN] * 5], (count, 6))
    rain_mm, drought = rain_parts_mm(days), days[DROUGHT].to_numpy() / FULL_DROUGHT_MM
    rain_mm = np.where(
        rain_mm > steps.rain_mm / 2, (rain_mm * factors[:, 1:]).clip(min=steps.rain_mm), rain_mm
    )

    jittered = days.assign(date=days["date"] + shift_days, rain_mm=rain_mm[:, 0])
    jittered[TEMPERATURES] += by_window_c + generator.normal(0, JITTER_COMMON_C, (count, 1))
    jittered[RAIN_WINDOWS] = rain_mm[:, 1:].cumsum(axis=1)
    jittered[DROUGHT] = FULL_DROUGHT_MM * drought * factors[:, 0] / (drought * factors[:, 0] + 1 - drought)
    return jittered
