"""KML and KMZ as placemarks that know their folders.

GDAL is of no use here, since it forgets how folders nest, and drops a document that has links.
"""

import html
import logging
import os
import re
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from urllib.parse import unquote
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

import geopandas as gpd
import pandas as pd
import shapely

from fire_ops.errors import FireOpsError
from fire_ops.readers import limits
from fire_ops.readers.containers import Member, unpacked
from fire_ops.readers.coordinates import WGS84
from fire_ops.schema.table_format import option

log = logging.getLogger(__name__)

KML_SUFFIXES = {".kml", ".ovkml"}
KMZ_SUFFIXES = {".kmz", ".ovkmz"}
FOLDERS = "folder_path"
"""The column of each placemark's folders, outermost first. The first is its document."""
NOTES = "folder_notes"
"""The column of the names and descriptions of those folders and its own description, a line for each."""
TAG_COLUMNS = {
    "Name": "name",
    "description": "description",
    "timestamp": "TimeStamp/when",
    "begin": "TimeSpan/begin",
    "end": "TimeSpan/end",
    "OvCoordType": "OvCoordType",
}
_DECLARED_ENCODING = re.compile(rb"""\s*<\?xml[^>]*encoding=["']([\w-]+)""")
# Programs write the name of the oldest Chinese encoding for any of its successors.
_SUPERSETS = {"gb2312": "gb18030", "gbk": "gb18030"}
_HTML_ROW = re.compile(r"<tr[^<>]*>\s*<t[dh][^<>]*>([^<]*)</t[dh]>\s*<td[^<>]*>([^<]*)</td>\s*</tr>", re.I)

Folders = tuple[str, ...]


def read_placemarks(path: Path, documents: Sequence[Member], encoding: str | None) -> gpd.GeoDataFrame:
    """The placemarks of a file's documents, and of those that they link to in or beside that file."""
    walk = _Walk(path, documents, encoding)
    rows = [
        _fields(mark)
        | {
            "folder": folders[-1],
            FOLDERS: folders,
            NOTES: walk.notes(mark, folders),
            "geometry": _geometry(mark),
        }
        for mark, folders in walk.placemarks()
    ]
    if walk.left_out:
        log.warning(
            "%s: left out the links to %s, since only a KML or KMZ in or beside the file is read",
            path,
            ", ".join(map(repr, walk.left_out[:10])),
        )
    columns = None if rows else ["folder", FOLDERS, "geometry"]
    return gpd.GeoDataFrame(pd.DataFrame(rows, columns=columns), geometry="geometry", crs=WGS84)


def linked_files(path: Path) -> list[Path]:
    """The other files that are read with a KML or KMZ file. The reader explains a bad one."""
    if path.suffix.lower() not in KML_SUFFIXES | KMZ_SUFFIXES:
        return []
    with suppress(FireOpsError), unpacked(path, limits.MAX_VECTOR_MB) as members:
        walk = _Walk(path, members, None)
        deque(walk.placemarks(), maxlen=0)
        return walk.beside
    return []


class _Walk:
    """One pass through documents, folders and links, in which each document is read once."""

    def __init__(self, path: Path, members: Sequence[Member], encoding: str | None) -> None:
        self._path, self._encoding = _normal(path), encoding
        self._documents: dict[Path, Member] = {}
        self._seen: set[Path] = set()
        self._open_archives = ExitStack()
        self._descriptions: dict[Folders, str] = {}
        self._add(members)
        self.beside: list[Path] = []
        self.left_out: list[str] = []

    def placemarks(self) -> Iterator[tuple[Element, Folders]]:
        # The main document comes first, so that those it links to lie in its folders.
        names = sorted(self._documents, key=lambda name: (len(name.parts), name.stem != "doc"))
        try:
            with self._open_archives:
                for name in names:
                    yield from self._document(name, ())
        except RecursionError as error:
            raise FireOpsError(f"{self._path} nests its folders too deeply: flatten them") from error

    def notes(self, placemark: Element, folders: Folders) -> str:
        descriptions = [self._descriptions[folders[: depth + 1]] for depth in range(len(folders))]
        return "\n".join([*folders, *descriptions, _text(placemark, "description")])

    def _add(self, members: Sequence[Member]) -> None:
        self._documents |= {_normal(m.name): m for m in members if m.file.suffix.lower() in KML_SUFFIXES}

    def _document(self, name: Path, folders: Folders) -> Iterator[tuple[Element, Folders]]:
        if name in self._seen:
            return
        self._seen.add(name)
        root = _parse(self._documents[name], self._encoding)
        if len(root) == 1 and root[0].tag == "Document":
            root = root[0]
        title = Path(_text(root, "name"))
        title_text = (
            title.stem if title.suffix.lower() in KML_SUFFIXES | KMZ_SUFFIXES else _text(root, "name")
        )
        file_text = name.parent.stem if name.stem == "doc" else name.stem
        yield from self._folder(root, name, (*folders, title_text or file_text))

    def _folder(self, folder: Element, name: Path, folders: Folders) -> Iterator[tuple[Element, Folders]]:
        self._descriptions[folders] = _text(folder, "description")
        for child in folder:
            if child.tag == "Placemark":
                yield child, folders
            elif child.tag in ("Folder", "Document"):
                yield from self._folder(child, name, (*folders, _text(child, "name") or folders[-1]))
            elif child.tag == "NetworkLink":
                for linked in self._follow(_text(child, "*/href"), name):
                    yield from self._document(linked, folders)

    def _follow(self, href: str, source: Path) -> list[Path]:
        target = _normal(source.parent / unquote(href).replace("\\", "/"))
        is_kml = target.suffix.lower() in KML_SUFFIXES | KMZ_SUFFIXES
        is_beside = is_kml and target.is_relative_to(self._path.parent) and os.path.isfile(target)  # noqa: PTH113
        if is_beside and target not in (self._path, *self.beside):
            self.beside.append(target)
            self._add(self._open_archives.enter_context(unpacked(target, limits.MAX_VECTOR_MB)))
        if target in self._documents:
            return [target]
        if not (names := [name for name in self._documents if is_kml and name.is_relative_to(target)]):
            self.left_out.append(href.partition("?")[0])  # a query may hold a key
        return names


