import gzip
import json
import zipfile

import geopandas as gpd
import numpy as np
import pandas as pd
import pyogrio
import pytest
from shapely import LineString, MultiLineString, Point

from fire_ops.errors import FireOpsError
from fire_ops.readers import containers, limits
from fire_ops.readers.lines.network import read_lines, read_network, read_shapes, read_vector
from fire_ops.readers.lines.voltages import parse_voltage_kv
from fire_ops.readers.tables.records import read_fire_records
from fire_ops.schema.table_format import TableFormat
from fire_ops_tests.readers.line_files import as_members, drawn, packed, route, spans_by_name, zipped

ROUTE = LineString([(101, 30, 3000), (101.01, 30.01, 3100)])
LINES = gpd.GeoDataFrame(
    {"name": ["雅江–康定 500kV", "=cmd|x", None], "voltage": ["500kV", "220000;220000", None]},
    geometry=[ROUTE, ROUTE, MultiLineString([[(102, 30), (102, 31)], [(103, 30), (103, 31)]])],
    crs=4326,
)


def zipped_shapefile(folder, features, without=""):
    features.to_file(folder / "grid.shp")
    with zipfile.ZipFile(path := folder / "export.zip", "w") as archive:
        for part in set(folder.glob("grid.*")) - {folder / without}:
            archive.write(part, f"export/{part.name}")
        archive.writestr("__MACOSX/export/._grid.shp", "metadata")
    return path


def ids_by_name(lines):
    return dict(zip(lines["name"].fillna(""), lines.line_id, strict=True))


def test_every_format_and_row_order_gives_the_same_lines(tmp_path):
    LINES.to_file(tmp_path / "a.geojson")
    LINES[::-1].to_crs(32647).to_file(tmp_path / "b.gpkg")
    LINES.set_geometry(LINES.reverse()).to_file(tmp_path / "c.kml", driver="LIBKML")
    lines = read_lines(tmp_path / "a.geojson")
    assert lines.voltage_kv.fillna(0).tolist() == [500, 220, 0]
    assert lines.line_id.is_unique
    assert not (lines.has_z | lines.towers.map(bool)).any()
    for path in tmp_path / "b.gpkg", tmp_path / "c.kml", zipped_shapefile(tmp_path, LINES):
        assert ids_by_name(read_lines(path)) == ids_by_name(lines)


def test_the_files_ids_are_kept_and_completed(tmp_path):
    LINES.assign(code=[7, None, 8], id="same").to_file(path := tmp_path / "lines.gpkg")
    assert read_lines(path, TableFormat(columns={"id": "code"})).line_id[::2].tolist() == ["7", "8"]
    assert read_lines(path).line_id.str.startswith("same-").all()
    assert read_lines(path).line_id.is_unique


def test_ids_are_unique_across_files_in_any_order(tmp_path):
    LINES[:2].assign(id=["1", "2"]).to_file(first := tmp_path / "a.gpkg")
    LINES[2:].assign(id="1").to_file(second := tmp_path / "b.gpkg")
    ids = ids_by_name(read_network([first, second]))
    assert len(set(ids.values())) == 3
    assert ids["=cmd|x"] == "2"
    assert ids_by_name(read_network([second, first])) == ids


def test_several_layers_need_a_choice_unless_one_has_the_lines(tmp_path):
    LINES.set_geometry([Point(101, 30)] * 3).to_file(path := tmp_path / "grid.gpkg", layer="substations")
    LINES[:2].to_file(path, layer="lines")
    assert len(read_lines(path)) == 2
    with pytest.raises(FireOpsError, match=r"'substations', 'lines'.*--layer"):
        read_vector(path)
    assert len(read_vector(path, TableFormat(layer="substations"))) == 3


def test_a_shapefile_without_its_crs(tmp_path):
    path = zipped_shapefile(tmp_path, LINES.to_crs(32647), without="grid.prj")
    with pytest.raises(FireOpsError, match=r"CRS.*--crs"):
        read_vector(path)
    assert read_lines(path, TableFormat(crs="EPSG:32647")).total_bounds == pytest.approx([101, 30, 103, 31])


