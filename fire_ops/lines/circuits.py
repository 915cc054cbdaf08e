"""Corridors that carry several circuits, where one fire can take out all of them."""

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

SAME_CORRIDOR_M = 100
LEAST_HEADWAY = 0.8
"""Of the other line's course to the span's. A line that crosses the span, or continues it, makes less."""


def corridor_circuits(spans: gpd.GeoDataFrame, own_circuits: np.ndarray) -> np.ndarray:
    """Return each projected span's circuits, with those of the other lines that run beside its middle half."""
    shapes, (line, _) = spans.geometry.to_numpy(), pd.factorize(spans["line_id"])
    tree = shapely.STRtree(shapes)

    def neighbours(share: float) -> pd.DataFrame:
        """Each other line's nearest point to a point of the span. Positions are complex numbers."""
        points = shapely.line_interpolate_point(shapes, share, normalized=True)
        pairs = tree.query(points, "dwithin", SAME_CORRIDOR_M)
        span, other = pairs[:, line[pairs[0]] != line[pairs[1]]]
        ends = shapely.get_coordinates(shapely.shortest_line(points[span], shapes[other])) @ [1, 1j]
        found = pd.DataFrame({"span": span, "line": line[other], "circuits": own_circuits[other]})
        found = found.assign(here=ends[::2], there=ends[1::2], gap_m=np.abs(ends[::2] - ends[1::2]))
        return found.sort_values("gap_m", kind="stable").drop_duplicates(["span", "line"])

    both = neighbours(0.25).merge(neighbours(0.75), on=["span", "line"], suffixes=("", "_next"))
    headway_m, length_m = ((both[f"{end}_next"] - both[end]).abs() for end in ("there", "here"))
    beside = both[headway_m >= LEAST_HEADWAY * length_m]
    return own_circuits + np.bincount(beside["span"], beside["circuits"], len(spans)).astype(int)
