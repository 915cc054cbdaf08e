"""The year's plan as one page with maps and charts, in all languages."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from fire_ops.bulletin import year_plan_words
from fire_ops.bulletin.credits import attribution
from fire_ops.bulletin.frame import fill
from fire_ops.bulletin.positions import coordinates, position
from fire_ops.reports.maps import data_url
from fire_ops.reports.year_plan import WORKS, YearPlan

LISTED = 10
COLOURS = {"clear": "#c2410c", "harden": "#5b21b6", "other": "#aab2bd", "unknown": "#111111"}
MAP_SHAPE, MARGIN = 4 / 3, 1.06
"""Width over height, and the frame's size over the region's."""
BADGE_SHARE = 0.07
"""Of the map's width. Numbers that lie closer share a badge."""


class Work(NamedTuple):
    """What the page shows of one kind of work."""

    stretches: pd.DataFrame
    places: list[pd.DataFrame]
    """The stretches of each."""
    curve: pd.DataFrame
    map: str
    badges: list[tuple[float, float, list[int]]]
    """From the left and from the top of the map, in percent, and the ranks there."""


def write_page(plan: YearPlan, path: Path, notes: Sequence[str]) -> None:
    """Write the page. It has no use for `notes`, since it says them itself in every language."""
    lines = plan.lines
    page = fill(
        "year_plan.html",
        plan.region,
        ["templates/year_plan.css"],
        plan=plan,
        words=year_plan_words,
        works={work: _work(plan, work) for work in WORKS},
        colours=COLOURS,
        listed=LISTED,
        alerted=lines.sort_values("patrol_days_year", ascending=False, kind="stable"),
        position=position,
        coordinates=coordinates,
        attribution=attribution(plan.region, plan.days[-1].year),
    )
    path.write_text(page, "utf-8")


def _work(plan: YearPlan, work: str) -> Work:
    stretches, grid = plan.stretches[plan.stretches["work"] == work], plan.pipeline.grid
    outline = plan.pipeline.region_grid.outline.to_crs(grid.crs)
    west, south, east, north = outline.total_bounds
    width_m = MARGIN * max(east - west, MAP_SHAPE * (north - south))
    size_m = np.array([width_m, width_m / MAP_SHAPE])
    corner_m = (np.array([west + east, south + north]) - size_m) / 2

    figure = Figure(figsize=(8, 8 / MAP_SHAPE))
    axes = figure.add_axes((0, 0, 1, 1))
    outline.plot(ax=axes, facecolor="#f4f3ee", edgecolor="#b9b6a8", linewidth=0.6)
    _draw(axes, plan.places.districts.boundary, "#dcd9cc", 0.5)
    shapes, spans = plan.pipeline.line_spans.projected.geometry, plan.spans
    _draw(axes, shapes, COLOURS["other"], 0.6)
    _draw(axes, shapes[spans[WORKS[work]].isna() & (plan.tally.assessed_km > 0)], COLOURS["unknown"], 1.4)
    _draw(axes, shapes[spans[f"{work}_rank"].notna()], COLOURS[work], 2.6)
    axes.set(
        xlim=corner_m[0] + [0, size_m[0]],
        ylim=corner_m[1] + [0, size_m[1]],
        xticks=[],
        yticks=[],
        frame_on=False,
    )

    places = [rows for _, rows in stretches.groupby("place")]
    badges: list[tuple[float, float, list[int]]] = []
    for stretch in (rows.iloc[0] for rows in places[:LISTED]):
        point_m = np.ravel(grid.project(np.array([stretch.longitude]), np.array([stretch.latitude])))
        right, up = 100 * (point_m - corner_m) / size_m
        near = (
            ranks
            for x, y, ranks in badges
            if np.hypot(x - right, (100 - up - y) / MAP_SHAPE) < 100 * BADGE_SHARE
        )
        if (ranks := next(near, None)) is None:
            badges.append((right, 100 - up, ranks := []))
        ranks.append(stretch.place)
    return Work(
        stretches,
        places,
        plan.curves[plan.curves["work"] == work],
        data_url(figure, 150, tight=False),
        badges,
    )


def _draw(axes: Axes, shapes: gpd.GeoSeries, colour: str, width: float) -> None:
    """One path with gaps is drawn many times as fast as a path for each span."""
    points, part = shapely.get_coordinates(shapely.get_parts(shapes.to_numpy()), return_index=True)
    gaps = np.flatnonzero(np.diff(part)) + 1
    axes.plot(
        *np.insert(points, gaps, np.nan, axis=0).T, color=colour, linewidth=width, solid_capstyle="round"
    )
