"""The lightning model that is served: fitted from records, saved to a folder, and scoring a table of days."""

import logging
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from pydantic import TypeAdapter
from safetensors.torch import load_file, save_file

from fire_ops.errors import FireOpsError
from fire_ops.lightning.density import FlowDensity
from fire_ops.lightning.dryness import Dryness
from fire_ops.lightning.encoding import ContextEncoder, WeatherEncoder
from fire_ops.lightning.intervals import Estimate, auc
from fire_ops.lightning.lift import Lift, comparable_days
from fire_ops.lightning.mci import LOWEST_MCI, mci
from fire_ops.lightning.recipes import Settings, default_flows, paper_flow
from fire_ops.lightning.records import Split, years_of
from fire_ops.lightning.sites import SiteWeather
from fire_ops.lightning.support import Support
from fire_ops.lightning.variables import NEARBY, PLACE, require_columns

log = logging.getLogger(__name__)

CARD_FILE, WEIGHTS_FILE = "lightning.json", "flow.safetensors"
OWN_WEATHER = "records"
"""The weather source of a model whose records brought their own."""


@dataclass(frozen=True)
class Card:
    """Everything but the flow's weights."""

    settings: Settings
    seed: int
    weather_source: str
    training_records: int
    last_year: int
    weather: WeatherEncoder
    context: ContextEncoder | None
    calibration_nll: list[float]
    support: Support
    dryness: Dryness
    lift: Lift | None
    lift_auc: Estimate | None
    """On the calibration years."""

    @property
    def published_lift(self) -> Lift | None:
        """Lift, unless its skill could be chance."""
        return self.lift if self.lift_auc and self.lift_auc.low > 0.5 else None


@dataclass(frozen=True)
class LightningModel:
    """A trained density of the weather of lightning fires, with the card that says how to use it."""

    card: Card
    density: FlowDensity

    @classmethod
    def fit(cls, split: Split, weather: SiteWeather | None, settings: Settings) -> "LightningModel":
        """Learn from the training years and calibrate on the next. Without `weather` there is no lift."""
        if weather and settings.method == "default":
            _, seeds = default_flows(split.training, weather, settings)
        else:
            seeds = paper_flow(split.training, settings, increments=settings.method == "default")
        return cls.calibrated(seeds, split, weather, settings)

    @classmethod
    def calibrated(
        cls, seeds: FlowDensity, split: Split, weather: SiteWeather | None, settings: Settings
    ) -> "LightningModel":
        """Complete the representative one of the trained `seeds`."""
        fires, calibration, _ = split
        density = seeds.representative(calibration)
        lift, lift_auc = _lift_and_skill(split, weather) if weather else (None, None)
        card = Card(
            settings=settings,
            seed=density.flow.seeds[0],
            weather_source=weather.source if weather else OWN_WEATHER,
            training_records=len(fires),
            last_year=years_of(calibration)[-1],
            weather=density.weather,
            context=density.context,
            calibration_nll=_served_nll(density, calibration).tolist(),
            support=Support.of(pd.concat([fires, calibration])),
            dryness=Dryness.of(fires),
            lift=lift,
            lift_auc=lift_auc,
        )
        if lift_auc and not card.published_lift:
            log.warning("Lift is not published: its AUC of %.2f (%.2f to %.2f) could be chance", *lift_auc)
        return cls(card, density)

    def score(self, days: pd.DataFrame, weather_source: str) -> pd.DataFrame:
        """`supported`, `mci`, `lift`, `dryness` and `side`, for `date`, place and the model's variables.

        Outside the supported seasons and area, or without complete weather, the scores are missing.
        """
        card = self.card
        if weather_source != card.weather_source:
            raise FireOpsError(
                f"This lightning model was fitted on weather from {card.weather_source}, not from "
                f"{weather_source}: train one on the weather that it will score."
            )
        needed = [*PLACE, *card.weather.variables, *(NEARBY if card.published_lift else [])]
        require_columns(days, ["date", *needed])
        supported = card.support.in_season(days["date"]) & days[PLACE].notna().to_numpy().all(axis=1)
        supported[supported] = card.support.in_area(days[supported])
        scored = supported & np.isfinite(days[needed].to_numpy(float)).all(axis=1)
        index, lift, dryness = np.full((3, len(days)), np.nan)
        if scored.any():
            known = days[scored]
            index[scored] = self.mci(known)
            dryness[scored] = card.dryness(known)
            lift[scored] = card.published_lift(known) if card.published_lift else np.nan
        codes = np.select([~scored, index >= LOWEST_MCI["moderate"], dryness > 0], [-1, 1, 2], default=0)
        side = pd.Categorical.from_codes(codes, ["wet", "typical", "dry"])
        scores = {"supported": supported, "mci": index, "lift": lift, "dryness": dryness, "side": side}
        return pd.DataFrame(scores, index=days.index)

    def mci(self, days: pd.DataFrame) -> np.ndarray:
        """MCI without the mask, for days with complete weather."""
        return mci(_served_nll(self.density, days), np.array(self.card.calibration_nll))

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        save_file(self.density.flow.state_dict(), folder / WEIGHTS_FILE)
        (folder / CARD_FILE).write_bytes(TypeAdapter(Card).dump_json(self.card))

    @classmethod
    def load(cls, folder: Path) -> "LightningModel":
        card = TypeAdapter(Card).validate_json((folder / CARD_FILE).read_bytes())
        density = FlowDensity.untrained(card.weather, card.context, card.settings.size, [card.seed])
        density.flow.load_state_dict(load_file(folder / WEIGHTS_FILE))
        return cls(card, density)


def _served_nll(density: FlowDensity, days: pd.DataFrame) -> np.ndarray:
    """Without noise, so that a day's score depends on its weather alone."""
    return density.nll(density.weather.steps.dequantise(days, seed=None))[0]


def _lift_and_skill(split: Split, weather: SiteWeather) -> tuple[Lift, Estimate]:
    fires, calibration, _ = split
    lift = Lift.of(fires, comparable_days(fires, weather, years_of(fires)))
    ordinary = comparable_days(calibration, weather, years_of(calibration))
    return lift, auc(lift(calibration), lift(ordinary), calibration, ordinary)
