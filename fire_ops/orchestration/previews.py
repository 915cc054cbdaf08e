"""Maps in an asset's metadata."""

from datetime import date
from typing import TYPE_CHECKING, Any

import dagster as dg

from fire_ops.schema.classes import UNKNOWN, Level

if TYPE_CHECKING:
    import numpy as np

    from fire_ops.products.catalog import Pipeline


def preview(
    pipeline: "Pipeline", day: date, classes: "np.ndarray", levels: dict[int, Level]
) -> dict[str, Any]:
    from fire_ops.reports.maps import class_map, data_url

    figure = class_map(pipeline.grid, classes, levels, f"{pipeline.region.display_name}, {day}")
    return {
        "map": dg.MetadataValue.md(f"![map]({data_url(figure, dpi=70)})"),
        "share_in_highest_class": float((classes == 1).mean()),
        "share_unknown": float((classes == UNKNOWN).mean()),
    }
