"""Tables of places, whether their positions are in columns or in a vector file's geometry."""

import logging
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import geopandas as gpd
import pandas as pd
import shapely

from fire_ops.readers.coordinates import WGS84
from fire_ops.readers.roles import COORDINATES, MissingColumnsError, Roles
from fire_ops.readers.tables.columns import Table, read_tables
from fire_ops.readers.tables.files import cell_text, contents
from fire_ops.readers.tables.sheets import tidy
from fire_ops.readers.vectors.files import read_features
from fire_ops.schema.table_format import TableFormat

log = logging.getLogger(__name__)

SAME_PLACE_DECIMALS = 5  # about a metre


class FeatureTable(Table):
    """The attributes of a vector file, parsed like any other table."""

    def __init__(self, path: Path, features: gpd.GeoDataFrame, roles: Roles) -> None:
        cells = _attributes(features)
        super().__init__(path, list(cells), cells, roles)
        self.geometry = features.geometry.to_crs(WGS84)

    def coordinates(self) -> dict[str, pd.Series]:
        """Each feature's point, also where it comes with a perimeter."""
        shapes = self.geometry.copy()
        mixed = shapes.geom_type == "GeometryCollection"
        shapes[mixed] = shapes[mixed].map(_points_of)
        outlines = shapes.geom_type.isin(["Polygon", "MultiPolygon"])
        if outlines.any():
            self.skip(self._surround_their_points(shapes, outlines))
        self.reject(outlines, "the geometry is not a point but an outline, which does not tell the spot")
        self.reject(shapes.count_coordinates() != 1, "the geometry is not a point")
        position = shapes.bounds
        return self._on_earth(position.minx, position.miny)

    def _surround_their_points(self, shapes: gpd.GeoSeries, outlines: pd.Series) -> pd.Series:
        """The outlines that another feature's point stands for: it lies inside, and has no other date."""
        dated = gpd.GeoDataFrame({"date": self.text("date")}, geometry=shapes)
        pairs = dated[outlines].sjoin(dated[shapes.count_coordinates() == 1])
        same = pairs["date_left"].fillna(pairs["date_right"]) == pairs["date_right"]
        return pd.Series(shapes.index.isin(pairs.index[same]), shapes.index)


def _attributes(features: gpd.GeoDataFrame) -> pd.DataFrame:
    columns = features.drop(columns="geometry").items()
    cells = {name: tidy(column.map(cell_text).astype("str")) for name, column in columns}
    return pd.DataFrame(cells, index=features.index)


def _points_of(collection: shapely.Geometry) -> shapely.Geometry:
    parts = shapely.get_parts(shapely.get_parts(collection))
    return shapely.MultiPoint([part for part in parts if part.geom_type == "Point" and not part.is_empty])


def read_point_tables(
    path: Path,
    format: TableFormat,
    required: Sequence[str] = (),
    optional: Sequence[str] = (),
    aliases: Mapping[str, Sequence[str]] | None = None,
    *,
    every_sheet: bool = False,
) -> list[Table]:
    """Every table and vector layer of points in a file or an archive that has the required roles."""
    path = Path(path)
    kinds = contents(path)
    in_columns = Roles(format, [*required, *COORDINATES], optional, aliases)
    if kinds == {"table"}:
        return read_tables(path, in_columns, every_sheet=every_sheet)
    tables: list[Table] = []
    if "table" in kinds and not format.layer:
        with suppress(MissingColumnsError):  # such as the notes beside a shapefile
            tables = read_tables(path, in_columns, every_sheet=every_sheet)
    features = read_features(path, format, "Point")
    in_geometry = Roles(format, required, optional, aliases)
    outlines = features.geom_type.str.contains("Polygon")
    if tables and (outlines.all() or not in_geometry.satisfied_by(list(features))):
        log.warning("%s: read its tables, and left out the shapes beside them", path)
        return tables
    # Agencies publish perimeters with the point of origin among their attributes.
    if outlines.any() and in_columns.satisfied_by(list(features)):
        cells = _attributes(features)
        return [Table(path, list(cells), cells, in_columns), *tables]
    return [FeatureTable(path, features, in_geometry), *tables]


def join_places(parts: Sequence[pd.DataFrame], key: Sequence[str]) -> pd.DataFrame:
    """The rows of an archive's tables, less those that an earlier table holds with the same key and place.

    Portals deliver the same points in several formats.
    """
    if len(parts) == 1:
        return parts[0]
    rows = pd.concat(parts, keys=range(len(parts)), names=["part", "row"]).reset_index("row", drop=True)
    marks = rows[[*key, *COORDINATES]].round(dict.fromkeys(COORDINATES, SAME_PLACE_DECIMALS)).reset_index()
    first_part = marks.groupby([*key, *COORDINATES], dropna=False)["part"].transform("min")
    return rows[(marks["part"] == first_part).to_numpy()].reset_index(drop=True)
