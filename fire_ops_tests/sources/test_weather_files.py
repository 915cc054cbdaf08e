from datetime import date

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from fire_ops.config.sources import WeatherFiles
from fire_ops.errors import FireOpsError
from fire_ops.sources.weather.daily_netcdf import DailyFiles
from fire_ops_tests.homes import fire_ops

DAYS = [date(2020, 12, 31), date(2021, 1, 1)]
VALUES = {
    "tasmax": (30, "degC"),
    "tasmin": (10, "degC"),
    "hursmin": (25, "%"),
    "pr": (8.64, "mm"),
    "sfcWind": (5, "m s-1"),
    "sfcWindmax": (10, "m s-1"),
}


def clean():
    axes = {"time": pd.DatetimeIndex(DAYS), "latitude": [40.0, 40.5, 41], "longitude": [-0.5, 0, 0.5]}
    ramp = 1 + np.arange(18).reshape(2, 3, 3) / 100
    return xr.Dataset(
        {name: (list(axes), value * ramp, {"units": units}) for name, (value, units) in VALUES.items()}, axes
    )


def source(folder, datasets, utc_offset_h=0, **variables):
    folder.mkdir(exist_ok=True)
    for number, dataset in enumerate(datasets if isinstance(datasets, list) else [datasets]):
        dataset.to_netcdf(folder / f"{number}.nc")
    return DailyFiles(
        WeatherFiles(source="files", files=folder / "*.nc", variables=variables),
        (-0.4, 40.1, 0.4, 40.9),
        utc_offset_h,
    )


def in_units(name, units, convert):
    return lambda weather: weather.assign({name: convert(weather[name]).assign_attrs(units=units)})


def by_standard_names(weather):
    weather.tasmax.attrs |= {"standard_name": "air_temperature", "cell_methods": "time: maximum"}
    weather.pr.attrs["standard_name"] = "precipitation_amount"
    return weather.rename(tasmax="TX", pr="rr")


@pytest.mark.parametrize(
    "variant",
    [
        in_units("tasmax", "K", lambda values: values + 273.15),
        in_units("tasmax", "degF", lambda values: values * 1.8 + 32),
        in_units("tasmax", "°C", lambda values: values),
        in_units("hursmin", "1", lambda values: values / 100),
        in_units("pr", "kg m-2 s-1", lambda values: values / 86_400),
        in_units("pr", "mm/day", lambda values: values),
        in_units("pr", "m", lambda values: values / 1000),
        in_units("sfcWind", "km/h", lambda values: values * 3.6),
        in_units("sfcWind", "m s**-1", lambda values: values),
        by_standard_names,
        lambda weather: weather.rename(latitude="Lat", longitude="Lon", tasmax="TASMAX"),
        lambda weather: weather.isel(latitude=slice(None, None, -1), time=[1, 0]).transpose("longitude", ...),
        lambda weather: weather.assign_coords(longitude=weather.longitude % 360).sortby("longitude"),
        lambda weather: weather.assign_coords(time=weather.time + pd.Timedelta(hours=12)).expand_dims(
            height=[2]
        ),
        lambda weather: [weather[[name]] for name in weather],
        lambda weather: [weather.isel(time=[0]), weather],
    ],
)
def test_other_layouts_and_units_read_the_same(tmp_path, variant):
    expected = source(tmp_path / "clean", clean()).read(DAYS)
    assert expected.rain_mm[0, 0, 0] == pytest.approx(8.64)
    xr.testing.assert_allclose(source(tmp_path / "variant", variant(clean())).read(DAYS), expected, rtol=1e-5)


def test_the_region_file_names_what_the_file_does_not(tmp_path):
    weather = clean().rename(pr="lluvia")
    weather.lluvia.attrs.clear()
    assert source(tmp_path, weather, rain_mm={"name": "lluvia", "units": "cm"}).read(DAYS).rain_mm[
        0, 0, 0
    ] == pytest.approx(86.4)


@pytest.mark.parametrize(
    ("variant", "message"),
    [
        (
            in_units("tasmax", "m s-1", lambda values: values),
            "units 'm s-1', which temperature_max_c cannot have",
        ),
        (in_units("tasmax", "furlongs (", lambda values: values), "cannot have"),
        (in_units("tasmax", "degC", lambda values: values + 273.15), "impossible 303.15 degC"),
        (in_units("tasmax", "K", lambda values: values), "impossible -243.15"),
        (in_units("hursmin", "%", lambda values: values / 100), "impossible 0.25 %"),
        (in_units("pr", "mm", lambda values: values * 0 - 999), "impossible -999"),
        (lambda weather: weather.assign(pr=weather.pr.drop_attrs()), "pr has no units"),
        (lambda weather: weather.drop_vars("pr"), "found no rain_mm"),
        (lambda weather: weather.rename(tasmax="tasmin", tasmin="tasmax"), "temperature_min_c is above"),
        (
            lambda weather: weather.assign_coords(time=pd.date_range("2021", periods=2, freq="h")),
            "several values a day",
        ),
        (
            lambda weather: weather.assign_coords(longitude=weather.longitude + 50),
            "does not cover the region",
        ),
        (lambda weather: weather.rename(longitude="x"), "no longitude axis"),
        (
            lambda weather: [weather, weather.assign(pr=weather.pr.copy(data=weather.pr * 2))],
            "keep one version",
        ),
    ],
)
def test_faults_name_their_cause(tmp_path, variant, message):
    with pytest.raises(FireOpsError, match=message):
        source(tmp_path, variant(clean())).origins(DAYS)


