"""The lightning variables at any place and day, from daily weather at stations or grid points."""

import numpy as np
import pandas as pd
import xarray as xr
from numpy.lib.stride_tricks import sliding_window_view
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from fire_ops.lightning.variables import DAYS_A_YEAR, DROUGHT, NEARBY, PLACE, REQUIRED, positions_km

DAILY = ["temperature_mean_c", "temperature_max_c", "temperature_min_c", "rain_mm", DROUGHT]
VARIABLES = [*REQUIRED, DROUGHT, *NEARBY]
LOOK_BACK_DAYS = 30
NEARBY_KM = 100  # The standard deviation of the Gaussian weights: about the size of a day's storms.
STATION_REACH_KM = 150
CANDIDATE_SITES = 16


class SiteWeather:
    """Each place and day takes the weather of the nearest site within reach that has all of it.

    `daily` has the `DAILY` variables on consecutive days, and `longitude` and `latitude` coordinates.
    `source` names the kind of weather: a model refuses any other.
    """

    def __init__(self, daily: xr.Dataset, source: str, reach_km: float) -> None:
        space = [name for name in daily[DROUGHT].dims if name != "time"]
        daily = daily[DAILY].stack(point=space, create_index=False)
        daily = daily.dropna("point", how="all").transpose("time", "point")
        sites_km = positions_km(pd.DataFrame({name: daily[name].values for name in PLACE}))
        variables = _with_windows(daily.astype(float))
        variables = variables.assign(_nearby(variables, sites_km))
        self.source, self.reach_km, self.dates = source, reach_km, daily.indexes["time"]
        self._values = np.stack([variables[name].values for name in VARIABLES], axis=-1, dtype=np.float32)
        self._complete: np.ndarray = np.all(np.isfinite(self._values), axis=-1)
        self._sites = KDTree(sites_km)

    @classmethod
    def of_stations(cls, stations: pd.DataFrame, days: pd.DataFrame, train_until: int) -> "SiteWeather":
        """From `station` with its place, and `station`, `date` and daily weather, with gaps."""
        daily = days.rename(columns={"date": "time"}).set_index(["time", "station"]).to_xarray()
        daily = daily.reindex(time=pd.date_range(days["date"].min(), days["date"].max()))
        places = stations.set_index("station").loc[daily["station"].values]
        daily = daily.assign_coords({name: ("station", places[name].to_numpy()) for name in PLACE})
        return cls(
            daily.assign({DROUGHT: _station_drought_mm(daily, train_until)}), "stations", STATION_REACH_KM
        )

    @property
    def first_year(self) -> int:
        """The first in which a site has all the variables."""
        return self.dates[self._complete.any(axis=1).argmax()].year

    def at(self, places: pd.DataFrame) -> pd.DataFrame:
        """`places` (date, longitude, latitude) with the variables, which are NaN where no site has them."""
        day = self.dates.get_indexer(places["date"])
        ranks = range(1, min(CANDIDATE_SITES, self._sites.n) + 1)
        distance_km, site = self._sites.query(positions_km(places), k=list(ranks))
        usable = self._complete[day[:, None], site] & (distance_km <= self.reach_km) & (day >= 0)[:, None]
        values = self._values[day, site[np.arange(len(day)), usable.argmax(axis=1)]].astype(float)
        values[~usable.any(axis=1)] = np.nan
        return places.assign(**dict(zip(VARIABLES, values.T, strict=True)))


def _with_windows(daily: xr.Dataset) -> xr.Dataset:
    """A rain total needs every day of its window, and a mean temperature nine days in ten."""
    rain_mm, mean_c = daily["rain_mm"].values, daily["temperature_mean_c"].values
    windows = {
        f"rain_prev{days}d_mm": _sum_before(rain_mm, days, np.nan).clip(min=0) for days in (1, 3, 10, 30)
    }
    for days in (10, 30):
        known = _sum_before(np.isfinite(mean_c), days, 0)
        enough = np.where(known >= days * 9 // 10, known, np.nan)
        windows[f"temperature_prev{days}d_c"] = _sum_before(np.nan_to_num(mean_c), days, 0) / enough
    return daily.assign({name: (("time", "point"), values) for name, values in windows.items()})


def _sum_before(values: np.ndarray, days: int, before_record: float) -> np.ndarray:
    padded = np.pad(values[:-1], ((days, 0), (0, 0)), constant_values=before_record)
    return sliding_window_view(padded, days, axis=0).sum(axis=-1)


def _nearby(weather: xr.Dataset, sites_km: np.ndarray) -> dict[str, xr.DataArray]:
    """One gauge misses most showers, so lift also sees means over the sites around."""
    weights = np.exp(-cdist(sites_km, sites_km, "sqeuclidean") / (2 * NEARBY_KM**2))
    high, low, usual = (weather[f"temperature_{name}_c"] for name in ("max", "min", "prev10d"))
    rain = [xr.ufuncs.log1p(weather[name].clip(min=0)) for name in ("rain_mm", "rain_prev1d_mm")]
    departures = [each - usual for each in (high, low, high.shift(time=1), low.shift(time=1))]

    def mean(local: xr.DataArray) -> xr.DataArray:
        with np.errstate(invalid="ignore"):  # A day that no site has is NaN.
            return local.copy(data=(local.fillna(0).values @ weights) / (local.notnull().values @ weights))

    return dict(zip(NEARBY, map(mean, rain + departures), strict=True))


def _station_drought_mm(daily: xr.Dataset, train_until: int) -> xr.DataArray:
    """KBDI, carried over a station's gaps on its monthly means of the training years."""
    from fire_ops.features.indices import kbdi_mm  # xclim takes seconds to import.

    needed = daily[["temperature_max_c", "rain_mm"]]
    normals = needed.where(daily["time"].dt.year <= train_until).groupby("time.month").mean()
    normals = normals.fillna(normals.mean("station"))
    annual_rain_mm = normals["rain_mm"].mean("month") * DAYS_A_YEAR
    return kbdi_mm(
        needed.groupby("time.month").fillna(normals).drop_vars("month", errors="ignore"), annual_rain_mm
    )
