import socket

import numpy as np
import pytest
from shapely import LineString

from fire_ops.errors import FireOpsError
from fire_ops.readers.lines.network import read_lines, read_network, read_vector
from fire_ops.readers.tables.records import read_fire_records
from fire_ops.readers.vectors.kml import linked_files
from fire_ops.schema.table_format import TableFormat
from fire_ops_tests.readers.line_files import packed, route, spans_by_name, zipped


def kml(*content, encoding="UTF-8"):
    return (
        f'<?xml version="1.0" encoding="{encoding}"?><kml xmlns="http://www.opengis.net/kml/2.2">'
        f"<Document><name>grid</name>{''.join(content)}</Document></kml>"
    )


def folder(name, *content):
    return f"<Folder><name>{name}</name>{''.join(content)}</Folder>"


def shape(tag, *vertices):
    return f"<{tag}><coordinates>{' '.join(f'{x},{y},1500' for x, y in vertices)}</coordinates></{tag}>"


def placemark(name, *content):
    return f'<Placemark id="ID_0"><name>{name}</name>{"".join(content)}</Placemark>'


def line(name, north=0.0, extra=""):
    return placemark(name, extra, shape("LineString", *route(north=north)))


def towers(numbers=range(1, 6), north=0.0, extra=""):
    return "".join(placemark(f"N{n}", extra, shape("Point", route(n, north)[-1])) for n in numbers)


def link(href):
    return f"<NetworkLink><name>link</name><Link><href>{href}</href></Link></NetworkLink>"


A, B = line("A"), line("B", 0.05)
SUBSTATIONS = placemark("220kV西昌变", shape("Point", (102, 27))) + placemark(
    "普提变", shape("Point", (103, 28))
)


@pytest.mark.parametrize(
    "members",
    [
        {"doc.kml": kml(A, link("files/b.kml")), "files/b.kml": kml(B)},
        {"doc.kml": kml(folder("east", A), link("files/b.kml")), "files/b.kml": kml(folder("west", B))},
        {"doc.kml": kml(link("a.kml"), link("./f%20g\\b.kml")), "a.kml": kml(A), "f g/b.kml": kml(B)},
        {"doc.kml": kml(A), "unlinked.kml": kml(B), "files/icon.png": "PNG"},
        {"doc.kml": kml(A, link("b.kmz")), "b.kmz": packed({"doc.kml": kml(B)})},
        {"doc.kml": kml(A, link("b.kml"), link("b.kml")), "b.kml": kml(B, link("doc.kml"))},
        {"doc.kml": kml(A, f"<Document>{folder('x', folder('x', B))}</Document>")},
    ],
)
def test_every_document_of_a_kmz_is_read_once(tmp_path, caplog, members):
    assert spans_by_name(read_lines(zipped(tmp_path / "grid.KMZ", members))) == {"A": 4, "B": 4}
    assert "left out" not in caplog.text


def test_a_link_beside_the_file_is_followed(write):
    main, linked = write(kml(A, link("b.kml")), "a.kml"), write(kml(folder("B", towers(north=0.05))), "b.kml")
    assert spans_by_name(read_lines(main)) == {"A": 4, "B": 4}
    assert spans_by_name(read_network([main, linked])) == {"A": 4, "B": 4}
    assert linked_files(main) == [linked]


def test_other_links_are_reported_and_never_followed(tmp_path, write, caplog):
    write(kml(B), "above.kml")
    (tmp_path / "grid").mkdir()
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"http://127.0.0.1:{server.getsockname()[1]}/b.kml"
        path = write(kml(A, link(f"{url}?key=secret"), link("gone.kml"), link("../above.kml")), "grid/a.kml")
        assert spans_by_name(read_lines(path)) == {"A": 4}
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
    assert f"left out the links to '{url}', 'gone.kml', '../above.kml'" in caplog.text


