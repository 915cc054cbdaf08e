"""Real files, checked against the netCDF4 library's raw values and against GDAL's own GRIB decoder."""

import subprocess
import sys
import zipfile
from datetime import date

import netCDF4
import numpy as np
import pandas as pd
import pytest
import rasterio
import xarray as xr

from fire_ops.errors import FireOpsError
from fire_ops.readers.grids.ecmwf_files import open_parts
from fire_ops.schema.days import between
from fire_ops.sources.weather.era5 import Era5Files

PORTUGAL = (-8.5, 39.5, -7.5, 40.5)
SERBIA = (19.5, 43.5, 20.75, 44.5)


def load(path, bounds=None):
    return xr.merge([part.load() for part in open_parts(path, bounds)], join="exact", compat="override")


def raw(path, name):
    with netCDF4.Dataset(path) as file:
        return file[name][:]


def taken(paths, folder, bounds=PORTUGAL, utc_offset_h=0):
    source = Era5Files(paths=list(paths), folder=folder, bounds=bounds, utc_offset_h=utc_offset_h)
    source.fetch([])
    return source


def test_hourly_portugal_gives_whole_preliminary_days(formats, tmp_path):
    accum, instant = sorted((formats / "era5-new/portugal_hourly_2025-05").iterdir())
    source = taken([accum, instant], tmp_path, utc_offset_h=1)
    origins = source.origins(between(date(2025, 4, 25), date(2025, 5, 20)))
    assert list(origins) == between(date(2025, 5, 2), date(2025, 5, 12))
    assert {origin.status for origin in origins.values()} == {"preliminary"}
    day = source.read(origins).sel(time="2025-05-02", latitude=40.5, longitude=-8.25)
    rain_m, temperature_k = raw(accum, "tp")[:, 0, 1], raw(instant, "t2m")[:, 0, 1]
    assert day.rain_mm == pytest.approx(1000 * rain_m[24:48].sum())
    assert day.rain_mm > 1
    assert day.noon_rain_mm == pytest.approx(1000 * rain_m[12:36].sum())
    assert day.noon_temperature_c == pytest.approx(temperature_k[35] - 273.15, abs=1e-4)
    assert day.temperature_max_c == pytest.approx(temperature_k[23:47].max() - 273.15, abs=1e-4)
    with pytest.raises(FireOpsError, match="lacks 2025-05-01: a day needs every hour"):
        source.read([date(2025, 5, 1)])


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("era5-new/portugal_12hourly_2024/data_stream-oper_stepType-accum.nc", "12 hours apart.*daily rain"),
        ("era5-new/portugal_12hourly_2024/data_stream-oper_stepType-instant.nc", "12 hours apart"),
        ("era5-legacy/iberia_monthly.nc", "672 hours apart"),
        ("era5-new/era5_tehachapi.nc", "has no point within"),
        ("cems-substitutes/cds_fwi_ens_PG.nc", "realization, not time, latitude and longitude"),
        ("cems-substitutes/geff5.tar", "not NetCDF, GRIB or a zip"),
    ],
)
def test_files_that_cannot_give_days_are_refused(formats, tmp_path, name, reason):
    with pytest.raises(FireOpsError, match=reason):
        taken([formats / name], tmp_path)


def test_a_zip_named_nc_gives_all_its_members(formats, tmp_path):
    path = formats / "era5-new/flujos_valdivia_era5.nc"
    member = zipfile.ZipFile(path).extract("data_stream-oper_stepType-accum.nc", tmp_path)
    parts = {name: part[name].load() for part in open_parts(path) for name in part}
    assert set(parts) == {"sst", "ssr", "str", "slhf", "sshf"}
    np.testing.assert_array_equal(parts["ssr"], raw(member, "ssr")[:, ::-1])


def test_one_cell_off_the_lattice(formats):
    fields = load(path := formats / "era5-new/era5_tehachapi.nc")
    assert fields.longitude.item() == -118.3
    np.testing.assert_array_equal(fields.u10, raw(path, "u10"))


def test_packed_legacy_values(formats):
    fields = load(path := formats / "era5-legacy/iberia_monthly.nc")
    np.testing.assert_allclose(fields.t2m, raw(path, "t2m")[:, ::-1].filled(np.nan))
    assert fields.latitude.values[1] == 35.1


def test_expver_is_chosen_from_and_never_summed(formats, tmp_path):
    fields = load(path := formats / "era5-legacy/2020_2021.nc")
    both = raw(path, "u100")[:, :, ::-1]
    np.testing.assert_allclose(fields.u100, np.concatenate([both[:20, 0], both[20:, 1]]))
    assert list(fields.preliminary) == [False] * 20 + [True] * 2
    overlapping = xr.load_dataset(path).drop_encoding().fillna(50)
    overlapping.to_netcdf(tmp_path / "overlap.nc")
    np.testing.assert_allclose(load(tmp_path / "overlap.nc").u100[:20], both[:20, 0])


@pytest.mark.parametrize(
    ("name", "variable", "time"),
    [
        ("era5-grib/era5-single-level-scalar-time.grib", "t2m", "2017-01-01T12"),
        ("ifs-opendata/20260716_12z_24h_tp.grib2", "tp", "2026-07-17T12"),
    ],
)
def test_grib_across_greenwich(formats, name, variable, time):
    field = load(formats / name, (-3, 50, 2, 55))[variable].sel(time=pd.Timestamp(time))
    assert field.shape == (21, 21)
    with rasterio.open(formats / name) as file:
        rows, columns = rasterio.transform.rowcol(
            file.transform, *np.meshgrid(field.longitude, field.latitude)
        )
        np.testing.assert_allclose(field.values.ravel(), file.read(1)[rows, columns].ravel(), rtol=1e-6)


def test_era5_land_running_totals_become_rain(formats, tmp_path):
    grib, netcdf = (formats / f"era5-land/ERA5L_2020_01.{suffix}" for suffix in ("zip", "nc"))
    totals_m = raw(zipfile.ZipFile(netcdf).extract("data_0.nc", tmp_path), "tp")[:, ::-1, :13]
    fields = load(grib, SERBIA)
    np.testing.assert_allclose(fields.tp, totals_m, atol=1e-7)
    days = between(date(2020, 1, 2), date(2020, 1, 30))
    calm = (0 * fields.t2m.rename(time="valid_time")).assign_attrs(units="m s**-1")
    xr.Dataset({"u10": calm, "v10": calm}).to_netcdf(wind := tmp_path / "wind.nc")
    fields[["t2m", "d2m"]].to_netcdf(air := tmp_path / "air.nc")
    assert not taken([air, netcdf], tmp_path, SERBIA).origins(days)  # the samples have no wind
    rain_mm = taken([air, netcdf, wind], tmp_path, SERBIA).read(days).rain_mm
    np.testing.assert_allclose(rain_mm, 1000 * totals_m[48::24], atol=0.01)  # 00 UTC holds yesterday's total
    assert rain_mm.max() > 5


@pytest.mark.parametrize(
    "imports", ["eccodes, pyproj, rasterio, netCDF4", "netCDF4, rasterio, pyproj, eccodes"]
)
def test_eccodes_shares_a_process_with_the_other_binary_libraries(imports):
    work = "pyproj.Transformer.from_crs(4326, 3035).transform(40, -3); rasterio.CRS.from_epsg(3035).to_wkt()"
    grib = "eccodes.codes_get_values(eccodes.codes_grib_new_from_samples('GRIB2'))"
    subprocess.run([sys.executable, "-c", f"import {imports}; {grib}; {work}"], check=True)
