"""The bulletin: one self-contained page."""

from datetime import date

import geopandas as gpd
import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from fire_ops.classes import DANGER, LINE, UNKNOWN
from fire_ops.config import Region
from fire_ops.features.grid import Grid
from fire_ops.lines.risk import rank_lines
from fire_ops.reports.maps import class_map, data_url

TABLE_ROWS = 100


def render(
    region: Region,
    grid: Grid,
    issue_day: date,
    day: date,
    provenance: dict[str, str | int],
    danger_class: np.ndarray,
    lines: tuple[np.ndarray, gpd.GeoDataFrame] | None,
) -> str:
    maps = {"Fire danger": class_map(grid, danger_class, DANGER, "Fire danger")}
    ranked = []
    if lines:
        cells, spans = lines
        figure = maps["Line risk"] = class_map(grid, cells, LINE, "Risk of a line starting a fire")
        spans.to_crs(grid.crs).plot(ax=figure.axes[0], color="black", linewidth=0.3)
        ranked = rank_lines(spans).head(TABLE_ROWS).to_dict("records")
    warnings = []
    if region.simulated:
        warnings.append("Simulated data: this describes no real place.")
    if day < issue_day:
        warnings.append(f"Stale: the newest weather is that of {day}, not {issue_day}.")
    if (unknown := np.mean(danger_class == UNKNOWN)) >= 0.01:
        warnings.append(f"The risk is unknown in {unknown:.0%} of the region. Grey does not mean safe.")
    templates = Environment(
        loader=PackageLoader("fire_ops.reports"), autoescape=True, undefined=StrictUndefined
    )
    return templates.get_template("bulletin.html").render(
        region=region,
        issue_day=issue_day,
        day=day,
        provenance=provenance,
        warnings=warnings,
        share_extreme=np.mean(danger_class == 1),
        maps={title: data_url(figure, dpi=150) for title, figure in maps.items()},
        lines=ranked,
        danger=DANGER,
        line_classes=LINE,
    )
