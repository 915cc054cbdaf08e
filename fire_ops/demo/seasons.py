"""The island's weather and fires. A year comes out the same, however many years follow it."""

from datetime import date

import numpy as np
import pandas as pd
import xarray as xr
from scipy import ndimage, signal

from fire_ops.demo.island import GRASS, SEED, SHAPE, SHRUBS, STEP_DEG, TREES, Island, smooth_noise

PIXELS_PER_POINT = 20
FIRES_A_YEAR = 260


def weather(island: Island, year: int) -> xr.Dataset:
    """Return a year of Mediterranean weather, with CMIP's names and units."""
    rng, days = np.random.default_rng([SEED, 2, year]), pd.date_range(f"{year}-01-01", f"{year}-12-31")
    rows, columns = (
        np.arange(-PIXELS_PER_POINT, size + PIXELS_PER_POINT, PIXELS_PER_POINT) for size in SHAPE
    )
    relief_m = ndimage.gaussian_filter(island.elevation_m.clip(0), PIXELS_PER_POINT / 2)
    height_m = relief_m[np.ix_(rows.clip(0, SHAPE[0] - 1), columns.clip(0, SHAPE[1] - 1))]
    shape, lee = (len(days), *height_m.shape), np.linspace(-1, 1, len(columns))

    def spells(length_days: float) -> np.ndarray:
        return smooth_noise(rng, shape, (length_days, 4, 4))

    midsummer = 205 if island.north_deg > 0 else 22
    summer = np.cos(2 * np.pi * (days.day_of_year.to_numpy() - midsummer) / 365.25)[:, None, None]
    heat, fronts, gales = spells(3), spells(0.8), spells(1)
    rain_mm = 11 * np.maximum(fronts - 0.25 * heat - 0.75 - 0.8 * summer - 0.3 * lee + height_m / 3000, 0)
    wet = 1 - np.exp(-rain_mm / 2)
    mean_c = 17 + 8 * summer + 2.5 * heat + lee - 0.0065 * height_m - 1.5 * wet
    half_range_c = 5.5 + 1.2 * summer + 0.6 * heat - 2.5 * wet
    lowest_pct = (42 - 13 * summer - 7 * heat - 6 * lee + 32 * wet + 3 * spells(1)).clip(6, 95)
    wind_ms = np.exp(1.05 + 0.35 * gales + 0.2 * wet + height_m / 3000)
    fields = {
        "tas": (mean_c + 273.15 + 0.3 * spells(0.5), "K"),
        "tasmax": (mean_c + half_range_c + 273.15, "K"),
        "tasmin": (mean_c - half_range_c + 273.15, "K"),
        "hurs": (lowest_pct + 0.38 * (100 - lowest_pct), "%"),
        "hursmin": (lowest_pct, "%"),
        "pr": (rain_mm / 86_400, "kg m-2 s-1"),
        "ps": ((101_500 + 400 * heat - 500 * fronts) * np.exp(-height_m / 8400), "Pa"),
        "rss": ((175 + 90 * summer) * (1 - 0.6 * wet), "W m-2"),
        "sfcWind": (wind_ms, "m s-1"),
        "sfcWindmax": (1.6 * wind_ms, "m s-1"),
        "wsgsmax": (2.7 * wind_ms, "m s-1"),
        "sfcWindfromdir": ((270 + 50 * heat + 30 * gales) % 360, "degree"),
    }
    longitude, latitude = island.lon_lat(rows, columns)
    return xr.Dataset(
        {
            name: (("time", "lat", "lon"), v.astype(np.float32), {"units": units})
            for name, (v, units) in fields.items()
        },
        {"time": days, "lat": latitude, "lon": longitude},
        {"title": "Simulated weather. It describes no real place."},
    )


def forecast(truth: xr.Dataset, issue_day: date) -> xr.Dataset:
    """Return the next ten days with errors that grow with the lead, like a real forecast's."""
    days = truth.sel(time=slice(str(issue_day), None)).isel(time=slice(10))
    rng = np.random.default_rng([SEED, 4, issue_day.toordinal()])
    heat, wind = (
        xr.DataArray(walk.astype(np.float32), dims="time") for walk in rng.normal(0, 0.3, (2, 10)).cumsum(1)
    )
    with xr.set_options(keep_attrs=True):
        return days.assign(
            {name: days[name] + 1.5 * heat for name in ("tas", "tasmax", "tasmin")}
            | {name: (days[name] - 4 * heat).clip(3, 100) for name in ("hurs", "hursmin")}
            | {name: days[name] * 1.15**wind for name in ("sfcWind", "sfcWindmax", "wsgsmax")}
        )


