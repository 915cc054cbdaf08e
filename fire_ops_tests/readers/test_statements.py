"""What a file states beside its values is honoured, or the file is refused."""

import json

import pandas as pd
import pytest
from pyproj import Transformer

from fire_ops.errors import FireOpsError
from fire_ops.readers.lines.network import read_lines
from fire_ops.readers.tables.questions import read_questions
from fire_ops.readers.tables.records import read_fire_records
from fire_ops.schema.table_format import DEFAULT_FORMAT, TableFormat
from fire_ops.upkeep.inspection import describe

DAY = "2020-03-16"
TABLE = "date,lon,lat\n" + f"{DAY},102.2,27.9\n" * 3
FROM_GCJ02 = [102.198446, 27.903396]
KML = (
    "<kml><Document><name>{}</name><description>{}</description><Placemark><name>A</name><LineString>"
    "<coordinates>102.2,27.9 102.22,27.9</coordinates></LineString></Placemark></Document></kml>"
)


def last_place(path, **options):
    fires = read_fire_records(path, TableFormat(**options))
    return pytest.approx(fires[["longitude", "latitude"]].iloc[-1].tolist(), abs=1e-6)


@pytest.mark.parametrize(
    ("rows", "crs", "own_crs", "own_xy"),
    [
        ("X,Y,huso\n{0},300000,4500000,30\n{0},700000,4500000,29T", 25830, 25829, (700000, 4500000)),
        ("X,Y,zone\n{0},300000,4500000,30\n{0},700000,4500000,4", 25830, 25830, (700000, 4500000)),
        ("X,Y\n{0},3087000,34519000\n{0},3087000,35400000", 4522, 4523, (35400000, 3087000)),
        ("X,Y\n{0},3087000,35400000", 4522, 4523, (35400000, 3087000)),
        ("X,Y,中央子午线\n{0},3087000,519000,102\n{0},3087000,400000,105°", 4543, 4544, (400000, 3087000)),
        ("X,Y,带号\n{0},3087000,400000,35", 4543, 4544, (400000, 3087000)),
    ],
)
def test_each_row_is_converted_by_its_own_zone(write, rows, crs, own_crs, own_xy):
    place = Transformer.from_crs(own_crs, 4326, always_xy=True).transform(*own_xy)
    assert last_place(write("date," + rows.format(DAY)), crs=f"EPSG:{crs}") == list(place)


@pytest.mark.parametrize(("header", "cell"), [("huso", "29"), ("huso", "3"), ("EPSG", "25829")])
def test_a_zone_that_does_not_fit_is_refused(write, header, cell):
    with pytest.raises(FireOpsError, match=f"row 2, {header} {cell} tells of a zone"):
        last_place(write(f"date,X,Y,{header}\n{DAY},150000,4500000,{cell}\n"), crs="EPSG:25830")


@pytest.mark.parametrize(
    "text",
    [
        f"{TABLE}注：坐标为GCJ-02坐标系,,\n",
        f"凉山州火点（坐标系：GCJ-02）\n{TABLE}",
        f"All coordinates are in GCJ-02\n{TABLE}",
        f"date,lon,lat,坐标来源\n{DAY},102.2,27.9,高德地图\n",
    ],
)
def test_a_plain_statement_of_a_datum(write, text):
    assert last_place(write(text)) == FROM_GCJ02


def test_a_datum_in_a_sheets_name_or_a_kml_description(write, tmp_path):
    pd.read_csv(write(TABLE)).to_excel(path := tmp_path / "a.xlsx", sheet_name="火点(GCJ-02)", index=False)
    assert last_place(path) == FROM_GCJ02
    line = read_lines(write(KML.format("甲线 GCJ-02", "坐标系：GCJ-02"), "a.kml")).geometry[0]
    assert line.coords[0] == pytest.approx(FROM_GCJ02, abs=1e-6)
    with pytest.raises(FireOpsError, match=r"mentions BD-09.*crs"):
        read_lines(write(KML.format("甲线", "请勿使用百度地图坐标"), "a.kml"))


@pytest.mark.parametrize(
    "text",
    [
        f"填表说明：请勿使用百度地图坐标\n{TABLE}",
        f"{TABLE}地名参考高德地图,,\n",
        f"date,lon,lat,备注\n{DAY},102.2,27.9,部分为高德坐标\n",
        f"date,lon,lat,坐标来源\n{DAY},102.2,27.9,GCJ-02转WGS84\n",
    ],
)
def test_another_mention_of_a_datum_needs_the_option(write, text):
    with pytest.raises(FireOpsError, match=r"in doubt.*crs"):
        last_place(write(text))
    assert last_place(write(text), crs="EPSG:4326") == [102.2, 27.9]
    assert last_place(write(text), crs="GCJ-02") == FROM_GCJ02


