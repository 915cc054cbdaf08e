import math

import geopandas as gpd
import numpy as np
import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fire_ops.errors import FireOpsError
from fire_ops.readers.lines.network import read_lines, read_network
from fire_ops.readers.lines.tower_order import parse_label, route_order
from fire_ops.schema.table_format import TableFormat
from fire_ops_tests.readers.line_files import as_members, drawn, packed, route, spans_by_name, zipped

HEADER = "线路名称,杆塔号,经度,纬度"
LABELS = ["N1", "N2", "N3", "N4", "N5"]


def rows(name, labels=LABELS, north=0.0):
    places = zip(labels, route(len(labels), north), strict=True)
    return [",".join([name] * (name is not None) + [label, str(x), str(y)]) for label, (x, y) in places]


def ledger(*lines, header=HEADER):
    return "\n".join([header, *(row for line in lines for row in line)])


def unnamed(*lines):
    return ledger(*lines, header="杆塔号,经度,纬度")


def workbook(path, sheets):
    book = openpyxl.Workbook(write_only=True)
    for name, text in sheets.items():
        sheet = book.create_sheet(name)
        for row in text.splitlines():
            sheet.append(row.split(","))
    book.save(path)
    return path


@pytest.mark.parametrize("listing", [[0, 1, 2, 3, 4, 5], [3, 0, 5, 1, 4, 2]])
@pytest.mark.parametrize(
    "labels",
    [
        "N008 N009 N009+1 N010 N010A N012",
        "龙门架 N1 N2 N3 N4 N5",
        "构架 N1 N2 N3 N4 构架",
        "220kV西昌变 1 2 3 4 110kV普提变",
        "N1 N2 #3 N4 5号塔 N6",
        "G1 G2 XG3 XG4 G5 G6",
        "J1 Z1 Z2 J2 Z3 J3",
        "B1 B2 B3 A1 A2 A3",
        "A1 A2 A3 B3 B2 B1",
        "N1 N2 N15 N3 N4 N5",
        "100234 100871 100455 100112 100990 100500",
        "一号 二号 三号 四号 五号 六号",
    ],
)
def test_towers_make_the_plausible_route(write, caplog, labels, listing):
    labels = tuple(labels.split())
    listed = rows("甲线", labels)
    lines = read_lines(
        write(ledger([listed[i] for i in listing]), encoding="gb18030"), TableFormat(encoding="gbk")
    )
    assert spans_by_name(lines) == {"甲线": 5}
    assert lines.towers[0] in (labels, labels[::-1])
    assert "check those towers" not in caplog.text


@st.composite
def routes(draw, max_turn_deg):
    steps = st.tuples(st.floats(150, 900), st.floats(-max_turn_deg, max_turn_deg))
    spans_m, turns_deg = np.array(draw(st.lists(steps, min_size=3, max_size=25))).T
    return np.cumsum(spans_m * np.exp(1j * np.radians(np.cumsum(turns_deg).clip(-60, 60))))


@settings(derandomize=True, max_examples=200)
@given(points=routes(max_turn_deg=40), data=st.data())
def test_neither_prefixes_nor_the_order_of_rows_change_a_route(points, data):
    prefixes = st.sampled_from(["N", "n", "#", "", "XG", "杆", "T-"])
    labels = [parse_label(f"{data.draw(prefixes)}{number + 7}") for number in range(len(points))]
    listing = np.array(data.draw(st.permutations(range(len(points)))))
    order = listing[route_order([labels[i] for i in listing], points[listing])].tolist()
    assert order in (sorted(order), sorted(order, reverse=True))


@settings(derandomize=True, max_examples=200)
@given(points=routes(max_turn_deg=40), data=st.data())
def test_towers_listed_along_the_route_stay_so_whatever_their_labels(points, data):
    label = st.tuples(st.text("ABJ架", min_size=1, max_size=2), st.text("0123456789", max_size=2)).map(
        "".join
    )
    texts = st.lists(label, min_size=len(points), max_size=len(points))
    order = route_order(list(map(parse_label, data.draw(texts))), points).tolist()
    assert order in (sorted(order), sorted(order, reverse=True))


