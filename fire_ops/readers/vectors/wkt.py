"""CSV files that hold their geometry as well-known text, as QGIS and databases export them."""

import io
import re
from pathlib import Path

import geopandas as gpd
import pandas as pd

from fire_ops.errors import FireOpsError
from fire_ops.readers import limits
from fire_ops.readers.containers import Member
from fire_ops.readers.coordinates import WGS84
from fire_ops.readers.text import decode

SEARCHED_BYTES = 20_000
_WKT = r"(?i)(?:MULTI)?(?:POINT|LINESTRING|POLYGON) ?Z?M? ?\(+ ?-?\d"
_AXES = r"(?i)lon|lng|经|east|(?<![a-z])x|x\b", r"(?i)lat|纬|north|(?<![a-z])y(?!ear)|[\W_]y\b"


def holds_wkt(file: Path) -> bool:
    """Whether a file is a table whose only positions are well-known text."""
    if file.suffix.lower() not in (".csv", ".tsv", ".txt") or not file.is_file():
        return False
    with file.open("rb") as stream:
        start = stream.read(SEARCHED_BYTES)
    if not (match := re.search(_WKT.encode(), start)):
        return False
    above = decode(start[: match.start()].rpartition(b"\n")[0], file)
    return not all(re.search(axis, above) for axis in _AXES)


def read_wkt_table(source: Member, encoding: str | None) -> gpd.GeoDataFrame:
    """The rows as features in WGS84. One whose text is unreadable has no geometry."""
    limits.require_file(source.file, limits.MAX_TABLE_MB)
    text = decode(source.file.read_bytes(), source.name, encoding).lstrip("\ufeff")
    separator = max(",;\t|", key=text.partition("\n")[0].count)
    try:
        rows = pd.read_csv(io.StringIO(text), sep=separator, dtype="str", na_filter=False)
    except ValueError as error:
        raise FireOpsError(
            f"{source.name} is not valid CSV ({error}): put its WKT in quotation marks"
        ) from error
    names = [name for name, texts in rows.items() if texts.str.match(_WKT).any()]
    if len(names) != 1 or not isinstance(rows.index, pd.RangeIndex):
        raise FireOpsError(
            f"{source.name} needs one column of WKT, in quotation marks, under a header in row 1"
        )
    shapes = gpd.GeoSeries.from_wkt(rows.pop(names[0]), on_invalid="ignore").force_2d()
    return gpd.GeoDataFrame(rows, geometry=shapes, crs=WGS84)
