import numpy as np
import pandas as pd
import pytest
import xarray as xr

from fire_ops.errors import FireOpsError
from fire_ops.lightning.lift import comparable_days
from fire_ops.lightning.sites import DAILY, SiteWeather
from fire_ops.lightning.variables import REQUIRED
from fire_ops.readers.tables.stations import read_lightning_records, read_station_weather, read_stations

HEADER = "station_id,date,tmax_c,tmin_c,precip_mm\n"


def place(date, longitude=10.1, latitude=45.0):
    return pd.DataFrame({"date": pd.to_datetime([date]), "longitude": longitude, "latitude": latitude})


@pytest.mark.parametrize("region", ["oregon", "castilla_la_mancha"])
def test_station_series_give_the_weather_that_the_records_carry(real_data, region):
    folder = real_data / region
    stations = read_stations(folder / "stations.csv")
    days = read_station_weather(folder / "weather_daily.csv.gz", stations)
    fires = read_lightning_records(folder / "lightning_fires.csv", own_weather=True)
    derived = SiteWeather.of_stations(stations, days, 2003).at(fires)
    np.testing.assert_allclose(derived[REQUIRED], fires[REQUIRED], atol=0.051)
    assert derived["kbdi_mm"].between(0, 203.3).all()


def test_a_gap_takes_the_next_station_and_no_station_is_unknown(stations, station_days):
    gap = (station_days["station"] == "01") & (station_days["date"] == "2002-07-01")
    weather = SiteWeather.of_stations(stations, station_days[~gap], 2003)
    highs = station_days.set_index(["station", "date"])["temperature_max_c"]
    for date, station in (("2002-06-30", "01"), ("2002-07-31", "02"), ("2002-08-01", "01")):
        assert weather.at(place(date))["temperature_max_c"].item() == pytest.approx(highs[station, date])
    unknown = pd.concat([place("2002-07-01", latitude=47), place("2009-07-01"), place("2000-01-20")])
    assert weather.at(unknown)[REQUIRED].isna().all(axis=None)


def test_a_grid_serves_as_sites_and_windows_end_the_day_before():
    axes = {
        "time": pd.date_range("2020-06-01", periods=40),
        "latitude": [45, 45.25],
        "longitude": [10, 10.25],
    }
    day_number = xr.DataArray(np.arange(40.0)[:, None, None] * [[np.nan, 1], [2, 2]], axes)
    weather = SiteWeather(xr.Dataset(dict.fromkeys(DAILY, day_number)), "grid", reach_km=30)
    day = weather.at(place("2020-07-06", longitude=10)).iloc[0]  # At sea, beside the point with factor 1.
    assert day[["rain_mm", "rain_prev1d_mm", "rain_prev3d_mm"]].tolist() == [35, 34, 34 + 33 + 32]
    assert day["temperature_prev30d_c"] == np.arange(5, 35).mean()
    assert day["nearby_log_rain"] == pytest.approx(np.log1p([35, 70, 70]).mean(), abs=0.02)


def test_ordinary_days_keep_the_place_the_season_and_the_years(split, weather):
    days = comparable_days(split.test, weather, range(2006, 2008))
    fires = split.test.iloc[days["fire"]].reset_index(drop=True)
    assert days[["longitude", "latitude", "sector"]].equals(fires[["longitude", "latitude", "sector"]])
    assert (days["date"].dt.day_of_year - fires["date"].dt.day_of_year).abs().max() == 7
    assert set(days["date"].dt.year) == {2006, 2007}
    assert (days["date"] != fires["date"]).all()


def test_station_codes_stay_text_and_a_missing_mean_is_derived(stations, tmp_path):
    (path := tmp_path / "days.csv").write_text(HEADER + "01,2020-07-01,30,15,\n1,2020-07-01,20,10,0\n")
    day = read_station_weather(path, stations).squeeze()
    assert (day["station"], day["temperature_mean_c"]) == ("01", 22.5)
    assert np.isnan(day["rain_mm"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEADER + "01,2020-07-01,30,15,0\n01,2020-07-01,31,15,0\n", "01, 2020-07-01 appears twice"),
        (HEADER + "77,2020-07-01,30,15,0\n", "use the same codes"),
        (HEADER + "01,2020-07-01,95,61,0\n", "'95' is outside -80 to 60"),
        ("station,date,tmax,tmin\n01,2020-07-01,30,15\n", "no column for rain_mm"),
    ],
)
def test_unusable_station_weather_names_the_cause(stations, tmp_path, text, message):
    (path := tmp_path / "days.csv").write_text(text)
    with pytest.raises(FireOpsError, match=message):
        read_station_weather(path, stations)
