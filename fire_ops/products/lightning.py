"""A registered version of the lightning model, and the daily rasters from its champion."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cache, cached_property
from itertools import chain, groupby
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np
import pandas as pd
from pydantic import BaseModel
from scipy.spatial import KDTree

from fire_ops.errors import FireOpsError
from fire_ops.features.grid import Grid
from fire_ops.lightning.sites import LOOK_BACK_DAYS
from fire_ops.lightning.variables import DROUGHT, PLACE, SECTOR, positions_km
from fire_ops.products.base import Contents, Daily, Recipe
from fire_ops.products.features import FeatureGrid, WeatherNormals
from fire_ops.products.files import file_inputs
from fire_ops.products.layers import RegionGrid
from fire_ops.products.lightning_inputs import GRID, LightningInputs, grid_weather
from fire_ops.products.weather import Weather
from fire_ops.schema.classes import LIFT, LIFT_BREAKS, MCI, MCI_BREAKS, SIDE, SIDE_BREAKS, UNKNOWN, Level
from fire_ops.schema.days import DAY
from fire_ops.store import Provenance, formats, geotiff
from fire_ops.threads import side_by_side

if TYPE_CHECKING:
    from fire_ops.lightning.model import LightningModel
    from fire_ops.registry import Version

FACTS_FILE = "facts.json"
SIDE_CODES = {"wet": -1.0, "typical": 0.0, "dry": 1.0}
LAYERS = {
    "mci": "MCI, 0-100: how typical the weather is of past lightning fires, not how dangerous it is",
    "lift": "Lift: how many times as typical the weather is of lightning-fire days as of ordinary days",
    "side": "The side on which atypical weather lies: -1 wet, 0 typical, 1 dry",
}
STYLES = {
    "mci.qml": formats.qgis_style(MCI, MCI_BREAKS, highest=100.0),
    "lift.qml": formats.qgis_style(LIFT, LIFT_BREAKS, highest=np.inf),
    "side.qml": formats.qgis_style(SIDE, SIDE_BREAKS),
}


class Facts(BaseModel):
    """What a version was made from."""

    period: tuple[date, date]
    train_until: int
    """The flow has seen no later year. The rest of the period calibrates it."""
    reference_years: tuple[int, int]


@dataclass(frozen=True)
class LightningVersion:
    """A lightning model as the registry keeps it, with what it was trained on."""

    model: "LightningModel"
    facts: Facts

    @classmethod
    def load(cls, folder: Path) -> Self:
        from fire_ops.lightning.model import LightningModel  # torch takes seconds to import

        return cls(LightningModel.load(folder), Facts.model_validate_json((folder / FACTS_FILE).read_bytes()))

    def save(self, folder: Path) -> None:
        self.model.save(folder)
        (folder / FACTS_FILE).write_text(self.facts.model_dump_json())

    def predict(self, table: pd.DataFrame) -> pd.DataFrame:
        """Score rows of `date`, place and variables, from the kind of weather that the model was fitted on."""
        scores = self.model.score(table.assign(date=pd.to_datetime(table["date"])), self.weather_source)
        return scores.assign(side=scores["side"].astype(object).fillna("unknown"))

    @property
    def weather_source(self) -> str:
        return self.model.card.weather_source

    @property
    def sectors(self) -> list[str]:
        return context.sectors if (context := self.model.card.context) else []

    def require_setting(self, grid: Grid, reference_years: tuple[int, int]) -> None:
        """Any grid over the records will do. KBDI depends on the reference years' rain."""
        if self.weather_source == GRID and reference_years != self.facts.reference_years:
            raise FireOpsError(
                f"The lightning model was trained with dates.reference_years = {list(self.facts.reference_years)}"
                ": restore them, or train it again."
            )
        if not self.model.card.support.in_area(_cells(grid)).any():
            raise FireOpsError("The lightning model's records support no cell of this grid: train it again.")


class Patches(NamedTuple):
    """Supported cells that share a weather point and a sector. Each patch is scored once, at one of its cells."""

    places: pd.DataFrame
    of_cell: np.ndarray
    """Each cell's row in `places`, or -1 where it is masked."""


