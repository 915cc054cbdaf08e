"""A range of published days as one file."""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from datetime import date
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import xarray as xr

from fire_ops.classes import DANGER, LINE
from fire_ops.errors import FireOpsError
from fire_ops.products.lines import flags
from fire_ops.products.pipeline import Pipeline
from fire_ops.products.weather import units_of
from fire_ops.reports import export_files


def export(pipeline: Pipeline, what: str, days: Sequence[date], path: Path) -> None:
    """Write whole or not at all, a day at a time, in the format of the path's extension."""
    read, writers = EXPORTS[what]
    if (write := writers.get(path.suffix.lower())) is None:
        raise FireOpsError(f"Cannot export {what} as {path.name}: end the name in {' or '.join(writers)}.")
    try:
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".export-") as scratch:
            draft = Path(scratch, path.name)
            write(read(pipeline, days), draft)
            draft.replace(path)
    except OSError as error:
        raise FireOpsError(f"Cannot write {path} ({error.strerror}): choose another place.") from None


def _risk(pipeline: Pipeline, days: Sequence[date]) -> Iterator[xr.Dataset]:
    pipeline.fire_risk.require_current(days)
    for day, record in pipeline.fire_risk.require(days).items():
        risk = pipeline.fire_risk.read(day)
        maps = pipeline.grid.dataset(risk | {"danger_class": risk["danger_class"].astype(np.int8)})
        maps["probability"].attrs |= {
            "long_name": f"daily chance of {record.provenance['label']}",
            "units": "1",
        }
        maps["danger_class"].attrs |= {"long_name": "fire danger class", **flags(DANGER)}
        yield export_files.dated(maps, day, record.provenance)


def _features(pipeline: Pipeline, days: Sequence[date]) -> Iterator[xr.Dataset]:
    pipeline.feature_grid.require_current(days)
    for day, record in pipeline.feature_grid.require(days).items():
        columns = pipeline.feature_grid.at_cells(day)
        maps = pipeline.grid.dataset(columns)
        for name in columns:
            maps[name].attrs["units"] = units_of(name)
        yield export_files.dated(
            maps, day, record.provenance, constant=pipeline.feature_grid.cell_features.static
        )


def _lines(pipeline: Pipeline, days: Sequence[date]) -> Iterator[gpd.GeoDataFrame]:
    pipeline.line_spans.settings  # noqa: B018 - refuses a region without lines
    pipeline.fire_risk.require_current(days)
    pipeline.line_risk.require_current(days)
    for day, record in pipeline.line_risk.require(days).items():
        spans = pipeline.line_risk.read(day)
        for column, levels in (("line_class", LINE), ("danger_class", DANGER)):
            spans[column] = spans[column].map({code: level.name for code, level in levels.items()})
        spans.insert(0, "date", pd.Timestamp(day))
        about = {name: record.provenance[name] for name in ("status", "model_version")}
        yield spans.assign(region=pipeline.region.display_name, **about)


EXPORTS: dict[str, tuple[Callable, dict[str, Callable]]] = {
    "risk": (_risk, {".nc": export_files.write_netcdf}),
    "features": (_features, {".nc": export_files.write_netcdf}),
    "lines": (_lines, {".gpkg": export_files.write_geopackage}),
}
