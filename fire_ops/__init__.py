"""Wildfire risk for a region and its power lines."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd

    from fire_ops.config import Region
    from fire_ops.reports.published import Published

# Set here because MLflow reads them on import, and so that its server inherits them.
os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")
os.environ.setdefault("MLFLOW_ALLOW_PICKLE_DESERIALIZATION", "false")
os.environ.setdefault("MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR", "false")


def at(points: "pd.DataFrame", region_file: str | Path | None = None, **options: Any) -> "pd.DataFrame":
    """Return a table of `time`, `longitude` and `latitude` with the risks there and then, as `fire-ops at` does.

    The region file is by default that of `FIRE_OPS_CONFIG`. `options` are a table's reader options, such as `crs`.
    """
    from fire_ops.reports.points import answer_table
    from fire_ops.schema.table_format import TableFormat

    return answer_table(_load(region_file), points, TableFormat(**options))


def open_region(region_file: str | Path | None = None) -> "Published":
    """Open a region's risk, lines and incidents. The region file is by default that of `FIRE_OPS_CONFIG`."""
    from fire_ops.reports.published import Published

    return Published(_load(region_file))


def _load(region_file: str | Path | None) -> "Region":
    from fire_ops.config import load_region

    return load_region(Path(region_file).resolve() if region_file else None)
