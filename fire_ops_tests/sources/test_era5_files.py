"""A user's ERA5 files in other units, layouts and divisions give the same days."""

import json
import re
import zipfile
from datetime import date

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st

from fire_ops.errors import FireOpsError
from fire_ops.readers.grids.ecmwf_files import open_parts
from fire_ops.sources.weather.era5 import Era5Files
from fire_ops_tests.homes import fire_ops
from fire_ops_tests.readers.test_rasters import small_region

BOUNDS = (9.8, 44.8, 10.2, 45.2)
HOURS = pd.date_range("2020-02-28", periods=73, freq="h", unit="ns")
DAYS = [date(2020, 2, 29), date(2020, 3, 1)]
SHOWER = {27: 1, 28: 3, 29: 2, 30: 1}
"""Millimetres by hour: 7 on the first of `DAYS`."""
RISING = {44: 1, 45: 2, 46: 3, 47: 4}
"""It never falls within its day's file."""
UNTIL_MIDNIGHT = {45: 1, 46: 2, 47: 3, 48: 4}
"""This could be a running total of 4 mm."""


def weather(rain_mm=SHOWER, running=False, step_deg=0.25, hours=HOURS):
    """ERA5 as the Climate Data Store gives it, or with `running` as ERA5-Land."""
    sun = 1e6 * np.sin((hours.hour.to_numpy() - 6) * np.pi / 12).clip(0)
    amounts = pd.DataFrame({"tp": [rain_mm.get(n, 0) / 1000 for n in range(len(hours))], "ssr": sun}, hours)
    if running:
        amounts = amounts.groupby((hours - pd.Timedelta(hours=1)).date).cumsum()
    fields = {"t2m": (293.15, "K"), "d2m": (278.15, "K"), "u10": (3, "m s**-1"), "v10": (-4, "m s**-1")}
    fields |= {"sp": (90_000, "Pa"), "fg10": (9, "m s**-1")}
    fields |= {"tp": (amounts.tp, "m"), "ssr": (amounts.ssr, "J m**-2")}
    line = xr.Dataset(
        {
            name: ("valid_time", np.full(len(hours), values, "float32"), {"units": units})
            for name, (values, units) in fields.items()
        },
        {"valid_time": hours},
    )
    steps = step_deg * np.arange(-1, 2)
    return line.expand_dims(latitude=45 - steps, longitude=10 + steps, axis=[1, 2]).copy(deep=True)


def only_rain(fields):
    return fields.drop_vars("ssr")


def source(folder, *parts):
    paths = [folder / f"era5_{n:03d}.nc" for n in range(len(parts))]
    for part, path in zip(parts, paths, strict=True):
        if not path.exists():
            part.to_netcdf(path)
    return Era5Files(paths=paths, folder=folder / "kept", bounds=BOUNDS, utc_offset_h=0)


def rain_mm(files):
    return list(files.read(DAYS).rain_mm[:, 0, 0].values)


def split(fields, length):
    return [fields.isel(valid_time=slice(n, n + length)) for n in range(0, len(HOURS), length)]


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    return source(tmp_path_factory.mktemp("clean"), weather()).read(DAYS)


@pytest.mark.parametrize(
    ("name", "units", "factor", "offset"),
    [
        ("tp", "mm", 1000, 0),
        ("tp", "kg m**-2", 1000, 0),
        ("tp", "kg m-2 s-1", 1 / 3.6, 0),
        ("tp", "m of water equivalent", 1, 0),
        ("t2m", "degC", 1, -273.15),
        ("d2m", "deg F", 1.8, -459.67),
        ("u10", "km h**-1", 3.6, 0),
        ("v10", "m/s", 1, 0),
        ("fg10", "knots", 3600 / 1852, 0),
        ("sp", "mb", 0.01, 0),
        ("ssr", "W m**-2", 1 / 3600, 0),
    ],
)
def test_stated_units_are_honoured(tmp_path, clean, name, units, factor, offset):
    fields = weather()
    fields[name] = (fields[name] * factor + offset).assign_attrs(units=units)
    xr.testing.assert_allclose(source(tmp_path, fields).read(DAYS), clean, rtol=1e-4)
    assert clean.rain_mm[0, 0, 0] == pytest.approx(7)


@pytest.mark.parametrize(
    ("name", "units", "factor", "fault"),
    [
        ("tp", "m", 1000, "tp is an impossible 1 m at 2020-02-29 03 UTC"),
        ("tp", "", 1000, "tp is an impossible 1 m"),
        ("t2m", "degC", 1, "t2m is an impossible 293.15 degC"),
        ("sp", "Pa", 0.01, "sp is an impossible 900 Pa"),
        ("u10", "K", 1, "u10 cannot have the units 'K'"),
    ],
)
def test_wrong_units_are_refused(tmp_path, name, units, factor, fault):
    fields = weather()
    fields[name] = (fields[name] * factor).assign_attrs(units=units)
    with pytest.raises(FireOpsError, match=fault):
        source(tmp_path, fields).fetch([])