def ignitions(
    island: Island, year_of_weather: xr.Dataset, rng: np.random.Generator, count: int, odds: np.ndarray
) -> pd.DataFrame:
    """Draw `date`, `longitude` and `latitude` of fires on fuel, by the dryness of the day times some odds per pixel."""
    recent_rain_mm = signal.lfilter([1], [1, -0.8], year_of_weather["pr"].values * 86_400, axis=0)
    danger = np.exp(
        -recent_rain_mm / 4 - year_of_weather["hursmin"].values / 9 + year_of_weather["sfcWind"].values / 3
    )
    rows, columns = np.nonzero(np.isin(island.cover, (TREES, SHRUBS, GRASS)))
    points = (np.rint(axis / PIXELS_PER_POINT).astype(int) + 1 for axis in (rows, columns))
    chance = (danger[:, *points] * odds[rows, columns]).astype(float)
    day, pixel = np.unravel_index(
        rng.choice(chance.size, count, p=chance.ravel() / chance.sum()), chance.shape
    )
    longitude, latitude = island.lon_lat(rows[pixel], columns[pixel])
    return pd.DataFrame(
        {"date": year_of_weather["time"].values[day], "longitude": longitude, "latitude": latitude}
    )


def detections(island: Island, year_of_weather: xr.Dataset) -> pd.DataFrame:
    """Return a year of MODIS detections as FIRMS writes them, with a steelworks among them."""
    days = year_of_weather.indexes["time"]
    rng = np.random.default_rng([SEED, 3, days[0].year])
    odds = (0.15 + np.exp(-island.town_distance_km / 9)) * np.where(island.cover == SHRUBS, 3, 1)
    fires = ignitions(island, year_of_weather, rng, FIRES_A_YEAR, odds).assign(type=0)
    next_day = fires[::4].assign(
        date=fires["date"] + pd.Timedelta(days=1), latitude=fires["latitude"] + 0.004
    )
    longitude, latitude = island.lon_lat(*island.town_pixels[0])
    steelworks = pd.DataFrame({"date": days[::5], "longitude": longitude, "latitude": latitude, "type": 2})
    seen = pd.concat([fires, next_day, steelworks]).sort_values("date", kind="stable", ignore_index=True)
    return _as_firms(seen.assign(acq_time=np.where(rng.random(len(seen)) < 0.55, "1450", "1150")), rng)


def blaze(island: Island, day: date) -> pd.DataFrame:
    """Return the detections of a large fire that runs toward a trunk line, over three passes of one day."""
    line = island.lines().geometry.iloc[-1]
    here, further = (np.array(line.interpolate(share, normalized=True).coords[0]) for share in (0.3, 0.31))
    along = (further - here) / np.hypot(*(further - here)) * STEP_DEG
    across = np.array([-along[1], along[0]])
    pixels = [
        (time, *(here + away * across + aside * along))
        for time, distances, half_width in (("1150", [6], 0), ("1450", [5, 4], 1), ("2310", [4, 3, 2], 2))
        for away in distances
        for aside in range(-half_width, half_width + 1)
    ]
    seen = pd.DataFrame(pixels, columns=["acq_time", "longitude", "latitude"])
    return _as_firms(seen.assign(date=pd.Timestamp(day), type=0), np.random.default_rng([SEED, 5]))


def _as_firms(seen: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    return (
        seen[["latitude", "longitude"]]
        .round(4)
        .assign(
            acq_date=seen["date"],
            acq_time=seen["acq_time"],
            satellite=np.where(seen["acq_time"] == "1450", "Aqua", "Terra"),
            instrument="MODIS",
            confidence=rng.integers(84, 101, len(seen)),
            version="61.03",
            frp=rng.lognormal(3.5, 0.8, len(seen)).round(1),
            daynight=np.where(seen["acq_time"] < "2000", "D", "N"),
            type=seen["type"],
        )
    )