@pytest.mark.parametrize(
    ("text", "name", "message"),
    [
        ('{"type": "LineString", "coordinates": [[5e5, 4e6], [5e5, 5e6]]}', "a.geojson", "not degrees"),
        ('{"type": "LineString", "coordinates": [[30, 101], [31, 101]]}', "a.geojson", "swapped"),
        ('{"type": "Polygon", "coordinates": [[[0, 1], [1, 1], [1, 2], [0, 1]]]}', "a.geojson", "not a line"),
        ('{"type": "FeatureCollection", "features": []}', "a.geojson", "holds no lines"),
        ("<html>Not found</html>", "a.gpkg", "cannot be read as a vector file"),
        ("PK", "a.zip", "damaged"),
        ('{"type": "FeatureCollection", "features": [{', "a.geojson", "damaged or is not a .geojson"),
        ("line,tower,lon,lat", "towers", "a table named .csv"),
        ("Rar!", "a.rar", "is a .rar archive: unpack it"),
        ("plain", "a.geojson.gz", "cannot be unpacked"),
    ],
)
def test_refusals(write, text, name, message):
    with pytest.raises(FireOpsError, match=message):
        read_lines(write(text, name))


def test_an_archive_is_measured_unpacked(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_VECTOR_MB", 1)
    with zipfile.ZipFile(path := tmp_path / "large.kmz", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("doc.kml", " " * 1_000_001)
    with pytest.raises(FireOpsError, match="limit of 1 MB"):
        read_vector(path)


def test_archives_are_limited_in_all(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_VECTOR_MB", 1)
    monkeypatch.setattr(containers, "MAX_MEMBERS", 20)
    half, nested = packed({"a.geojson": " " * 600_000}), b""
    for _ in range(containers.MAX_NESTED_ARCHIVES):
        nested = packed({"a.zip": nested})
    for members, message in [
        ({"a.zip": half, "b.zip": half}, "limit of 1 MB"),
        ({"a.geojson.gz": gzip.compress(b" " * 1_000_001)}, "limit of 1 MB"),
        ({f"{n}.shp": "x" for n in range(21)}, "limit of 20 files"),
        ({"a.zip": nested}, "limit of 10 archives"),
        ({"map.pdf": "PDF"}, r"no vector file, only \['map.pdf'"),
    ]:
        with pytest.raises(FireOpsError, match=message):
            read_vector(zipped(tmp_path / "a.zip", members))


def test_every_like_layer_of_a_zip_is_read_at_any_depth(tmp_path):
    members = (
        as_members(tmp_path, "east/2021/a.shp", drawn("A", voltage=220))
        | {
            "west.zip": packed(
                as_members(tmp_path, "b.shp", drawn("B", 0.05, KV=500, owner="x").to_crs(32648))
            )
        }
        | as_members(tmp_path, "north/c.gdb", drawn("C", 0.1, voltage="110"), driver="OpenFileGDB")
        | as_members(tmp_path, "copy/a.geojson", drawn("A", voltage=220))
        | {"metadata.json": '{"licence": "open"}'}
    )
    lines = read_lines(zipped(tmp_path / "a.zip", members)).sort_values("name")
    assert spans_by_name(lines) == {"A": 4, "B": 4, "C": 4}
    assert lines.voltage_kv.tolist() == [220, 500, 110]


def test_roads_in_a_zip_do_not_pass_for_lines(tmp_path):
    members = as_members(tmp_path, "grid.shp", drawn("A", voltage=220)) | as_members(
        tmp_path, "roads.shp", drawn("G5")
    )
    with pytest.raises(FireOpsError, match=r"'grid', 'roads'.*--layer"):
        read_lines(path := zipped(tmp_path / "a.zip", members))
    assert spans_by_name(read_lines(path, TableFormat(layer="grid"))) == {"A": 4}


def test_the_points_of_several_shapefiles_are_one_table(tmp_path):
    fire = gpd.GeoDataFrame({"date": ["2020-03-30"]}, geometry=[Point(102, 27)], crs=4326)
    members = (
        as_members(tmp_path, "a.shp", fire.assign(cause="雷击"))
        | as_members(
            tmp_path,
            "b.shp",
            fire.to_crs(32648).translate(0, 1e5).to_frame("geometry").assign(DATE="2020-03-31"),
        )
        | as_members(tmp_path, "perimeters.shp", fire.set_geometry(fire.to_crs(32648).buffer(100)))
    )
    fires = read_fire_records(zipped(tmp_path / "a.zip", members), TableFormat(), 8)
    assert (fires["date"].dt.day.tolist(), fires["latitude"].round(1).tolist()) == ([30, 31], [27, 27.9])


@pytest.mark.parametrize(("name", "folder"), [("download.zip", "data/grid.gdb/"), ("grid.gdb.zip", "")])
def test_a_zipped_filegdb_with_lines_and_towers(tmp_path, name, folder):
    points = gpd.points_from_xy(*np.array(route() + route(north=0.05)).T)
    towers = gpd.GeoDataFrame(
        {"line": list("AAAAABBBBB"), "tower": list("1234512345")}, geometry=points, crs=4326
    )
    as_members(tmp_path, "grid.gdb", drawn("A").to_crs(3857), driver="OpenFileGDB", layer="Lines")
    members = as_members(tmp_path, "grid.gdb", towers, driver="OpenFileGDB", layer="Towers")
    path = zipped(
        tmp_path / name, {part.replace("grid.gdb/", folder): data for part, data in members.items()}
    )
    assert spans_by_name(read_lines(path)) == {"A": 4, "B": 4}


def test_a_gzipped_layer(tmp_path):
    (path := tmp_path / "a.geojson.gz").write_bytes(gzip.compress(drawn("A").to_json().encode()))
    assert spans_by_name(read_lines(path)) == {"A": 4}


@pytest.mark.parametrize(
    ("encoding", "code_page", "language_byte"),
    [
        ("gbk", None, 0),
        ("gbk", None, 87),
        ("utf-8", None, 87),
        ("gbk", "UTF-8", 0),
        ("gbk", "1252", 0),
        ("gbk", "ANSI", 0),
    ],
)
@pytest.mark.parametrize("field", ["name", "线路"])
def test_a_shapefile_in_an_unstated_encoding(tmp_path, field, encoding, code_page, language_byte):
    drawn("山河一线").rename(columns={"name": field}).to_file(path := tmp_path / "a.shp", encoding=encoding)
    path.with_suffix(".cpg").unlink()
    if code_page:
        path.with_suffix(".cpg").write_text(code_page)
    with path.with_suffix(".dbf").open("r+b") as table:
        table.seek(29)
        table.write(bytes([language_byte]))
    with pytest.raises(FireOpsError, match="--encoding"):
        read_lines(path)
    assert spans_by_name(read_lines(path, TableFormat(encoding=encoding))) == {"山河一线": 4}
    assert read_shapes(path).tolist() == [LineString(route())]


def test_a_shapefile_that_states_no_encoding_is_utf_8_and_its_missing_parts_are_named(tmp_path, caplog):
    drawn("山河一线").to_file(path := tmp_path / "a.shp")
    path.with_suffix(".cpg").unlink()
    assert spans_by_name(read_lines(path)) == {"山河一线": 4}
    path.with_suffix(".dbf").unlink()
    assert len(read_lines(path)) == 1
    assert "is its .dbf missing?" in caplog.text
    path.with_suffix(".shx").unlink()
    with pytest.raises(FireOpsError, match=r"its .shx is missing"):
        read_lines(path)


@pytest.mark.parametrize("bad", ["0000-11-30", "2018-02-30"])
@pytest.mark.parametrize("name", ["a.geojson", "a.shp", "a.gpkg"])
def test_a_bad_date_matters_only_in_a_column_that_is_used(tmp_path, name, bad):
    days = {
        "start_date": ["2018-07-13", "2018-07-14", "2018-07-15"],
        "out": ["2018-08-01", "2018-08-02", "2018-08-03"],
    }
    dates = [np.array(column, "datetime64[D]") for column in days.values()]
    points = np.array([Point(-121.5, 44 + n / 10).wkb for n in range(3)], object)
    pyogrio.raw.write(
        path := tmp_path / name, points, dates, list(days), geometry_type="Point", crs="EPSG:4326"
    )
    file, dash = (path.with_suffix(".dbf"), "") if name == "a.shp" else (path, "-")
    file.write_bytes(
        file.read_bytes().replace(f"2018{dash}08{dash}02".encode(), bad.replace("-", dash).encode())
    )
    assert read_fire_records(path, TableFormat(), -8)["date"].dt.day.tolist() == [13, 14, 15]
    assert read_fire_records(path, TableFormat(columns={"date": "out"}), -8)["date"].dt.day.tolist() == [1, 3]


@pytest.mark.parametrize(
    "text",
    [
        "-999999",
        "-999",
        "-1",
        "-99.0",
        "-9999 kV",
        "0",
        "999",
        "9999",
        "999.9",
        "999999",
        "65535",
        "-3.4028235e+38",
    ],
)
def test_a_sentinel_is_no_voltage(text):
    assert np.isnan(parse_voltage_kv(text))


@pytest.mark.parametrize(
    "text", ["110-500", "-999999;500", "AC-500kV", "+/-500kV", "-500 kV", "5e5", "500.000000", "220 - 500"]
)
def test_a_dash_or_a_sentinel_hides_no_voltage(text):
    assert parse_voltage_kv(text) == 500


def test_sentinels_leave_the_lines(tmp_path):
    lines = pd.concat([drawn(str(kv), kv / 1e7, VOLTAGE=kv) for kv in (230, -999999, -999)])
    lines.to_file(path := tmp_path / "a.geojson")
    assert read_lines(path).voltage_kv.fillna(0).tolist() == [230, 0, 0]


def test_an_openstreetmap_extract_gives_its_power_lines(tmp_path, write):
    nodes = "".join(f'<node id="{n}" lon="{x}" lat="{y}"/>' for n, (x, y) in enumerate(route(), 1))
    refs = "".join(f'<nd ref="{n}"/>' for n in range(1, 6))
    tags = [
        {"highway": "primary"},
        {"power": "line", "voltage": "220000"},
        {"power": "cable"},
        {"power": "minor_line"},
    ]
    ways = "".join(
        f'<way id="{n}">{refs}' + "".join(f'<tag k="{k}" v="{v}"/>' for k, v in way.items()) + "</way>"
        for n, way in enumerate(tags, 10)
    )
    extract = write(f'<osm version="0.6">{nodes}{ways}</osm>', "a.osm")
    gpd.read_file(extract, layer="lines").to_file(converted := tmp_path / "a.gpkg")
    pd.concat([drawn("A", id=str(n), **way) for n, way in enumerate(tags, 10)]).to_file(
        export := tmp_path / "a.geojson"
    )
    for path in extract, converted, export:
        lines = read_lines(path)
        assert (lines.line_id.tolist(), lines.voltage_kv.fillna(0).tolist()) == (["11", "13"], [220, 0])


def swapped(features):
    return features.set_geometry(features.geometry.transform(np.fliplr))


@pytest.mark.parametrize(("west", "crs"), [(0, 4326), (105, 4326), (0, 4543)])
def test_swapped_axes_are_swapped_back(tmp_path, caplog, west, crs):
    lines = pd.concat([drawn(name, n / 20) for n, name in enumerate("ABCD")], ignore_index=True)
    lines = lines.set_geometry(lines.translate(-west))
    pd.concat([lines[:1].to_crs(crs), swapped(lines[1:2].to_crs(crs))]).to_file(tmp_path / "mixed.gpkg")
    swapped(lines[2:3].to_crs(crs)).to_file(tmp_path / "whole.gpkg")
    towers = [f"D,{n},{y},{x}" for n, (x, y) in enumerate(lines.geometry[3].coords)]
    (tmp_path / "towers.csv").write_text("\n".join(["line,tower,lon,lat", *towers]))
    paths = [tmp_path / name for name in ("mixed.gpkg", "whole.gpkg", "towers.csv")]
    read = read_network(paths, bounds_lon_lat=(102 - west, 27, 103 - west, 29))
    assert read.geom_equals_exact(lines.geometry, 1e-7).all()
    for path in paths:
        assert f"{path}: longitude and latitude are swapped" in caplog.text


def test_lines_elsewhere_stay_there_and_their_file_is_named(tmp_path, caplog):
    inside, neighbour, far = (
        LineString([(x, y), (x + 0.1, y)]) for x, y in [(8.5, 8.5), (9.5, 7.5), (30, 40)]
    )
    gpd.GeoSeries([inside, neighbour], crs=4326).to_file(first := tmp_path / "a.gpkg")
    gpd.GeoSeries([far], crs=4326).to_file(second := tmp_path / "b.gpkg")
    assert read_network([first, second], bounds_lon_lat=(7, 8, 9, 10)).geometry.tolist() == [
        inside,
        neighbour,
        far,
    ]
    assert [message.split(";")[0] for message in caplog.messages] == [
        f"{second}: none of its lines is in the region"
    ]


def test_california(real_data):
    lines = read_lines(real_data / "california/static/power_lines.geojson")
    assert (lines.line_id.nunique(), lines.line_id[0]) == (4829, "L0000")
    outlines = real_data / "california/fire_outlines_2021_2025.geojson.gz"
    assert len(read_vector(outlines)) == len(json.loads(gzip.decompress(outlines.read_bytes()))["features"])


def test_spain(real_data):
    static = real_data / "spain/static"
    lines = read_lines(static / "power_lines.geojson")
    assert lines.line_id.nunique() == 1317
    assert lines.to_crs(3035).length.sum() / 1000 == pytest.approx(24_650, rel=0.005)
    assert lines.voltage_kv[:2].tolist() == [400, 220]
    places = read_vector(static / "settlements.csv")
    assert (len(places), places["name"][1], places.geometry[1]) == (7277, "Zújar", Point(-2.84197, 37.54285))
    assert read_vector(static / "roads/BTN100_0602L_AUTOPISTA.zip").crs.is_geographic
