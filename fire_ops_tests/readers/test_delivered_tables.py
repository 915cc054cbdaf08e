"""Tables as they are delivered: in zips, as JSON, a sheet at a time, or with perimeters."""

import gzip
import json
import zipfile

import geopandas as gpd
import pandas as pd
import pytest
from shapely import GeometryCollection, Point

from fire_ops.errors import FireOpsError
from fire_ops.readers.tables.firms import read_detections
from fire_ops.readers.tables.points import read_point_tables
from fire_ops.readers.tables.records import read_fire_records
from fire_ops.schema.table_format import DEFAULT_FORMAT, TableFormat
from fire_ops.upkeep.inspection import describe

FIRES = "date,lon,lat\n2020-03-30,102.2,27.9\n"
DETECTIONS = pd.DataFrame(
    {"latitude": [27.85, 27.86], "longitude": 102.21, "acq_date": "2020-03-30", "acq_time": ["0635", "1520"]}
).assign(satellite="Aqua", confidence="95", version="6.03", frp=40.5, daynight="D", type="0")


@pytest.fixture
def pack(tmp_path):
    def pack(members, name="download.zip"):
        with zipfile.ZipFile(tmp_path / name, "w") as archive:
            for member, content in members.items():
                archive.writestr(member, content)
        return tmp_path / name

    return pack


def shapefile(rows, folder, stem):
    points = gpd.points_from_xy(rows.longitude, rows.latitude, crs=4326)
    gpd.GeoDataFrame(rows, geometry=points).to_file(folder / f"{stem}.shp")
    return {file.name: file.read_bytes() for file in folder.glob(f"{stem}.*")}


def test_firms_json_and_zips_equal_the_csv(write, pack):
    csv, records = DETECTIONS.to_csv(index=False), DETECTIONS.to_json(orient="records")
    expected = read_detections(write(csv))
    for path in (
        write(records, "fire_archive.json"),
        pack({"fire_archive.csv": csv, "Readme.txt": "Thank you", "empty.txt": ""}),
        pack({"a/b/fire_archive.json": records, "fire_archive.csv.gz": gzip.compress(csv.encode())}, "2.zip"),
    ):
        pd.testing.assert_frame_equal(read_detections(path), expected)
        assert describe(path, DEFAULT_FORMAT, None, 0)[0].startswith("FIRMS detections: 2,")


@pytest.mark.parametrize("form", ["csv", "shp"])
def test_a_firms_zip_gives_its_archive_and_its_recent_detections(tmp_path, pack, form):
    recent = DETECTIONS[:1].drop(columns="type").assign(version="6.1NRT", acq_date="2020-03-31")
    members = {"Readme.txt": "Thank you"}
    for stem, rows in ("fire_archive", DETECTIONS), ("fire_nrt", recent):
        members |= shapefile(rows, tmp_path, stem) if form == "shp" else {f"{stem}.csv": rows.to_csv()}
    assert read_detections(pack(members)).science_quality.tolist() == [True, True, False]


def test_a_cut_download(write):
    with pytest.raises(FireOpsError, match=r"not valid JSON.*download it again"):
        read_detections(write(DETECTIONS.to_json(orient="records")[:-20], "fire_archive.json"))
    assert len(read_detections(write(DETECTIONS.to_csv(index=False)[:-12]), strict=False)) == 1


def test_every_table_of_a_zip_is_read_once(tmp_path, pack):
    first = pd.DataFrame({"date": ["2020-03-30"], "longitude": 102.2, "latitude": 27.9})
    first.assign(date="2021-04-01").to_excel(tmp_path / "2021.xlsx", index=False)
    members = {
        "2020.csv": FIRES,
        "later/inner.zip": pack({"2021.xlsx": (tmp_path / "2021.xlsx").read_bytes()}).read_bytes(),
        "later/2022.json": json.dumps({"data": [{"日期": "2022-05-02", "经度": 102.2, "纬度": 27.9}]}),
    }
    assert sorted(read_fire_records(pack(members)).date.dt.year) == [2020, 2021, 2022]
    assert read_fire_records(pack(members), TableFormat(layer="2022")).date.dt.year.tolist() == [2022]
    with_a_copy = pack({"2020.csv": FIRES + "2021-04-01,102.2,27.9\n"} | shapefile(first, tmp_path, "copy"))
    assert read_fire_records(with_a_copy).date.dt.year.tolist() == [2020, 2021]