def test_doctor_tells_of_a_wrong_unit(tmp_path, monkeypatch):
    fields = weather()
    fields.assign(tp=fields.tp.copy(data=1000 * fields.tp.values)).to_netcdf(tmp_path / "era5.nc")
    small_region(monkeypatch, tmp_path)
    assert re.search("weather: .*tp is an impossible 1 m", fire_ops("doctor", ok=False))


def test_a_year_of_metres_labelled_mm_is_refused(tmp_path):
    fields = weather(hours=pd.date_range("2019-01-01", "2020-01-01", freq="h"))[["tp"]]
    with pytest.raises(FireOpsError, match=r"never exceeds 0\.003 mm"):
        source(tmp_path, fields.assign(tp=fields.tp.assign_attrs(units="mm"))).fetch([])


def test_an_hour_of_fill_values_leaves_its_day_out(tmp_path):
    fields = weather()
    fields.t2m[60] = -9999
    assert list(source(tmp_path, fields).origins(DAYS)) == DAYS[:1]


@pytest.mark.parametrize(
    ("rain", "running", "length", "right_mm"),
    [
        (RISING, False, 24, [10, 0]),
        (SHOWER, True, 3, [7, 0]),
        (UNTIL_MIDNIGHT | {60: 5}, False, 49, [10, 5]),
        (dict.fromkeys(range(73), 0.5), False, 24, [12, 12]),
        (dict.fromkeys(range(40, 56), 1), False, 24, [9, 7]),
        (dict.fromkeys(range(73), 0.5), True, 24, [12, 12]),
    ],
)
def test_all_hours_decide_whether_rain_is_a_running_total(tmp_path, rain, running, length, right_mm):
    files = source(tmp_path, *split(only_rain(weather(rain, running)), length))
    assert rain_mm(files) == pytest.approx(right_mm, abs=1e-4)


@settings(max_examples=10)
@given(
    rain=st.dictionaries(st.integers(0, 72), st.integers(1, 20), max_size=12),
    running=st.booleans(),
    file_of_hour=st.lists(st.integers(0, 2), min_size=73, max_size=73),
    with_sun=st.booleans(),
)
def test_any_split_of_the_hours_gives_the_same_rain(tmp_path_factory, rain, running, file_of_hour, with_sun):
    rain = rain | {3: 2, 4: 1, 5: 0}  # a shower that ends, without which a few days may be ambiguous
    fields = weather(rain, running) if with_sun else only_rain(weather(rain, running))
    parts = [fields.isel(valid_time=np.equal(file_of_hour, n)) for n in set(file_of_hour)]
    days = source(tmp_path_factory.mktemp("split"), *parts).read(DAYS).isel(latitude=0, longitude=0)
    right_mm = [sum(rain.get(hour, 0) for hour in range(first, first + 24)) for first in (25, 49)]
    assert list(days.rain_mm.values) == pytest.approx(right_mm, abs=1e-3)
    if with_sun:
        assert list(days.net_solar_j_m2.values) == pytest.approx([7.596e6] * 2, rel=1e-3)


def test_files_of_alternate_hours_make_whole_days(tmp_path):
    parts = [weather(running=True).isel(valid_time=slice(first, None, 2)) for first in (0, 1)]
    assert rain_mm(source(tmp_path, *parts)) == pytest.approx([7, 0])


def test_daily_means_do_not_replace_an_hour(tmp_path):
    with pytest.raises(FireOpsError, match=r"era5_001\.nc has values 24 hours apart"):
        source(tmp_path, weather(), weather().isel(valid_time=slice(None, None, 24))).fetch([])


def test_rain_that_cannot_tell_follows_the_product_or_is_refused(tmp_path_factory):
    def first_day_mm(fields):
        return rain_mm(source(tmp_path_factory.mktemp("unclear"), fields))[0]

    assert first_day_mm(weather(UNTIL_MIDNIGHT)) == pytest.approx(10)
    assert first_day_mm(only_rain(weather(UNTIL_MIDNIGHT, True, step_deg=0.1))) == pytest.approx(10)
    with pytest.raises(FireOpsError, match="do not tell whether tp on 2020-02-29 is the amount of each hour"):
        first_day_mm(only_rain(weather(UNTIL_MIDNIGHT)))


def test_a_mix_of_both_products_is_refused(tmp_path):
    land, era5 = split(weather(running=True), 49)[0], split(weather({60: 5}), 49)[1]
    with pytest.raises(FireOpsError, match=r"running total on 2020-02-29.* each hour on 2020-03-01"):
        source(tmp_path, only_rain(land), only_rain(era5)).fetch([])