class LightningIndex(Daily):
    """The champion's view of each day's weather."""

    region_grid: RegionGrid
    weather: Weather
    weather_normals: WeatherNormals
    feature_grid: FeatureGrid

    @cached_property
    def inputs(self) -> LightningInputs:
        return LightningInputs(self.region_grid, self.weather, self.feature_grid)

    def first_day_needed(self, source: str, day: date) -> date:
        return self.inputs.look_back([day])[0] if source == self.weather.name else day

    @cached_property
    def champion(self) -> "Version":
        return self.context.registry.require_champion("lightning")

    @cached_property
    def model(self) -> LightningVersion:
        version, settings = self.context.registry.load(self.champion), self.inputs.settings
        version.require_setting(self.region_grid.grid, self.region.dates.reference_years)
        if version.weather_source != GRID and not settings.apply_to_grid:
            raise FireOpsError(
                f"The lightning champion was fitted on weather from {version.weather_source}, which differs from "
                "the grid's: train one on the grid, or accept that with lightning.apply_to_grid = true."
            )
        if version.sectors and not settings.sectors:
            raise FireOpsError(
                "The lightning champion needs sectors: set lightning.sectors, or train it again."
            )
        return version

    def recipes(self, days: Sequence[date]) -> dict[date, Recipe]:
        (first, last), weather_source = self.feature_grid.facts_of(
            self.champion,
            tuple[tuple[date, date], str],
            lambda: (self.model.facts.period, self.model.weather_source),
        )
        features, weather = (
            self.feature_grid.require(days),
            self.weather.require(self.inputs.look_back(days)),
        )
        setting = (
            self.champion.checksum,
            self.region_grid.digest(),
            file_inputs(self.inputs.settings.sectors),
        )
        return {
            day: self.recipe(
                (setting, record.digest, [weather[each].digest for each in self.inputs.look_back([day])]),
                **record.provenance,
                model=self.champion.name,
                model_version=self.champion.number,
                fitted_on_weather_from=weather_source,
                in_training=int(first <= day <= last),
            )
            for day, record in features.items()
        }

    def make(self, recipes: dict[date, Recipe]) -> Iterator[tuple[date, Contents]]:
        season = self.model.model.card.support.days_of_year
        in_season = [day for day in recipes if day.timetuple().tm_yday in season]

        @cache
        def masked(**provenance: str | int) -> Contents:
            return self._files(np.full((len(LAYERS), self.region_grid.grid.size), np.nan), provenance)

        def month(days: list[date]) -> list[tuple[date, Contents]]:
            return [(day, self._files(layers, recipes[day].provenance)) for day, layers in self._scores(days)]

        months = [list(days) for _, days in groupby(in_season, lambda day: day.month)]
        return chain(
            chain.from_iterable(side_by_side(month, months)),
            ((day, masked(**recipes[day].provenance)) for day in recipes if day not in in_season),
        )

    def classes(self, day: date) -> tuple[np.ndarray, dict[int, Level]]:
        return lift_class(self.read(day)["lift"]), LIFT

    def read(self, day: date) -> dict[str, np.ndarray]:
        """Return each cell's `mci`, `lift` and `side`, which are NaN where they are masked."""
        grid = self.region_grid.grid
        return {name: geotiff.read(grid, self.store.read(self.name, day, f"{name}.tif")) for name in LAYERS}

    def _scores(self, days: Sequence[date]) -> Iterator[tuple[date, np.ndarray]]:
        """Yield the layers of some days of one month.

        The whole month is scored, with zeros for what is unknown or not asked for. A day then has the same rows
        of the same arrays in any run, so that not even rounding depends on the other days.
        """
        places, of_cell = self._patches
        month = pd.date_range(days[0].replace(day=1), periods=pd.Timestamp(days[0]).days_in_month)
        window = pd.date_range(month[0] - (LOOK_BACK_DAYS + 1) * DAY, month[-1])
        daily = self.inputs.daily_grid(days).reindex(time=window)
        # On a day before all look-back, this keeps the sites that the run's own days lack.
        daily["rain_mm"][0] = (land := self.weather_normals.dataset["annual_rain_mm"]).values
        rows = grid_weather(daily.where(land.notnull())).at(
            places.merge(month.to_frame(name="date"), "cross")
        )
        scores = self.model.predict(rows.fillna(0))
        scores["side"] = scores["side"].map(SIDE_CODES)
        values = np.where(rows[DROUGHT].notna(), scores[list(LAYERS)].to_numpy(float).T, np.nan)
        by_day = values.reshape(len(LAYERS), len(places), len(month))
        for day in days:
            yield day, np.where(of_cell >= 0, by_day[:, of_cell, day.day - 1], np.nan)

    def _files(self, layers: np.ndarray, provenance: Provenance) -> Contents:
        return STYLES | {
            f"{name}.tif": geotiff.write(self.region_grid.grid, values, meaning, provenance)
            for (name, meaning), values in zip(LAYERS.items(), layers, strict=True)
        }

    @cached_property
    def _patches(self) -> Patches:
        grid, version = self.region_grid.grid, self.model
        cells = _cells(grid)
        points = self.weather_normals.dataset["annual_rain_mm"].to_dataframe().dropna().reset_index()
        cells["distance_km"], cells["point"] = KDTree(positions_km(points)).query(positions_km(cells))
        supported = version.model.card.support.in_area(cells)
        if version.sectors:
            cells[SECTOR] = self.inputs.sectors_at(*grid.centres_m)
            supported &= cells[SECTOR].isin(version.sectors).to_numpy()
        nearest_first = cells[supported].sort_values("distance_km", kind="stable")
        patches = nearest_first.groupby(["point", SECTOR] if version.sectors else "point")
        of_cell = patches.ngroup().reindex(cells.index, fill_value=-1).to_numpy()
        return Patches(patches.first().reset_index().filter([*PLACE, SECTOR]), of_cell)


def lift_class(lift: np.ndarray) -> np.ndarray:
    """Return each value's code in `LIFT`."""
    return np.where(np.isnan(lift), UNKNOWN, np.digitize(lift, LIFT_BREAKS) + 1).astype(np.int8)


def _cells(grid: Grid) -> pd.DataFrame:
    return pd.DataFrame(dict(zip(PLACE, grid.centres_lon_lat, strict=True)))