def _normal(path: Path) -> Path:
    return Path(os.path.normpath(path.absolute()))


def _parse(document: Member, encoding: str | None) -> Element:
    """The tree, without namespaces, which exporters often forget to declare."""
    data = document.file.read_bytes()
    if not encoding and (declared := _DECLARED_ENCODING.match(data)):
        encoding = _SUPERSETS.get(declared[1].decode().lower(), declared[1].decode())
    tree, parser = TreeBuilder(), expat.ParserCreate()
    parser.buffer_text = True
    parser.StartElementHandler = lambda tag, attributes: tree.start(tag.rpartition(":")[2], attributes)
    parser.EndElementHandler = lambda tag: tree.end(tag.rpartition(":")[2])
    parser.CharacterDataHandler = tree.data
    fix = f"set {option('encoding', 'NAME')}"
    try:
        parser.Parse(data.decode(encoding).lstrip() if encoding else data.lstrip(), True)
    except (UnicodeError, LookupError) as error:
        raise FireOpsError(f"{document.name} is not text in {encoding}: {fix}") from error
    except (expat.ExpatError, ValueError) as error:
        raise FireOpsError(
            f"{document.name} is not valid KML ({error}): save it again, or if it is not UTF-8, {fix}"
        ) from error
    root = tree.close()
    if root.tag not in ("kml", "Document", "Folder"):
        raise FireOpsError(f"{document.name} holds <{root.tag}>, and no KML: save or download it again")
    return root


def _text(element: Element, tags: str) -> str:
    return (element.findtext(tags) or "").strip()


def _fields(placemark: Element) -> dict[str, str]:
    fields = {column: _text(placemark, tags) for column, tags in TAG_COLUMNS.items()}
    data = [(field.get("name", ""), _text(field, "value")) for field in placemark.iter("Data")]
    data += [(field.get("name", ""), field.text or "") for field in placemark.iter("SimpleData")]
    # ArcGIS writes a feature's attributes only as a table in its description.
    data = data or [
        (html.unescape(name), html.unescape(value))
        for name, value in _HTML_ROW.findall(fields["description"])
    ]
    for name, value in data:
        if value.strip() not in ("", "<Null>"):
            fields["Name" if name.casefold() == "name" else name.strip()] = value.strip()
    return {name: value for name, value in fields.items() if value}


def _geometry(placemark: Element) -> shapely.Geometry | None:
    """None where the coordinates are unreadable, which rejects the row."""
    try:
        parts = list(_shapes(placemark))
        # A tower may be given only as a 3D model, which stands somewhere.
        parts = parts or [
            shapely.Point(float(_text(place, "longitude")), float(_text(place, "latitude")))
            for place in placemark.iter("Location")
        ]
    except (ValueError, shapely.errors.GEOSException):
        return None
    if len(parts) < 2:
        return next(iter(parts), None)
    kinds = {
        "Point": shapely.MultiPoint,
        "LineString": shapely.MultiLineString,
        "Polygon": shapely.MultiPolygon,
    }
    alike = len({part.geom_type for part in parts}) == 1
    return (kinds[parts[0].geom_type] if alike else shapely.GeometryCollection)(parts)


def _shapes(parent: Element) -> Iterator[shapely.Geometry]:
    for element in parent:
        match element.tag:
            case "Point":
                yield shapely.Point(_vertices(element))
            case "LineString" | "LinearRing":
                yield shapely.LineString(_vertices(element))
            case "Track":
                yield shapely.LineString([_lon_lat((c.text or "").split()) for c in element.iter("coord")])
            case "Polygon":
                holes = map(_vertices, element.iterfind("innerBoundaryIs/LinearRing"))
                yield shapely.Polygon(_vertices(element, "outerBoundaryIs/*/coordinates"), list(holes))
            case "MultiGeometry" | "MultiTrack":
                yield from _shapes(element)


def _vertices(element: Element, tags: str = "coordinates") -> list[tuple[float, float]]:
    text = " ".join(_text(element, tags).split()).replace(" ,", ",").replace(", ", ",")
    return [_lon_lat(vertex.split(",")) for vertex in text.split()]


def _lon_lat(numbers: list[str]) -> tuple[float, float]:
    if len(numbers := list(filter(None, numbers))) not in (2, 3):
        raise ValueError(numbers)
    return float(numbers[0]), float(numbers[1])