def test_a_total_that_never_starts_afresh_is_refused(tmp_path):
    fields = only_rain(weather())
    with pytest.raises(FireOpsError, match="does not start afresh at 01 UTC on 2020-03-01"):
        source(tmp_path, fields.assign(tp=fields.tp.copy(data=fields.tp.values.cumsum(0)))).fetch([])


def test_a_day_is_revised_when_later_hours_show_its_form(tmp_path):
    parts = split(only_rain(weather(dict.fromkeys(range(44, 49), 2) | {60: 5})), 49)
    before = source(tmp_path, parts[0]).origins(DAYS)[DAYS[0]]
    files = source(tmp_path, *parts)
    assert files.origins(DAYS)[DAYS[0]] != before
    assert rain_mm(files) == pytest.approx([10, 5])


@pytest.mark.parametrize(("running", "is_revised"), [(False, True), (True, False)])
def test_month_files_that_label_each_hour_revise_only_misread_days(tmp_path, running, is_revised):
    files = source(tmp_path, only_rain(weather(RISING, running)))
    for part in open_parts(files.paths[0]):
        files.months.add(part.rename(tp="tp_running"))
    (files.months.folder / "files.json").write_text(json.dumps({}))
    fresh = Era5Files(paths=files.paths, folder=tmp_path / "fresh", bounds=BOUNDS, utc_offset_h=0)
    assert (files.origins(DAYS) != fresh.origins(DAYS)) == is_revised
    assert rain_mm(files) == pytest.approx([10, 0])


def by_step(fields, first="2020-02-27 18:00", length=12):
    """As cfgrib lays out ERA5's forecast fields, padded at both ends."""
    starts = pd.date_range(first, HOURS[-1], freq=f"{length}h", unit="ns")
    steps = pd.to_timedelta(range(1, length + 1), "h")
    valid = xr.DataArray(starts.values[:, None] + steps.values, {"time": starts, "step": steps})
    return fields.reindex(valid_time=valid.values.ravel()).sel(valid_time=valid)


LAYOUTS = {
    "lat and lon": lambda fields: fields.rename(valid_time="time", latitude="lat", longitude="lon"),
    "time and step": by_step,
    "time and step alone": lambda fields: by_step(fields).drop_vars("valid_time"),
    "ERA5-Land by step": lambda _: by_step(weather(running=True), "2020-02-27", 24),
    "a level and a member": lambda fields: fields.expand_dims(number=[0], height=[2.0]),
    "other names": lambda fields: fields.rename(t2m="2t", u10="VAR_10U", tp="total_precipitation", sp="SP"),
    "other order": lambda fields: fields.transpose("longitude", "latitude", "valid_time"),
    "bounds and a CRS": lambda fields: fields.assign(bnds=(("valid_time", "nv"), np.ones((73, 2))), crs=0),
    "a repeated hour": lambda fields: fields.isel(valid_time=[*range(30), *range(28, 73)]),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_other_layouts_give_the_same_days(tmp_path, clean, layout):
    files = source(tmp_path, LAYOUTS[layout](weather()))
    xr.testing.assert_allclose(files.read(DAYS), clean, atol=1e-4)
    assert 'for source = "era5_files"; it lacks nothing' in fire_ops("inspect", files.paths[0])


def test_a_zip_may_hold_notes_and_names_a_damaged_member(tmp_path):
    weather().to_netcdf(member := tmp_path / "data.nc")
    with zipfile.ZipFile(tmp_path / "era5_000.nc", "w") as archive:
        archive.write(member, "march/data.nc")
        archive.writestr("__MACOSX/march/._data.nc", "\0\5")
        archive.writestr("README.txt", "ERA5")
    files = source(tmp_path, None)
    assert rain_mm(files) == pytest.approx([7, 0])
    with zipfile.ZipFile(files.paths[0], "a") as archive:
        archive.writestr("april.nc", "<html>")
    with pytest.raises(FireOpsError, match=r"^april\.nc in .*era5_000\.nc is not NetCDF"):
        files.fetch([])


def test_a_cut_file_is_refused(tmp_path):
    weather().to_netcdf(path := tmp_path / "era5_000.nc", format="NETCDF3_64BIT")
    path.write_bytes(path.read_bytes()[:-3000])
    with pytest.raises(FireOpsError, match="cannot be read"):
        source(tmp_path, None).fetch([])


def test_daily_values_are_not_recommended_as_era5_files(tmp_path):
    weather().isel(valid_time=slice(None, None, 24)).to_netcdf(tmp_path / "daily.nc")
    shown = fire_ops("inspect", tmp_path / "daily.nc")
    assert "24 hours apart" in shown
    assert "era5_files" not in shown
