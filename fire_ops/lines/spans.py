"""Lines cut into spans, and the grid cells that each span and its corridor cover."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from pyproj import Geod
from scipy import sparse

from fire_ops.features.grid import Grid

EARTH = Geod(ellps="WGS84")
MAX_STEP_DEG = 0.01
"""Vertices this close keep a line's course the same in every projection."""
SAME_ROUTE_M = 500
BEND_ALLOWANCE = 1.1
TOWER_COLUMNS = ["from_tower", "to_tower"]


def cut_into_spans(lines: gpd.GeoDataFrame, max_span_m: float) -> gpd.GeoDataFrame:
    """Cut each part of each line at its towers, or else into equal spans no longer than `max_span_m`.

    Lengths are measured on the ellipsoid. `start_m` counts along the line, through its parts.
    `from_tower` and `to_tower` are missing on a drawn line. `asset` is that of the line, or of `from_tower`.
    """
    parts = lines.to_crs(4326).sort_values("line_id", kind="stable").explode(ignore_index=True)
    owners, lengths_m, shapes, labels, span_assets = [], [], [], [], []
    for number, (shape, towers, assets) in enumerate(parts[["geometry", "towers", "assets"]].to_numpy()):
        points = shapely.get_coordinates(shape if towers else shapely.segmentize(shape, MAX_STEP_DEG))
        along_m = np.concatenate([[0], np.cumsum(EARTH.line_lengths(*points.T))])
        equal_cuts = np.linspace(0, along_m[-1], int(np.ceil(along_m[-1] / max_span_m)) + 1)
        cuts_m = np.unique(along_m) if towers else equal_cuts
        ends = np.column_stack([np.interp(cuts_m, along_m, axis) for axis in points.T])
        after, before = np.searchsorted(along_m, cuts_m, "right"), np.searchsorted(along_m, cuts_m, "left")
        for span in range(len(cuts_m) - 1):
            shapes.append(np.vstack([ends[span], points[after[span] : before[span + 1]], ends[span + 1]]))
            labels.append((towers[after[span] - 1], towers[before[span + 1]]) if towers else (None, None))
            span_assets.append(assets[after[span] - 1 if towers else 0])
        owners += [number] * (len(cuts_m) - 1)
        lengths_m += np.diff(cuts_m).tolist()
    spans = pd.DataFrame(parts[["line_id", "name", "voltage_kv"]]).iloc[owners].assign(length_m=lengths_m)
    spans = spans.reset_index(drop=True).join(pd.DataFrame(labels, columns=TOWER_COLUMNS, dtype="str"))
    by_line = spans.groupby("line_id")
    spans["start_m"] = by_line["length_m"].cumsum() - spans["length_m"]
    spans.insert(0, "span_id", spans["line_id"] + "/" + (by_line.cumcount() + 1).astype(str))
    spans["asset"] = pd.Series(span_assets, dtype=object)
    vertex_owner = np.repeat(np.arange(len(shapes)), [len(shape) for shape in shapes])
    return gpd.GeoDataFrame(
        spans, geometry=shapely.linestrings(np.vstack(shapes), indices=vertex_owner), crs=4326
    )


def off_the_routes(spans: gpd.GeoDataFrame, routes: gpd.GeoSeries) -> gpd.GeoDataFrame:
    """Return the spans whose middles lie near none of some projected routes, whatever their names and ids."""
    middles = spans.geometry.to_crs(routes.crs).interpolate(0.5, normalized=True)
    near, _ = routes.sindex.query(middles, "dwithin", distance=SAME_ROUTE_M)
    return spans[~np.isin(np.arange(len(spans)), near)]


@dataclass(frozen=True)
class Overlay:
    """Matrices of spans by cells. A span that touches no cell has empty rows."""

    crossed: sparse.csr_array
    """Nonzero for the cells that the span runs through."""
    corridor: sparse.csr_array
    """The corridor's area in each cell, in cells. What lies outside the region is taken to be like the rest."""

    @classmethod
    def of(cls, spans: gpd.GeoDataFrame, grid: Grid, corridor_width_m: float) -> Self:
        x_m, y_m = grid.centres_m
        half_m = grid.cell_size_m / 2
        cells = shapely.STRtree(shapely.box(x_m - half_m, y_m - half_m, x_m + half_m, y_m + half_m))
        shapes = spans.geometry.to_crs(grid.crs).to_numpy()
        size = len(spans), grid.size

        span, cell = cells.query(shapes, "intersects")
        crossed = sparse.csr_array((np.ones(len(span)), (span, cell)), shape=size)
        # Flat ends, so that neighbouring spans do not count the same ground twice.
        corridors = shapely.buffer(shapely.simplify(shapes, 1), corridor_width_m / 2, cap_style="flat")
        corridors[np.diff(crossed.indptr) == 0] = None
        span, cell = cells.query(corridors, "intersects")
        area_m2 = shapely.area(shapely.intersection(corridors[span], cells.geometries[cell]))
        span, cell, area_m2 = span[area_m2 > 0], cell[area_m2 > 0], area_m2[area_m2 > 0]
        # A sharp bend in a span of a few metres sweeps far more ground than its length stands for.
        whole_m2 = np.minimum(
            shapely.area(corridors), BEND_ALLOWANCE * shapely.length(shapes) * corridor_width_m
        )
        scale = whole_m2[span] / np.bincount(span, area_m2)[span]
        return cls(
            crossed, sparse.csr_array((area_m2 * scale / grid.cell_size_m**2, (span, cell)), shape=size)
        )

    @cached_property
    def assessed(self) -> np.ndarray:
        return np.diff(self.crossed.indptr) > 0

    def reduce(self, reduction: np.ufunc, values: np.ndarray, outside: float) -> np.ndarray:
        """Combine the values of the cells that each span runs through."""
        first_cells, further_spans, further_cells = self._cells
        result = np.append(values, values.dtype.type(outside))[first_cells]
        with np.errstate(invalid="ignore"):  # NaN is meant to spread
            reduction.at(result, further_spans, values[further_cells])
        return result

    @cached_property
    def _cells(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each span's first cell or -1, and the other entries. Most spans lie in one cell, so those are few."""
        spans, cells = np.array(self.crossed.nonzero(), np.intp)
        is_first, first_cells = np.diff(spans, prepend=-1) > 0, np.full(self.crossed.shape[0], -1)
        first_cells[spans[is_first]] = cells[is_first]
        return first_cells, spans[~is_first], cells[~is_first]

    def highest(self, values: np.ndarray) -> np.ndarray:
        """Return each span's highest value, or NaN if one of its cells has none."""
        return self.reduce(np.maximum, values.astype(np.float32), np.nan)

    def highest_known(self, values: np.ndarray) -> np.ndarray:
        """Return each span's highest value, for values that some cells rightly lack."""
        return self.reduce(np.fmax, values.astype(np.float32), np.nan)
