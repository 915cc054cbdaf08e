"""Tables of places, whether their positions are in columns or in a vector file's geometry."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import geopandas as gpd
import pandas as pd
import shapely

from fire_ops.sources.coordinates import WGS84
from fire_ops.sources.roles import COORDINATES, MissingColumnsError, Roles
from fire_ops.sources.sheets import tidy
from fire_ops.sources.table_files import cell_text, contents
from fire_ops.sources.tables import Table, read_tables
from fire_ops.sources.vector_files import read_features
from fire_ops.table_format import TableFormat

SAME_PLACE_DECIMALS = 5  # about a metre


class FeatureTable(Table):
    """The attributes of a vector file, parsed like any other table."""

    def __init__(self, path: Path, features: gpd.GeoDataFrame, roles: Roles) -> None:
        attributes = features.drop(columns="geometry")
        cells = {name: tidy(column.map(cell_text).astype("str")) for name, column in attributes.items()}
        super().__init__(path, list(attributes), pd.DataFrame(cells, index=features.index), roles)
        self.geometry = features.geometry.to_crs(WGS84)

    def coordinates(self) -> dict[str, pd.Series]:
        """Each feature's point, also where it comes with a perimeter."""
        shapes = self.geometry.copy()
        mixed = shapes.geom_type == "GeometryCollection"
        shapes[mixed] = shapes[mixed].map(_points_of)
        outlines = shapes.geom_type.isin(["Polygon", "MultiPolygon"])
        self.reject(outlines, "the geometry is not a point but an outline, which does not tell the spot")
        self.reject(shapes.count_coordinates() != 1, "the geometry is not a point")
        position = shapes.bounds
        return self._on_earth(position.minx, position.miny)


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
    tables: list[Table] = []
    refusals = []
    if kinds != {"table"}:
        try:
            roles = Roles(format, required, optional, aliases)
            tables.append(FeatureTable(path, read_features(path, format, "Point"), roles))
        except MissingColumnsError as refusal:
            refusals.append(refusal)
    if "table" in kinds and not (tables and format.layer):
        try:
            roles = Roles(format, [*required, *COORDINATES], optional, aliases)
            tables += read_tables(path, roles, every_sheet=every_sheet)
        except MissingColumnsError as refusal:  # such as the notes beside a shapefile
            refusals.append(refusal)
    if not tables:
        raise refusals[0]
    return tables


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
