"""Seeded terrain, weather and fires for any small area and any day of this century's first half."""

from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property

import numpy as np
import pandas as pd
import xarray as xr
from scipy.signal import lfilter

EPOCH = pd.Timestamp("1999-12-01")
DAYS = 19_000


@dataclass
class World:
    bounds: tuple = (101.0, 27.0, 102.0, 28.0)
    now: datetime = datetime(2026, 8, 20, 18, tzinfo=UTC)
    seed: int = 0
    fires_a_day: float = 1.0

    def clock(self):
        return self.now

    @property
    def utc(self):
        return pd.Timestamp(self.now).tz_convert(None)

    @property
    def steelworks(self):
        return self.at(0.3, 0.7)

    def at(self, east_share, north_share):
        west, south, east, north = self.bounds
        return west + east_share * (east - west), south + north_share * (north - south)

    def elevation_m(self, longitude, latitude):
        return 1500 + 700 * np.sin(9 * longitude) * np.cos(7 * latitude) + 150 * np.sin(40 * latitude)

    def land_cover(self, longitude, latitude):
        """WorldCover's crops, grass, shrubs and trees, from the valleys up."""
        belt = np.digitize(self.elevation_m(longitude, latitude), [1000, 1250, 1450])
        return np.array([40, 30, 20, 10], "uint8")[belt]

    def dryness(self, days):
        """From 0 to 1, highest in dry spells in spring. `days` count from EPOCH."""
        season = np.cos(2 * np.pi * (days - 120) / 365.25)
        return 1 / (1 + np.exp(-season - self._spell(0, days)))

    def weather(self, times, latitudes, longitudes):
        """Hourly fields with ERA5's names and units."""
        days = ((times - EPOCH) / pd.Timedelta(days=1)).to_numpy()[:, None, None]
        latitude, longitude = np.asarray(latitudes)[:, None], np.asarray(longitudes)
        height_m = 1500 + 300 * np.sin(3 * longitude) * np.cos(2 * latitude)
        sun = np.cos(2 * np.pi * (days + longitude / 360 - 0.5))
        warmth = np.cos(2 * np.pi * (days + longitude / 360 - 0.6))
        summer = np.cos(2 * np.pi * (days - 225) / 365.25)
        dryness = self.dryness(days)
        # No two days have the same map, as spells differ from place to place.
        heat, gale, damp = (
            self._spell(which, days)
            + 0.1
            * sum(
                self._spell(which, days - 50 * n) * np.sin(n * longitude + (7 - n) * latitude)
                for n in range(1, 7)
            )
            for which in (1, 2, 3)
        )
        t2m = 297 - 0.0065 * height_m + 8 * summer + 2 * heat + (3 + 5 * dryness) * warmth
        wind_ms = np.exp(0.9 + 0.45 * gale) * (1 + 0.35 * warmth) * height_m / 1500
        heading = 1 + self._spell(3, days)
        fields = {
            "t2m": t2m,
            "d2m": t2m - np.exp(0.3 * damp) - dryness * (12 + 8 * warmth),
            "u10": wind_ms * np.sin(heading),
            "v10": wind_ms * np.cos(heading),
            "fg10": 1.8 * wind_ms,
            "tp": 2e-3 * np.maximum(0.35 - dryness, 0) * (1 + 0.8 * warmth) * height_m / 1500,
            "sp": 101_325 * np.exp(-height_m / 8400) + 300 * self._spell(3, days),
            "ssr": 3600
            * np.maximum(sun, 0)
            * (550 + 120 * summer)
            * (0.4 + 0.6 * dryness)
            * np.ones_like(height_m),
        }
        return xr.Dataset(
            {name: (("time", "latitude", "longitude"), f.astype("float32")) for name, f in fields.items()},
            {"time": times, "latitude": latitudes, "longitude": longitudes},
        )

    def fires(self, day):
        """A UTC day's detections: more when dry, in the south and on fuel, and the steelworks nightly."""
        number = (pd.Timestamp(day) - EPOCH).days
        random = np.random.default_rng([self.seed, number])
        count = random.poisson(5 * self.fires_a_day * self.dryness(number + 0.5) ** 3)
        places = zip(*self.at(random.random(count), random.beta(1, 2, count)), strict=True)
        rows = [(x, y, random.integers(1440), 0) for x, y in places if self.land_cover(x, y) != 40]
        rows.append((*(self.steelworks + random.normal(0, 0.001, 2)), 18 * 60 + 30, 2))
        return [
            (round(x, 5), round(y, 5), pd.Timestamp(day) + pd.Timedelta(minutes=int(minute)), kind)
            for x, y, minute, kind in rows
        ]

    def _spell(self, which, days):
        return np.interp(days, np.arange(DAYS), self._spells[which])

    @cached_property
    def _spells(self):
        """Four daily series of unit variance that persist for about five days."""
        return lfilter([0.6], [1, -0.8], np.random.default_rng(self.seed).normal(size=(4, DAYS)))


def lattice(first, last):
    return np.arange(0, abs(last - first) + 0.01, 0.25) * np.sign(last - first) + first