def test_a_table_that_lacks_one_column_is_not_lost_in_silence(pack):
    path = pack({"2020.csv": FIRES, "2021.csv": FIRES.replace("date", "when")})
    with pytest.raises(FireOpsError, match=r"2021\.csv: found no column for date among 'when'"):
        read_fire_records(path)


def test_a_ledger_gives_each_sheet_with_its_name_and_title(tmp_path):
    towers = pd.DataFrame({"杆塔号": ["N1", "N2"], "经度": [102.2, 102.204], "纬度": 27.9})
    with pd.ExcelWriter(path := tmp_path / "ledger.xlsx", engine="openpyxl") as book:
        pd.DataFrame({"说明": ["杆塔台账"]}).to_excel(book, sheet_name="说明")
        for name in "甲线", "乙线":
            towers.to_excel(book, sheet_name=name, startrow=1, index=False)
            book.sheets[name]["A1"] = f"220kV{name}"
    tables = read_point_tables(path, DEFAULT_FORMAT, ["tower"], every_sheet=True)
    assert [(table.sheet, table.title) for table in tables] == [("甲线", "220kV甲线"), ("乙线", "220kV乙线")]


def test_a_fire_with_its_perimeter_is_at_its_point(tmp_path):
    outline = Point(150.2, -33.2).buffer(0.1)
    shapes = [GeometryCollection([GeometryCollection([outline]), Point(150.1, -33)]), Point(150.3, -34)]
    fires = gpd.GeoDataFrame({"date": ["2020-01-01", "2020-01-02"]}, geometry=shapes, crs=4326)
    fires.to_file(path := tmp_path / "fires.geojson")
    rows = describe(path, DEFAULT_FORMAT, None, 0)[1]
    assert rows[["longitude", "latitude"]].to_numpy().tolist() == [[150.1, -33], [150.3, -34]]
    fires.set_geometry([outline, outline]).to_file(path)
    with pytest.raises(FireOpsError, match="not a point but an outline"):
        read_fire_records(path)


@pytest.mark.parametrize("form", ["features", "attributes", "layers", "table"])
def test_a_fire_whose_point_is_apart_from_its_perimeter(tmp_path, pack, form):
    point = Point(102.2, 27.9)
    both = gpd.GeoDataFrame(
        {"date": ["2020-03-30"] * 2}, geometry=[Point(102.25, 28).buffer(0.2), point], crs=4326
    )
    path = tmp_path / "fires.geojson"
    if form == "features":
        both.to_file(path)
    elif form == "attributes":
        both[:1].assign(lon=point.x, lat=point.y).to_file(path)
    else:
        beside = {"points.geojson": both[1:].to_json()} if form == "layers" else {"fires.csv": FIRES}
        path = pack({"perimeters.geojson": both[:1].to_json()} | beside)
    assert read_fire_records(path)[["longitude", "latitude"]].to_numpy().tolist() == [[102.2, 27.9]]
    assert describe(path, DEFAULT_FORMAT, None, 0)[0].startswith("Fire records: 1,")


def test_a_row_of_data_is_not_taken_for_the_header(write):
    path = write("id,start_latitude,start_longitude,when,bucketing\n1,55.1,-118.2,2015-05-13,Y\n")
    with pytest.raises(FireOpsError, match="among 'id', 'start_latitude', 'start_longitude', 'when'"):
        describe(path, DEFAULT_FORMAT, None, 0)


def test_a_workbook_named_as_text(tmp_path):
    DETECTIONS.to_excel(tmp_path / "fires.xlsx")
    with pytest.raises(FireOpsError, match="is a workbook or a zip, and not text"):
        read_fire_records((tmp_path / "fires.xlsx").rename(tmp_path / "fires.csv"))
