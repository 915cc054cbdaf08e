"""Each fast path gives what the plain one does."""

import io
import subprocess
import sys
import time
from datetime import date

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import rasterio
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

from fire_ops import home
from fire_ops.products.memory import remembered
from fire_ops.sources.origin import Origin
from fire_ops.store import formats
from fire_ops.threads import MOST_THREADS, side_by_side
from fire_ops_tests.homes import TODAY, fire_ops

VARIABLES = st.lists(
    st.tuples(st.sampled_from(["i1", "i2", "i4", "f4", "f8"]), st.integers(1, 7)), min_size=1
)


@given(VARIABLES, st.dates(date(1960, 1, 1), date(2060, 1, 1)))
def test_a_file_declared_once_gives_each_day_its_own_bytes_and_reads_as_in_xarray(variables, day):
    def dataset(day, seed):
        rng = np.random.default_rng(seed)
        arrays = {
            f"v{number}": (("time", f"n{size}"), rng.uniform(-99, 99, (1, size)).astype(kind))
            for number, (kind, size) in enumerate(variables)
        }
        return xr.Dataset(arrays, {"time": formats.on_day(day)})

    datasets = dataset(date(2000, 1, 1), 0), dataset(day, 1)
    write = formats.netcdf_like(datasets[0], {"a": "b"})

    for each in datasets:
        content = write({name: v.values for name, v in each.variables.items()})
        assert content == formats.to_netcdf(each, {"a": "b"})
        xr.testing.assert_equal(formats.from_netcdf(content), each)
        expected = xr.load_dataset(io.BytesIO(content), engine="scipy", decode_times=False)
        np.testing.assert_equal(
            formats.arrays_from_netcdf(content), {name: v.values for name, v in expected.variables.items()}
        )


def test_a_large_day_is_compressed_and_reads_the_same_in_xarray_and_gdal(tmp_path):
    values = np.random.default_rng(0).random((3, 1, 90, 120), np.float32)
    values[..., 60:] = np.nan
    axes = {
        "time": formats.on_day(date(2021, 8, 14)),
        "latitude": np.arange(90.0),
        "longitude": np.arange(120.0),
    }
    dataset = xr.Dataset(
        {name: (list(axes), each, {"units": "mm"}) for name, each in zip("abc", values, strict=True)}, axes
    )
    arrays, provenance = (
        {name: v.values for name, v in dataset.variables.items()},
        {"source": "四川", "spin_up": 0},
    )

    content = formats.compressed_netcdf_like(dataset, provenance)(arrays)

    classic = formats.to_netcdf(dataset, provenance)
    assert len(content) < 0.55 * len(classic)
    (path := tmp_path / "day.nc").write_bytes(content)
    xr.testing.assert_identical(xr.load_dataset(path), formats.from_netcdf(classic))
    with rasterio.open(f"netcdf:{path}:b") as raster:
        np.testing.assert_equal(raster.read(1)[::-1], values[1, 0])
    for names in (None, ["b", "absent"]):
        np.testing.assert_equal(*(formats.arrays_from_netcdf(each, names) for each in (content, classic)))
    time.sleep(1)  # HDF5 can stamp what it writes, to the second
    assert formats.compressed_netcdf_like(dataset, provenance)(arrays) == content


@pytest.mark.parametrize("rows", [[], [1], [0, 2]])
def test_rows_as_geoparquet_tell_nothing_of_the_others(rows):
    table = {"type": pd.array([0, None, 2], "Int64"), "satellite": ["Aqua", "Terra", "Aqua"]}
    frame = gpd.GeoDataFrame(table, geometry=gpd.points_from_xy([1, 2, 3], [4, 5, 6]), crs=4326)
    alone = frame.iloc[rows].reset_index(drop=True)

    content = formats.geoparquet_of_rows(frame)(rows, {"status": "final"})

    assert content == formats.geoparquet_of_rows(alone)(range(len(rows)), {"status": "final"})
    pd.testing.assert_frame_equal(read := formats.from_geoparquet(content), alone)
    assert (read.attrs, read.crs) == ({"status": "final"}, frame.crs)


def test_threads_keep_the_order_stay_close_and_deliver_all_before_a_fault():
    begun, results = [], []

    def work(number):
        begun.append(number)
        return 1 / (20 - number)

    with pytest.raises(ZeroDivisionError):
        results.extend(side_by_side(work, range(100)))
    assert results == [1 / (20 - number) for number in range(20)]
    assert max(begun) <= 20 + MOST_THREADS


def test_an_answer_is_found_again_only_after_a_change_or_damage(island):
    origins, asked = {date(2020, 12, 31): Origin("files", "final", "abc")}, []

    def ask(inputs):
        find = lambda: asked.append(inputs) or origins  # noqa: E731
        assert remembered(island, "a/b", inputs, dict[date, Origin], find) == origins

    for inputs in ("old", "old", "new", "old"):
        ask(inputs)
    (home.home() / "cache" / island.name / "a" / "b.json").write_text("{")
    ask("new")
    assert asked == ["old", "new", "new"]


def test_a_backfill_of_current_days_loads_no_model(island):
    program = (
        "import sys; from fire_ops.cli import main; main(sys.argv[1:], standalone_mode=False);"
        "print(sorted({'lightgbm', 'numba', 'torch', 'xclim'} & sys.modules.keys()))"
    )
    fire_ops(*(backfill := ["backfill", str(TODAY), str(TODAY)]))
    done = subprocess.run([sys.executable, "-c", program, *backfill], capture_output=True, text=True)
    assert "up to date" in done.stderr
    assert done.stdout == "[]\n"
