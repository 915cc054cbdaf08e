"""Positions as headers state them: in parts, packed, on swapped axes or in a shifted datum."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import Workbook

from fire_ops.errors import FireOpsError
from fire_ops.readers.coordinates import parse_degrees, spell_out
from fire_ops.readers.datums import unshift
from fire_ops.readers.tables.records import read_fire_records
from fire_ops.schema.table_format import TableFormat

DAY = "2020-03-30"
PLACE = [102.758333, 27.836667]
PARTS = f"{DAY},102,45,30,27,50,12"
# 102.2, 27.9 in each datum, as the prcoords package converts it.
FROM_GCJ02, FROM_BD09 = [102.198446, 27.903396], [102.191863, 27.897616]


def places(path, **options):
    fires = read_fire_records(path, TableFormat(**options))
    return pytest.approx(fires[["longitude", "latitude"]].to_numpy().ravel().tolist(), abs=1e-6)


@pytest.mark.parametrize(
    "header",
    [
        "起火时间,经度(度),经度(分),经度(秒),纬度(度),纬度(分),纬度(秒)",
        "起火时间,经度（°）,经度（′）,经度（″）,纬度（°）,纬度（′）,纬度（″）",
        "起火时间,经度度,经度分,经度秒,纬度度,纬度分,纬度秒",
        "起火时间,经度,经分,经秒,纬度,纬分,纬秒",
        "起火时间,东经,分,秒,北纬,分,秒",
        "起火时间,经度,,,纬度,,",
        "起火时间,经度,,,纬度,,\n,度,分,秒,度,分,秒",
        "起火时间,经度,经度,经度,纬度,纬度,纬度\n起火时间,度,分,秒,度,分,秒",
        ",东经,,,北纬,,\n起火时间,°,′,″,°,′,″",
        "2020年火灾统计表\n填报单位：林草局,,,,单位：公顷\n起火时间,起火点坐标,,,,,\n,经度,,,纬度,,\n,度,分,秒,度,分,秒",
        "date,Longitude,Unnamed: 2,Unnamed: 3,Latitude,Unnamed: 5,Unnamed: 6\n,Deg,Min,Sec,Deg,Min,Sec",
        "date,lon_deg,lon_min,lon_sec,lat_deg,lat_min,lat_sec",
        "date,LongD,LongM,LongS,LatD,LatM,LatS",
        "date,Longitude Degrees,Longitude Minutes,Longitude Seconds,Latitude Degrees,Minutes,Seconds",
        "fecha,Longitud,minutos,segundos,Latitud,minutos,segundos",
    ],
)
def test_degrees_minutes_and_seconds_apart(write, header, caplog):
    path = write(f"{header}\n{PARTS}\n")
    assert places(path) == PLACE
    assert list(read_fire_records(path)) == ["date", "longitude", "latitude"]
    assert not caplog.messages


def test_a_merged_header_in_a_workbook(tmp_path):
    book = Workbook()
    book.active.append(["起火时间", "经度", None, None, "纬度", None, None, "备注"])
    book.active.append([None, *"度分秒度分秒"])
    book.active.append([DAY, 102, 45, 30, 27, 50, 12.0, "甲"])
    for cells in "A1:A2", "B1:D1", "E1:G1", "H1:H2":
        book.active.merge_cells(cells)
    book.save(path := tmp_path / "fires.xlsx")
    assert places(path) == PLACE
    assert places(path, columns={"longitude": "经度", "latitude": "纬度"}) == PLACE
    assert read_fire_records(path)["备注"].tolist() == ["甲"]


@pytest.mark.parametrize(
    ("header", "cells", "place"),
    [
        ("lat_d,lat_m,lat_s,lat_dir,lon_d,lon_m,lon_s,lon_dir", "33,30,0,S,70,45,,W", [-70.75, -33.5]),
        ("lat,N/S,lon,E/W", "33.5,S,70.75,W", [-70.75, -33.5]),
        ("N/S,lat,E/W,lon", "S,33.5,W,70.75", [-70.75, -33.5]),
        ("lat_deg,lon_deg,lat_min,lon_min", "40,-0,30.6,45", [-0.75, 40.51]),
        ("lat_deg,lat_min,lon_deg,lon_min", "40.0,30.0,-3.0,-45.0", [-3.75, 40.5]),
        ("lat,lat_min,lon,lon_min", "40.5,40.4,3.75,3.7", [3.75, 40.5]),
        ("lon,lat,direction", "3.75,40.5,S", [3.75, 40.5]),
        ("lon,lat,", "3,40,", [3, 40]),
        ("Longitude (°W),Latitude (°N)", "120.5,38.7", [-120.5, 38.7]),
        ("经度(度.分秒),纬度(度.分秒)", "102.4530,27.5012", PLACE),
        ("经度（度分秒）,纬度（度分秒）", "102.453,27.501199999999997", PLACE),
        ("经度(度分秒),纬度(度分秒)", "102°45′30″,27°50′12″", PLACE),
        ("lon (DD.MMSS),lat (DD.MMSS)", "-3.3,40.30305", [-3.5, 40.508472]),
        ("lon (degrees.minutes-seconds),lat (degrees.minutes-seconds)", "102.4530,27.5012", PLACE),
        ("LON_DDDMMSS,LAT_DDMMSS", "1024530E,275012N", PLACE),
        ("lon (ddd.mm),lat (dd.mm)", "102.455,27.30", [102.758333, 27.5]),
        ("经度,纬度\n,度.分秒,度.分秒", "102.4530,27.5012", PLACE),
        ("经度(GCJ-02),纬度(GCJ-02)", "102.2,27.9", FROM_GCJ02),
        ("高德经度,高德纬度", "102.2,27.9", FROM_GCJ02),
        ("lng_gcj02,lat_gcj02", "102.2,27.9", FROM_GCJ02),
        ("火星坐标,\n,经度,纬度", "102.2,27.9", FROM_GCJ02),
        ("经度(百度),纬度(百度)", "102.2,27.9", FROM_BD09),
        ("bd_lng,bd_lat", "102.2,27.9", FROM_BD09),
        ("经度(BD09),纬度(BD09),经度(WGS84),纬度(WGS84)", "102.3,27.8,102.2,27.9", [102.2, 27.9]),
    ],
)
def test_what_the_headers_state(write, header, cells, place):
    assert places(write(f"date,{header}\n{DAY},{cells}\n")) == place


def test_a_datum_in_the_title_in_a_column_or_as_an_option(write):
    table = f"date,lon,lat\n{DAY},102.2,27.9\n"
    assert places(write(f"坐标系：GCJ-02\n{table}")) == FROM_GCJ02
    assert places(write(f"火星村火灾 (dd.mm.yyyy)\n{table}")) == [102.2, 27.9]
    assert places(write(table), crs="BD-09") == FROM_BD09
    rows = "".join(f"{DAY},102.2,27.9,{datum}\n" for datum in ("GCJ02", "WGS84", "bd09ll"))
    assert places(write(f"date,lon,lat,坐标系\n{rows}")) == [*FROM_GCJ02, 102.2, 27.9, *FROM_BD09]
    doubtful = write(f"由GCJ-02转换为WGS84\n{table}")
    with pytest.raises(FireOpsError, match="names both GCJ-02 and another datum"):
        places(doubtful)
    assert places(doubtful, crs="EPSG:4326") == [102.2, 27.9]


@pytest.mark.parametrize(
    ("header", "cells", "crs"),
    [
        ("X,Y", "3087375.96,519690.53", "EPSG:4543"),
        ("X,Y", "519690.53,3087375.96", "EPSG:4543"),
        ("X,Y", "3087375.96,34519690.53", "EPSG:4522"),
        ("X(北坐标),Y(东坐标)", "3087375.96,519690.53", "EPSG:4543"),
        ("纵坐标X(m),横坐标Y(m)", "3087375.96,519690.53", "EPSG:4543"),
        ("X坐标,Y坐标", "3087375.96,519690.53", "+proj=tmerc +lon_0=102 +x_0=500000 +ellps=GRS80"),
    ],
)
def test_x_as_the_northing(write, header, cells, crs):
    assert places(write(f"日期,{header}\n{DAY},{cells}\n", encoding="gbk"), crs=crs) == [102.2, 27.9]


@pytest.mark.parametrize(
    ("header", "cells", "crs", "message"),
    [
        ("X,Y", "3087375.96,34519690.53", "EPSG:4543", "do not fit.*start with its number"),
        ("X,Y", "3087375.96,519690.53", "EPSG:4522", "do not fit.*start with its number"),
        ("X,Y", "-9999,-9999", "EPSG:4543", "'-9999' stands for an unknown place"),
        ("经度,纬度", "1021230,275012", None, r"minutes and seconds run together, add \(DDMMSS\)"),
        ("经度(度.分秒),纬度(度.分秒)", "102.7583,27.8367", None, "as DD.MMSS, which the file states"),
        ("lon,a,b,lat,c,d", "102,45,30,27,50,12", None, "its minutes seem to be in another column"),
        ("lon,a,b,lat_d,lat_m", "102,45,30,27,50", None, "'lon' holds whole degrees"),
        ("lon_d,lon_m,lat_d,lat_m", f"102,,27,50\n{DAY},102,45,27,50", None, "row 2: lon_d '102 \\?'"),
    ],
)
def test_refusals(write, header, cells, crs, message):
    with pytest.raises(FireOpsError, match=message):
        places(write(f"date,{header}\n{DAY},{cells}\n"), crs=crs)


@given(st.integers(1, 179), st.integers(0, 59), st.integers(0, 599))
def test_a_dotted_angle_survives_being_a_number(degrees, minutes, tenths):
    angle = degrees + minutes / 60 + tenths / 36_000
    for number in degrees + minutes / 100 + tenths / 100_000, degrees * 10_000 + minutes * 100 + tenths / 10:
        assert parse_degrees(spell_out(str(number), "DD.MMSS"), "longitude") == pytest.approx(angle)


@pytest.mark.parametrize(
    ("datum", "true"), [("GCJ-02", [124.092072, 51.698280]), ("BD-09", [124.085711, 51.692007])]
)
def test_the_shift_far_from_sichuan(datum, true):
    assert unshift(np.array([[124.1, 51.7]]), datum)[0] == pytest.approx(true, abs=1e-6)
