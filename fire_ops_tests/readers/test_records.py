from pathlib import Path

import geopandas as gpd
import pandas as pd
import pytest
from shapely import Point

from fire_ops.errors import FireOpsError
from fire_ops.readers.tables.records import read_fire_records, require_inside
from fire_ops.readers.tables.stations import STATION_WEATHER, lightning_only, read_station_weather
from fire_ops.schema.table_format import TableFormat


def first(fires):
    fire = fires.iloc[0]
    return f"{fire.date:%Y-%m-%d %H}", round(fire.longitude, 4), round(fire.latitude, 4)


@pytest.mark.parametrize(
    ("name", "options", "count", "expected"),
    [
        ("records/portugal_icnf.csv", {"unsigned": ["west"]}, 300, ("2014-03-16 00", -6.8928, 41.7381)),
        ("records/canada_cwfis.csv", {}, 298, ("2023-04-29 00", -115.948, 53.6828)),
        ("records/us_nifc.csv", {}, 300, ("2019-11-18 00", -123.5322, 42.3086)),
        ("spain/agency_fires_2013_2020.csv", {}, 26_151, ("2013-01-02 00", -5.8795, 40.1599)),
        ("spain/burned_cells_2008_2021.csv", {}, 37_401, ("2008-06-17 00", -1.9815, 37.0804)),
    ],
)
def test_agency_files(real_data, name, options, count, expected):
    fires = read_fire_records(real_data / name, TableFormat(**options))
    assert (len(fires), first(fires)) == (count, expected)


def test_a_file_without_coordinates(real_data):
    with pytest.raises(FireOpsError, match=r"longitude or latitude \(no coordinates\)"):
        read_fire_records(real_data / "records/france_bdiff.csv")


def test_columns_come_in_order_and_as_text(write):
    fires = read_fire_records(
        write("编号,纬度,经度,起火原因,日期,时间\n007,30.1,101.2,1.0,2020年3月30日,15:50\n")
    )
    assert list(fires) == ["date", "longitude", "latitude", "cause", "编号", "时间"]
    assert fires.iloc[0].tolist() == [pd.Timestamp("2020-03-30"), 101.2, 30.1, "1", "007", "15:50"]


@pytest.mark.parametrize(
    ("header", "cells", "day"),
    [
        ("date", "2020/09/08 04:53:00+00", 7),
        ("date", "2020-09-08T04:53-07:00", 8),
        ("date", "2020-09-08 04:53", 8),
        ("date,time", "2020-09-08,04:53Z", 7),
        ("date,time (UTC)", "2020-09-08 00:00,453", 7),
        ("date,time (UTC-8)", "2020-09-08,04:53", 8),
        ("date_utc", "2020-09-08", 8),
    ],
)
def test_only_a_stated_zone_moves_the_day(write, header, cells, day):
    fires = read_fire_records(write(f"lon,lat,{header}\n-121,44,{cells}\n"), utc_offset_hours=-8)
    assert fires.date.tolist() == [pd.Timestamp(2020, 9, day)]


def test_projected_coordinates_need_their_crs(write):
    path = write("date;x;y\n2020-01-01;500.000;4.427.757\n")
    with pytest.raises(FireOpsError, match=r"not degrees.*crs = .*--crs"):
        read_fire_records(path)
    assert first(read_fire_records(path, TableFormat(crs="EPSG:25830")))[1:] == (-3, 40)


@pytest.mark.parametrize(
    ("position", "crs", "message"),
    [
        ("30.1,101.2", None, "swapped"),
        ("-3,40", "EPSG:25830", "look like degrees"),
        ("-3,40", "UTM", "not a known coordinate system"),
        ("0,0", None, "unknown place"),
    ],
)
def test_impossible_positions(write, position, crs, message):
    with pytest.raises(FireOpsError, match=message):
        read_fire_records(write(f"date,lon,lat\n2020-01-01,{position}\n"), TableFormat(crs=crs))


@pytest.mark.parametrize("suffix", [".gpkg", ".geojson"])
def test_a_vector_file_of_points(tmp_path, suffix, caplog):
    fires = gpd.GeoDataFrame(
        {"Fecha": pd.Timestamp("2021-08-14 23:30Z"), "causa": [1, None, 4], "longitude": 0},
        geometry=[Point(-3, 40), Point(-4, 41), None],
        crs=4326,
    )
    fires.to_crs(25830).to_file(path := tmp_path / f"fires{suffix}")
    read = read_fire_records(path, utc_offset_hours=1)
    assert (len(read), first(read), read.cause[0]) == (2, ("2021-08-15 00", -3, 40), "1")
    assert "row 3: the geometry is not a point" in caplog.text


@pytest.mark.parametrize(
    ("longitude", "latitude", "message"),
    [
        (-33, -71, "swapped"),
        (71, -33, r'unsigned = \["west"\].*--unsigned west'),
        (-71, 33, "--unsigned south"),
        (71, 33, "west and south"),
    ],
)
def test_points_outside_the_region(longitude, latitude, message):
    chile = (-75, -45, -68, -25)
    points = pd.DataFrame({"longitude": [-71, longitude, longitude], "latitude": [-33, latitude, latitude]})
    require_inside(points[:2], chile, Path("fires.csv"))
    with pytest.raises(FireOpsError, match=message):
        require_inside(points, chile, Path("fires.csv"))


def test_a_national_file_serves_a_province_but_a_foreign_one_does_not():
    points = pd.DataFrame({"longitude": [-71, -60, -61], "latitude": [-33, -10, -11]})
    require_inside(points, (-75, -45, -68, -25), Path("fires.csv"))
    with pytest.raises(FireOpsError, match="check the file"):
        require_inside(points[1:], (-75, -45, -68, -25), Path("fires.csv"))


@pytest.mark.parametrize(
    ("written", "wanted", "kept"),
    [
        (["Lightning.", "ｌｉｇｈｔｎｉｎｇ", "lightning "], [], 3),
        (["雷击火", "雷击火。", "雷 击 火", "烧荒"], ["雷击火"], 3),
        (["1", "01", "１", "-1", "11", "1.1", "10"], ["1"], 3),
        (["1.1", "11"], ["11"], 1),
    ],
)
def test_spellings_of_a_cause(written, wanted, kept):
    assert len(lightning_only(pd.DataFrame({"cause": written}), wanted, Path("fires.csv"))) == kept


def test_sentinels_in_a_station_series_are_gaps(write):
    path = write("station,date,tmax,tmin,rain\na,2020-01-01,-9999,1,32766\na,2020-01-02,9,999.9,99.9\n")
    days = read_station_weather(path, pd.DataFrame({"station": ["a"]}))
    assert days[STATION_WEATHER].fillna(-1).to_numpy().tolist() == [[-1, 1, -1], [9, -1, 99.9]]
