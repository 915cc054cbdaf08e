"""Tables of places, whether their positions are in columns or in a vector file's geometry."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import geopandas as gpd
import pandas as pd

from fire_ops.sources.coordinates import WGS84
from fire_ops.sources.roles import COORDINATES, Roles
from fire_ops.sources.table_files import cell_text, is_table, tidy
from fire_ops.sources.tables import Table, read_table
from fire_ops.sources.vector_files import read_features
from fire_ops.table_format import TableFormat


class FeatureTable(Table):
    """The attributes of a vector file, parsed like any other table."""

    def __init__(self, path: Path, features: gpd.GeoDataFrame, roles: Roles) -> None:
        attributes = features.drop(columns="geometry")
        cells = {name: tidy(column.map(cell_text).astype("str")) for name, column in attributes.items()}
        super().__init__(path, list(attributes), pd.DataFrame(cells, index=features.index), roles)
        self.geometry = features.geometry.to_crs(WGS84)

    def coordinates(self) -> dict[str, pd.Series]:
        is_point = self.geometry.count_coordinates() == 1
        self.reject(~is_point, "the geometry is not a point")
        position = self.geometry.bounds
        return self._on_earth(position.minx, position.miny)


def read_points(
    path: Path,
    format: TableFormat,
    required: Sequence[str] = (),
    optional: Sequence[str] = (),
    aliases: Mapping[str, Sequence[str]] | None = None,
) -> Table:
    """A table or a vector file of points, with the given roles and `coordinates()`."""
    path = Path(path)
    if is_table(path):
        return read_table(path, format, [*required, *COORDINATES], optional, aliases)
    return FeatureTable(
        path, read_features(path, format, "Point"), Roles(format, required, optional, aliases)
    )