def test_a_day_without_a_required_variable_is_not_on_file(tmp_path):
    weather = clean()
    weather.pr[1] = np.nan
    assert list(source(tmp_path, weather).origins(DAYS)) == DAYS[:1]


def test_inspect_shows_weather_and_rasters(tmp_path, real_data):
    clean().to_netcdf(tmp_path / "daily.nc")
    assert "rain_mm,mm,2020-12-31,2020-12-31,1,8.64," in fire_ops("inspect", tmp_path / "daily.nc")
    formats = real_data / "formats"
    assert "it lacks d2m, tp, fg10, ssr" in fire_ops("inspect", formats / "era5-new/era5_tehachapi.nc")
    assert "\ntp," in fire_ops("inspect", formats / "era5-land/ERA5L_2020_01.zip")
    gebco = fire_ops("inspect", next((formats / "static").glob("gebco*")))
    assert all(text in gebco for text in ("389 by 238", "longitude 106.61 to 108.23", "0.0,-134", "1.0,96"))
    assert "\n25," in fire_ops("inspect", real_data / "spain/static/land_cover_corine_2012.tif")


def a_month():
    return clean().isel(time=[0] * 31).assign_coords(time=pd.date_range("2021-01-01", periods=31))


@pytest.mark.parametrize(
    ("name", "value", "variable"), [("pr", 999.9, "rain_mm"), ("tasmax", -5, "temperature_max_c")]
)
def test_a_day_of_fill_values_is_a_hole(tmp_path, caplog, name, value, variable):
    weather = a_month()
    weather[name][9] = value
    days, files = list(weather.indexes["time"].date), source(tmp_path, weather)
    assert list(files.origins(days)) == days
    assert np.isnan(files.read(days)[variable].values).mean((1, 2)).tolist() == [
        day == days[9] for day in days
    ]
    assert "on 2021-01-10" in caplog.text


def test_one_impossible_value_is_a_hole(tmp_path):
    weather = a_month()
    weather.hursmin[0, 1, 1] = 106
    assert source(tmp_path, weather).read(DAYS[1:]).humidity_min_pct.isnull().sum() == 1


def test_a_cut_file_and_a_mistyped_name_are_refused(tmp_path):
    with pytest.raises(FireOpsError, match=r"weather\.variables\.gust_max_ms: no file has gust"):
        source(tmp_path, clean(), gust_max_ms="gust").origins(DAYS)
    files = source(tmp_path, [])
    (tmp_path / "0.nc").write_bytes(bytes(clean().to_netcdf(engine="scipy"))[:-100])
    with pytest.raises(FireOpsError, match="replace the file"):
        files.origins(DAYS)


def test_a_stamp_at_the_end_of_its_period_names_the_day_before(tmp_path):
    weather, one_day = clean(), pd.Timedelta(days=1)
    weather["time_bnds"] = ("time", "bnds"), np.column_stack([weather.time, weather.time + one_day])
    weather = weather.assign_coords(time=(weather.time + one_day).assign_attrs(bounds="time_bnds"))
    weather.time.encoding["units"] = "days since 2020-01-01"
    assert list(source(tmp_path, weather).origins(DAYS)) == DAYS


@pytest.mark.parametrize(
    ("units", "utc_offset_h"),
    [
        ("days since 2020-12-31 00:00:00 +01:00", 1),
        ("days since 2020-12-31T00:00:00+02:00", 1),
        ("days since 2020-12-31 00:00:00 +0530", 5.5),
        ("days since 2020-12-31 00:00 +8", 8),
        ("days since 2020-12-31 00:00:00 +8:00", 8),
        ("days since 2020-12-31 20:00:00 -08:00", -8),
        ("days since 2020-12-31 23:45:00 -03:30", -3.5),
        ("days since 2020-12-30 16:00:00", 8),
        ("days since 2020-12-30T23:00:00Z", 1),
        ("days since 2020-12-31 12:00:00", 12),
        ("days since 2020-12-31", -8),
    ],
)
def test_times_name_the_day_of_their_own_zone(tmp_path, units, utc_offset_h):
    weather = clean().assign_coords(time=("time", [0, 1], {"units": units}))
    assert list(source(tmp_path, weather, utc_offset_h).origins(DAYS)) == DAYS