@settings(derandomize=True)
@given(listing=st.permutations(range(6)))
def test_a_hairpin_keeps_its_numbers(listing):
    points = np.array([0, 400, 800, 800 + 100j, 400 + 100j, 100j])[listing]
    order = route_order([parse_label(f"N{i}") for i in listing], points)
    assert np.array(listing)[order].tolist() == list(range(6))


def test_a_sequence_column_orders_a_winding_line(write):
    places = {"K": (0, 0), "C": (4, 0), "X": (8, 0), "A": (8, 4), "M": (4, 4), "B": (4, 8)}
    listed = [
        f"{n},A,{label},{102 + x / 1000},{27 + y / 1000}" for n, (label, (x, y)) in enumerate(places.items())
    ]
    lines = read_lines(write(ledger(listed[::2], listed[1::2], header=f"序号,{HEADER}")))
    assert lines.towers[0] == tuple(places)


@settings(derandomize=True, max_examples=10)
@given(listed=st.permutations([*rows("North", ["N2", "N2+1", "N9", "N10", "N10A"]), "NORTH ,n02,102.2,27.9"]))
def test_a_name_and_a_label_may_slip(tmp_path_factory, listed):
    (path := tmp_path_factory.mktemp("towers") / "towers.csv").write_text(ledger(listed), "utf-8")
    (line,) = read_lines(path).itertuples()
    assert (line.line_id, line.name, line.towers[1:]) == ("North", "North", ("N2+1", "N9", "N10", "N10A"))
    assert list(line.geometry.coords) == route()


def test_a_misplaced_tower_keeps_its_place_and_is_reported(write, caplog):
    listed = rows("甲线")
    listed[2] = listed[2].replace("102.2", "102.3")
    assert read_lines(write(ledger(listed, ["甲乙,N6,102.22,27.905"]))).towers.tolist() == [tuple(LABELS)]
    for note in "'N2' to 'N3' (10.2 km)", "row 7: 线路名称 '甲乙' has no other tower":
        assert note in caplog.text


def test_a_line_that_doubles_back_is_reported(write, caplog):
    lines = read_lines(
        write(ledger(["A,1,102,27", "A,2,102.008,27", "A,3,102.001,27.002", "A,4,102.009,27.003"]))
    )
    assert lines.towers[0] == ("1", "2", "3", "4")
    assert "doubles back; check those towers: ['2', '3']" in caplog.text


def named_once(name, north=0.0, blank=""):
    return rows(name, north=north)[:1] + rows(blank, north=north)[1:]


@pytest.mark.parametrize(
    "lines",
    [
        [named_once("甲线"), named_once("乙线", 0.05)],
        [named_once("甲线", blank="同上"), rows("乙线", north=0.05)],
        [["甲线,,,"], rows(""), ["乙线,,,"], rows("", north=0.05)],
        [rows("甲线")[:2], rows("")[2:3], rows("甲线")[3:], rows("乙线", north=0.05)],
    ],
)
def test_a_line_is_named_once(write, caplog, lines):
    assert spans_by_name(read_lines(write(ledger(*lines)))) == {"甲线": 4, "乙线": 4}
    assert "rejected" not in caplog.text


def test_a_blank_name_between_two_lines_is_not_guessed(write, caplog):
    lines = read_lines(write(ledger(rows("甲线"), [",N0,102.196,27.949"], rows("乙线", north=0.05))))
    assert spans_by_name(lines) == {"甲线": 4, "乙线": 4}
    assert "row 7: no line" in caplog.text


@pytest.mark.parametrize(
    ("sheets", "spans"),
    [
        ({"Sheet1": "220kV甲线杆塔坐标\n" + unnamed(rows(None)), "Sheet2": ""}, {"丙线": 4}),
        (
            {"甲线": unnamed(rows(None)), "说明": "单位,度", "乙线": unnamed(rows(None, north=0.05))},
            {"甲线": 4, "乙线": 4},
        ),
        ({"a": ledger(rows("甲线")), "b": ledger(rows("乙线", north=0.05))}, {"甲线": 4, "乙线": 4}),
        (
            {"a": ledger(rows("甲线")[:3]), "b": ledger(rows("甲线")[3:]), "汇总": ledger(rows("甲线"))},
            {"甲线": 4},
        ),
        (
            {"Sheet1": unnamed(rows(None)), "Sheet2": unnamed(rows(None, north=0.05))},
            {"丙线 Sheet1": 4, "丙线 Sheet2": 4},
        ),
    ],
)
def test_every_sheet_is_read(tmp_path, sheets, spans):
    assert spans_by_name(read_lines(workbook(tmp_path / "丙线.xlsx", sheets))) == spans


