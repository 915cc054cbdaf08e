import zipfile

import geopandas as gpd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from shapely import LineString, MultiLineString, Point

from fire_ops.errors import FireOpsError
from fire_ops.sources import limits
from fire_ops.sources.vectors import read_lines, read_network, read_vector
from fire_ops.table_format import TableFormat

ROUTE = LineString([(101, 30, 3000), (101.01, 30.01, 3100)])
LINES = gpd.GeoDataFrame(
    {"name": ["雅江–康定 500kV", "=cmd|x", None], "voltage": ["500kV", "220000;220000", None]},
    geometry=[ROUTE, ROUTE, MultiLineString([[(102, 30), (102, 31)], [(103, 30), (103, 31)]])],
    crs=4326,
)
TOWERS = [
    f"North,N{tower},{n / 1000 - 3},40,220" for n, tower in enumerate(["1", "2", "2+1", "9", "10", "10A"])
]
TOWER_HEADER = "line,tower,lon,lat,voltage"


def kml(**folders):
    content = "".join(f"<Folder><name>{name}</name>{marks}</Folder>" for name, marks in folders.items())
    return f'<kml xmlns="http://www.opengis.net/kml/2.2"><Document>{content}</Document></kml>'


def placemark(name, *shapes):
    tags = [("LineString" if " " in shape else "Point", shape) for shape in shapes]
    geometry = "".join(f"<{tag}><coordinates>{shape}</coordinates></{tag}>" for tag, shape in tags)
    geometry = f"<MultiGeometry>{geometry}</MultiGeometry>" if len(shapes) > 1 else geometry
    return f'<Placemark id="ID_0"><name>{name}</name>{geometry}</Placemark>'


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


def test_a_line_with_towers_in_two_files_is_refused(write):
    first = write("\n".join([TOWER_HEADER, *TOWERS[:3]]), "a.csv")
    second = write("\n".join([TOWER_HEADER, *TOWERS[3:]]).replace("North", "NORTH"), "b.csv")
    with pytest.raises(FireOpsError, match=r"'North' has towers in .*a.csv and .*b.csv"):
        read_network([first, second])


def test_all_folders_of_a_kmz(tmp_path, caplog):
    document = kml(
        north=placemark("A", "1,1 1,2") + placemark("Substation", "1,1"),
        south=placemark("B", "2,1", "2,1 2,2"),
    )
    with zipfile.ZipFile(path := tmp_path / "grid.KMZ", "w") as archive:
        archive.writestr("doc.kml", document)
    assert read_lines(path)["name"].tolist() == ["A", "B"]
    assert "left out 1 points" in caplog.text
    assert read_vector(path).folder.tolist() == ["north", "north", "south"]
    assert len(read_vector(path, TableFormat(layer="south"))) == 1


def test_folders_of_placemarks_are_tower_lists(write):
    lines = read_lines(write(kml(A=placemark("T10", "1,1.01") + placemark("T9", "1,1")), "towers.kml"))
    assert (lines.line_id[0], lines.geometry[0].wkt) == ("A", "LINESTRING (1 1, 1 1.01)")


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
        (TOWER_HEADER, "a.csv", "holds no lines"),
        ("\n".join([TOWER_HEADER, *TOWERS, "North,N9,-4,41,220"]), "a.csv", "tower 'N9' in two places"),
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


@given(rows=st.permutations([*TOWERS, TOWERS[0].replace("North", "NORTH ")]))
def test_towers_are_joined_in_natural_order(tmp_path_factory, rows):
    (path := tmp_path_factory.mktemp("towers") / "towers.csv").write_text("\n".join([TOWER_HEADER, *rows]))
    (line,) = read_lines(path).itertuples()
    assert (line.line_id, line.name, line.voltage_kv) == ("North", "North", 220)
    assert line.towers == ("N1", "N2", "N2+1", "N9", "N10", "N10A")
    assert list(line.geometry.xy[0]) == pytest.approx([-3, -2.999, -2.998, -2.997, -2.996, -2.995])


def test_long_spans_and_lone_towers_are_reported(write, caplog):
    rows = [TOWER_HEADER, *TOWERS, "North,N11,-2.995,40.1,high", "Nroth,N12,-3,40,220"]
    assert read_lines(write("\n".join(rows))).count_coordinates().tolist() == [7]
    for note in "'N10A' to 'N11' (11.1 km)", "row 9: line 'Nroth' has no other tower", "['high']":
        assert note in caplog.text


def test_spain(real_data):
    static = real_data / "spain/static"
    lines = read_lines(static / "power_lines.geojson")
    assert lines.line_id.nunique() == 1317
    assert lines.to_crs(3035).length.sum() / 1000 == pytest.approx(24_650, rel=0.005)
    assert lines.voltage_kv[:2].tolist() == [400, 220]
    places = read_vector(static / "settlements.csv")
    assert (len(places), places["name"][1], places.geometry[1]) == (7277, "Zújar", Point(-2.84197, 37.54285))
    assert read_vector(static / "roads/BTN100_0602L_AUTOPISTA.zip").crs.is_geographic