@pytest.mark.parametrize(
    ("content", "spans"),
    [
        (towers(), {"grid": 4}),
        (folder("A", towers([10, 9])), {"A": 1}),
        (folder("甲线", folder("杆塔", towers())), {"甲线": 4}),
        (
            folder("220kV甲线", folder("杆塔", towers()))
            + folder("500kV乙线", folder("杆塔", towers(north=0.05))),
            {"220kV甲线": 4, "500kV乙线": 4},
        ),
        (
            folder("甲线", folder("耐张塔", towers([1, 4, 7])), folder("直线塔", towers([2, 3, 5, 6]))),
            {"甲线": 6},
        ),
        (
            folder("A", folder("amarre", towers([1, 4, 7])), folder("alineación", towers([2, 3, 5, 6]))),
            {"A": 6},
        ),
        (folder("甲线", folder("一标段", towers([1, 2, 3])), folder("二标段", towers([4, 5]))), {"甲线": 4}),
        (folder("甲线", *(folder(f"N{n}", towers([n])) for n in range(1, 6))), {"甲线": 4}),
        (folder("凉山", folder("A", towers()), folder("B", towers(north=0.0003))), {"A": 4, "B": 4}),
        (folder("凉山", folder("A", towers()), folder("B", towers([6, 7], 0.05))), {"A": 4, "B": 1}),
        (folder("凉山", folder("甲线", towers()), folder("乙线", towers([6, 7]))), {"甲线": 4, "乙线": 1}),
        (
            folder("西昌", folder("甲线", towers())) + folder("德昌", folder("甲线", towers([6, 7]))),
            {"甲线": 6},
        ),
        (
            folder("甲线", folder("支线", towers())) + folder("乙线", folder("支线", towers(north=0.05))),
            {"甲线 支线": 4, "乙线 支线": 4},
        ),
        (folder("甲线", towers()) + folder("变电站", SUBSTATIONS), {"甲线": 4}),
        (folder("甲线", line("甲线")) + folder("乙线", towers(north=0.05)), {"甲线": 4, "乙线": 4}),
        (folder("甲线", line("路径"), folder("杆塔", towers())), {"路径": 4}),
        (folder("甲线", line("甲线", 0.001), towers()), {"甲线": 4}),
        (A + folder("变电站", SUBSTATIONS), {"A": 4}),
        (
            A + folder("B", towers(north=0.05)) + folder("Office", towers([1], 0.2)) + SUBSTATIONS,
            {"A": 4, "B": 4},
        ),
    ],
)
def test_folders_give_the_lines(write, content, spans):
    assert spans_by_name(read_lines(write(kml(content), "grid.kml"))) == spans


def test_what_is_no_line_is_reported(write, caplog):
    ring = shape("LinearRing", (102, 27), (102.1, 27), (102, 27.1), (102, 27))
    yard = placemark("Yard", f"<Polygon><outerBoundaryIs>{ring}</outerBoundaryIs></Polygon>")
    labelled = placemark(
        "B", "<MultiGeometry>", shape("Point", (102, 27)), shape("LineString", *route()), "</MultiGeometry>"
    )
    path = write(
        kml(folder("north", A, SUBSTATIONS, yard), folder("south", folder("inner", labelled))), "grid.kml"
    )
    assert spans_by_name(read_lines(path)) == {"A": 4, "B": 4}
    assert "left out 2 points" in caplog.text
    assert "left out 1 areas" in caplog.text
    assert read_vector(path).folder.tolist() == ["north"] * 4 + ["inner"]
    assert read_vector(path).geometry[3].area == pytest.approx(0.005)
    assert read_vector(path, TableFormat(layer="south"))["Name"].tolist() == ["B"]
    with pytest.raises(FireOpsError, match=r"'north', 'inner'.*--layer"):
        read_vector(path, TableFormat(layer="west"))


