"""A small simulated network, whose fires start on a share of the warm season's stormy days."""

import numpy as np
import pandas as pd
import pytest

from fire_ops.lightning.model import LightningModel
from fire_ops.lightning.recipes import QUICK
from fire_ops.lightning.records import split_records
from fire_ops.lightning.sites import SiteWeather


@pytest.fixture(scope="session")
def stations():
    return pd.DataFrame({"station": ["01", "02", "03"], "longitude": [10.0, 10.5, 11.0], "latitude": 45.0})


@pytest.fixture(scope="session")
def station_days(stations):
    generator = np.random.default_rng(0)
    index = pd.MultiIndex.from_product([stations["station"], pd.date_range("2000", "2007-12-31")])
    days = index.to_frame(index=False, name=["station", "date"])
    mean_c = 12 - 10 * np.cos(days["date"].dt.day_of_year / 58.1) + generator.normal(0, 3, len(days))
    half_range_c = generator.uniform(3, 8, len(days))
    rain_mm = generator.exponential(7, len(days)) * (generator.random(len(days)) < 0.25)
    weather = {
        "temperature_mean_c": mean_c,
        "temperature_max_c": mean_c + half_range_c,
        "temperature_min_c": mean_c - half_range_c,
        "rain_mm": rain_mm,
    }
    return days.join(pd.DataFrame(weather).round(1))


@pytest.fixture(scope="session")
def fires(stations, station_days):
    summer = station_days[station_days["date"].dt.month.isin([6, 7, 8])]
    chosen = summer.sample(320, weights=np.where(summer["rain_mm"] > 1, 10, 1), replace=True, random_state=0)
    records = chosen.merge(stations)[["date", "longitude", "latitude"]]
    records[["longitude", "latitude"]] += np.random.default_rng(1).uniform(-0.2, 0.2, (len(records), 2))
    return records.assign(sector=np.where(records["longitude"] < 10.5, "west", "east"))


@pytest.fixture(scope="session")
def weather(stations, station_days):
    return SiteWeather.of_stations(stations, station_days, train_until=2003)


@pytest.fixture(scope="session")
def split(fires, weather):
    return split_records(fires, weather, train_until=2003, calibrate_until=2005)


@pytest.fixture(scope="session")
def model(split, weather):
    return LightningModel.fit(split, weather, QUICK)
