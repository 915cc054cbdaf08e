"""The fire indices of the Copernicus Emergency Management Service, from the Early Warning Data Store."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, timedelta
from typing import ClassVar

import pandas as pd
import xarray as xr

from fire_ops.schema.variables import CEMS
from fire_ops.sources.origin import Origin, digest, require_days
from fire_ops.sources.weather.cds_archive import CdsArchive, Edition

_REQUEST = {"product_type": "reanalysis", "system_version": "4_1", "grid": "0.25/0.25"}


@dataclass(frozen=True, kw_only=True)
class Cems(CdsArchive):
    """A value stamped 00 UTC is that date's at local noon, so no offset applies."""

    dataset = "cems-fire-historical-v1"
    variables: ClassVar = {
        "ffmcode": "fine_fuel_moisture_code",
        "dufmcode": "duff_moisture_code",
        "drtcode": "drought_code",
        "infsinx": "initial_fire_spread_index",
        "fbupinx": "build_up_index",
        "fwinx": "fire_weather_index",
        "kbdi": "keetch_byram_drought_index",
    }
    editions = (
        Edition("consolidated", _REQUEST | {"dataset_type": "consolidated_dataset"}, only_final=True),
        Edition("intermediate", _REQUEST | {"dataset_type": "intermediate_dataset"}, only_preliminary=True),
    )
    times_a_day = 1
    lag = timedelta(days=2)

    def fetch(self, days: Iterable[date]) -> None:
        """Downloads the missing days, and the consolidated version of any intermediate month."""
        self.download(sorted(days))

    def origins(self, days: Iterable[date]) -> dict[date, Origin]:
        """Only the days that have all seven indices."""
        times = pd.DatetimeIndex(sorted(days))
        stamps = self.months.stamps(times).reindex(times, columns=list(self.variables)).dropna()
        return {
            day: Origin("CEMS", "preliminary" if (row < 0).any() else "final", digest(row.tobytes()))
            for day, row in zip(stamps.index.date, stamps.to_numpy(), strict=True)
        }

    def read(self, days: Iterable[date]) -> xr.Dataset:
        days = sorted(days)
        require_days("CEMS", days, self.origins(days), "fetch them, or wait until they are published")
        indices = self.months.read(pd.DatetimeIndex(days).as_unit("ns"))
        return indices.rename({variable.short_name: name for name, variable in CEMS.items()}).drop_attrs()