@pytest.mark.parametrize(
    ("header", "cells", "day"),
    [
        ("time,timezone", "02:30,UTC", 14),
        ("time,时区", "12:30,GMT+8", 14),
        ("time,utc_offset", "02:30,-07:00", 15),
        ("time,tz", "02:30,PDT", 15),
        ("Time (Z)", "02:30", 14),
        ("time (UTC+8)", "12:30", 14),
    ],
)
def test_a_stated_time_zone(write, header, cells, day):
    path = write(f"date,{header},lon,lat\n2021-08-15,{cells},-120,38\n")
    assert read_fire_records(path, utc_offset_hours=-8)["date"].dt.day.tolist() == [day]
    path = write(f"{header},lon,lat\n2021-08-15 {cells},-120,38\n")
    assert read_questions(path, DEFAULT_FORMAT, -8)[1]["date"].dt.day.tolist() == [day]


@pytest.mark.parametrize(("start", "day"), [("2020-03-16 15:00", DAY), ("15:00", "2020-04-10")])
def test_the_date_of_ignition_comes_before_a_bare_date(write, start, day):
    fires = read_fire_records(write(f"日期,起火时间,经度,纬度\n2020-04-10,{start},102.2,27.9\n"))
    assert fires["date"].tolist() == [pd.Timestamp(day)]


@pytest.mark.parametrize("count", ["050316", "030316", "59440"])
def test_a_count_that_is_no_serial_day(write, count):
    with pytest.raises(FireOpsError, match="is not a date"):
        read_fire_records(write(TABLE.replace(DAY, count)))


def test_one_decimal_value_disproves_minutes_and_seconds(write):
    rows = f"{DAY},102.2145,27.3012\n" * 30 + f"{DAY},102.7583,27.3012\n"
    with pytest.raises(FireOpsError, match=r"'102.7583'.*ambiguous"):
        read_fire_records(write(f"date,经度(度分秒),纬度(度分秒)\n{rows}"))


@pytest.mark.parametrize(("header", "sign"), [("longitud", -1), ("Längengrad", 1)])
def test_the_headers_language_tells_what_o_means(write, header, sign):
    assert last_place(write(f"date,{header},lat\n{DAY},6°45' O,38°30' N\n")) == [sign * 6.75, 38.5]


@pytest.mark.parametrize(
    ("header", "cell", "kv"),
    [
        ("电压", "22万伏", 220),
        ("电压(万伏)", "3.5", 35),
        ("电压(千伏)", "400", 400),
        ("voltage (V)", "400", 0.4),
        ("voltage (V)", "400 kV", 400),
        ("voltage (kV)", "400", 400),
    ],
)
def test_the_unit_of_a_voltage(write, header, cell, kv):
    path = write(f"tower,{header},lon,lat\n1,{cell},102.2,27.9\n2,{cell},102.204,27.9\n")
    assert read_lines(path)["voltage_kv"].tolist() == [kv]


def test_well_known_text(write):
    lines = read_lines(write('name,voltage,WKT\nA,220,"LINESTRING (102.2 27.9, 102.22 27.9)"\n'))
    assert lines[["name", "voltage_kv"]].to_numpy().tolist() == [["A", 220]]
    assert list(lines.geometry[0].coords) == [(102.2, 27.9), (102.22, 27.9)]
    assert last_place(write(f"date;the_geom\n{DAY};POINT (102.2 27.9)\n")) == [102.2, 27.9]
    assert last_place(write(f"date,lon,lat,geom\n{DAY},102.2,27.9,POINT (500000 3000000)\n")) == [102.2, 27.9]


def test_a_list_of_tower_names_is_a_line(write):
    path = write("杆塔名称,经度,纬度\n甲线001号,102.2,27.9\n甲线002号,102.204,27.9\n")
    assert describe(path, DEFAULT_FORMAT, None, 8)[0].startswith("Lines: 1, 0.4 km")


def test_a_truncated_download_is_refused(write):
    document = {"type": "FeatureCollection", "features": [], "properties": {"exceededTransferLimit": True}}
    with pytest.raises(FireOpsError, match="truncated download"):
        read_lines(write(json.dumps(document), "a.geojson"))


def test_tower_names_tell_their_lines(write):
    rows = [
        f"220kV{name}00{i}号,102.20{i},{y}\n" for name, y in (("甲线", 27.9), ("乙线", 27.91)) for i in (1, 2)
    ]
    lines = read_lines(write("杆塔名称,经度,纬度\n" + "".join(rows)))
    assert dict(zip(lines["name"], map(len, lines["towers"]), strict=True)) == {
        "220kV甲线": 2,
        "220kV乙线": 2,
    }


def test_a_full_stop_after_a_lines_name_loses_no_tower(write):
    path = write("line,tower,lon,lat\nEast,1,102.2,27.9\nEast.,2,102.204,27.9\nEast,3,102.208,27.9\n")
    assert read_lines(path)[["name", "towers"]].to_numpy().tolist() == [["East", ("1", "2", "3")]]