def test_a_sheet_without_towers_is_reported(tmp_path, caplog):
    path = workbook(tmp_path / "a.xlsx", {"甲线": ledger(rows("甲线")), "乙线": HEADER})
    assert spans_by_name(read_lines(path)) == {"甲线": 4}
    assert "sheet '乙线': lists no towers" in caplog.text


def test_a_line_is_named_by_its_file(tmp_path, write):
    first, second = unnamed(rows(None)), unnamed(rows(None, north=0.05))
    spans = {"甲线": 4, "乙线": 4}
    assert spans_by_name(read_network([write(first, "甲线.csv"), write(second, "乙线.csv")])) == spans
    members = {"a/甲线.csv": first, "b.zip": packed({"乙线.csv": second}), "Readme.txt": "Towers"}
    assert spans_by_name(read_lines(zipped(tmp_path / "a.zip", members))) == spans
    members = {"甲线/杆塔.csv": first, "乙线/杆塔.csv": second}
    assert spans_by_name(read_lines(zipped(tmp_path / "c.zip", members))) == spans
    points = gpd.GeoDataFrame({"杆号": LABELS}, geometry=gpd.points_from_xy(*np.array(route()).T), crs=4326)
    members = as_members(tmp_path, "甲线.shp", points) | as_members(
        tmp_path, "乙线.shp", points.set_geometry(points.translate(0, 0.05))
    )
    assert spans_by_name(read_lines(zipped(tmp_path / "b.zip", members))) == spans


@pytest.mark.parametrize("encoding", ["gbk", "utf-8"])
def test_a_zip_need_not_state_the_encoding_of_its_names(tmp_path, encoding):
    name = "甲线".encode(encoding)
    content = packed({"x" * len(name) + ".csv": unnamed(rows(None))}).replace(b"x" * len(name), name)
    (path := tmp_path / "a.zip").write_bytes(content)
    assert spans_by_name(read_lines(path)) == {"甲线": 4}


def test_a_tower_list_beside_a_shapefile_is_read(tmp_path):
    members = as_members(tmp_path, "a.shp", drawn("甲线")) | {
        "towers.csv": ledger(rows("甲线"), rows("乙线", north=0.05))
    }
    assert spans_by_name(read_lines(zipped(tmp_path / "a.zip", members))) == {"甲线": 4, "乙线": 4}


def test_a_line_has_its_towers_highest_voltage(write, caplog):
    listed = [f"{row},{kv}" for row, kv in zip(rows("A"), ["", "110", "220kV", "high", "-999"], strict=True)]
    lines = read_lines(write(ledger(listed, rows("B", north=0.05), header=f"{HEADER},电压等级")))
    assert lines.voltage_kv[0] == 220
    assert math.isnan(lines.voltage_kv[1])
    assert "['high', '-999']" in caplog.text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEADER, "holds no lines"),
        (ledger(rows("甲线"), ["甲线,N2,103,28"]), "tower 'N2' in two places.*each branch"),
        (unnamed(rows(None), rows(None, north=0.05)), "in two places.*columns.line"),
        (unnamed(rows(None), rows(None, ["N6", "N7"], 0.05)), "no column for line.*columns.line"),
        ("name,lon,lat\nXichang,102.2,27.9\nDechang,102.1,27.4", "no column for line"),
    ],
    ids=range(5),
)
def test_refusals(write, text, message):
    with pytest.raises(FireOpsError, match=message):
        read_lines(write(text))


def test_a_line_with_towers_in_two_files_is_refused(write):
    first, second = write(ledger(rows("North")[:3]), "a.csv"), write(ledger(rows("NORTH")[3:]), "b.csv")
    with pytest.raises(FireOpsError, match=r"'North' has towers in .*a.csv and .*b.csv"):
        read_network([first, second])