@pytest.mark.parametrize(
    "fields",
    [
        '<ExtendedData><SchemaData><SimpleData name="ID">L7</SimpleData>'
        '<SimpleData name="VOLTAGE">230</SimpleData></SchemaData></ExtendedData>',
        '<ExtendedData><Data name="id"><value>L7</value></Data><Data name="kV"><value>230</value></Data>'
        '<Data name="NAME"><value>A</value></Data></ExtendedData>',
        '<description><![CDATA[<table><tr><td>A</td></tr><tr bgcolor="#D4E4F3">\n<td>ID</td>\n<td>L7</td></tr>'
        "<tr><td>VOLTAGE</td><td>230</td></tr><tr><td>LINE</td><td>&lt;Null&gt;</td></tr></table>]]></description>",
    ],
)
def test_fields_give_the_id_and_voltage(write, fields):
    (read,) = read_lines(write(kml(line("A", extra=fields)), "a.kml")).itertuples()
    assert (read.line_id, read.name, read.voltage_kv) == ("L7", "A", 230)


@pytest.mark.parametrize(
    "geometry",
    [
        "<LineString><coordinates>\n\t102.2, 27.9, 0\n\t102.3,28,\n</coordinates></LineString>",
        "<gx:Track><gx:coord>102.2 27.9 5</gx:coord><gx:coord>102.3 28 5</gx:coord></gx:Track>",
    ],
)
def test_other_spellings_of_a_line(write, geometry):
    lines = read_lines(write("\n" + kml(placemark("A", geometry)), "a.kml"))
    assert lines.geometry[0] == LineString([(102.2, 27.9), (102.3, 28)])


@pytest.mark.parametrize("name", ["a.kml", "a.ovkml"])
@pytest.mark.parametrize(
    ("declared", "encoding"),
    [("GB2312", "gbk"), ("UTF-8", "utf-8-sig"), ("UTF-16", "utf-16"), ("Big5", "big5")],
)
def test_the_declared_encoding_is_honoured(write, name, declared, encoding):
    text = kml(folder("甲線", towers()), folder("乙線", towers(north=0.05)), encoding=declared)
    assert spans_by_name(read_lines(write(text, name, encoding))) == {"甲線": 4, "乙線": 4}


def test_a_misstated_encoding_is_named(write):
    path = write(kml(line("甲线")), "a.kml", "gbk")
    with pytest.raises(FireOpsError, match="--encoding"):
        read_lines(path)
    assert spans_by_name(read_lines(path, TableFormat(encoding="gbk"))) == {"甲线": 4}


@pytest.mark.parametrize(
    ("tag", "crs", "start"),
    [
        ("GCJ02", None, (116.397756, 39.913596)),
        ("BD09", None, (116.391387, 39.907251)),
        ("CGCS2000", None, (116.404, 39.915)),
        ("", "GCJ-02", (116.397756, 39.913596)),
    ],
)
def test_a_shifted_datum_is_converted(write, tag, crs, start):
    marked = placemark(
        "A", f"<OvCoordType>{tag}</OvCoordType>", shape("LineString", (116.404, 39.915), (116.5, 40))
    )
    lines = read_lines(write(kml(marked, B), "a.kml"), TableFormat(crs=crs))
    assert np.array(lines.geometry[0].coords[0]) == pytest.approx(start, abs=3e-5)
    assert (lines.geometry[1] == LineString(route(north=0.05))) == (crs is None)


def test_fires_take_their_timestamps(write):
    fire = placemark(
        "Fire 1", "<TimeStamp><when>2020-03-30T18:00:00Z</when></TimeStamp>", shape("Point", (102, 27))
    )
    assert (
        str(read_fire_records(write(kml(fire), "a.kml"), TableFormat(), 8)["date"][0].date()) == "2020-03-31"
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (kml(A)[:-20], "not valid KML"),
        ("<html>Not found</html>", "holds <html>"),
        (kml(), "holds no lines"),
        (kml(placemark("A", shape("LineString", ("x", 1), (2, 3)))), "not a line"),
        (kml("<Folder>" * 2000, "</Folder>" * 2000), "too deeply"),
    ],
    ids=range(5),
)
def test_refusals(write, text, message):
    with pytest.raises(FireOpsError, match=message):
        read_lines(write(text, "a.kml"))
