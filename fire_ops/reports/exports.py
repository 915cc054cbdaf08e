"""A range of published days as one file."""

from collections.abc import Callable, Iterator, Sequence
from datetime import date
from functools import partial
from pathlib import Path

import numpy as np
import xarray as xr

from fire_ops.config import Region
from fire_ops.disk import replacing
from fire_ops.errors import FireOpsError
from fire_ops.lines.ranking import weighted_risk
from fire_ops.products import plan
from fire_ops.products.base import Daily
from fire_ops.products.catalog import Pipeline
from fire_ops.products.lightning import LAYERS as LIGHTNING
from fire_ops.products.lines import SPAN_ATTRIBUTES, flags
from fire_ops.products.outlook import Outlook
from fire_ops.products.places import Places
from fire_ops.products.weather import units_of
from fire_ops.reports import export_files, export_tables
from fire_ops.reports.export_assets import named_apart
from fire_ops.reports.export_tables import SpanDay
from fire_ops.reports.outputs import require_free
from fire_ops.schema.classes import DANGER
from fire_ops.schema.days import describe
from fire_ops.store import Provenance

MEANINGS = {
    **{
        name: f"{about['long_name']} [{about.get('units', 'class')}]"
        for name, about in SPAN_ATTRIBUTES.items()
    },
    "lift": f"{LIGHTNING['lift']} [1]",
    "start_m": "distance along the line at which the span starts [m]",
    "from_tower, to_tower": "the towers at the span's ends, if the line comes from a tower list",
    "longitude, latitude": "the middle of the span [WGS84 degrees]",
    "peak_probability": "corridor_probability of the line's worst span [1]",
    "probability_per_km": "length-weighted chance of a fire along one kilometre of the line [1]",
    "line_probability": "chance of a fire anywhere along the assessed part of the line [1]",
    "rank": "place by the chance per km at the line's worst span; empty if a tenth of the line or more is unknown",
    "peak_per_km": "chance of a fire along one kilometre at the line's worst known span [1]",
    "partly_known": "some of the line is unknown, so its peaks may be higher and its other chances are empty",
    "consequence": "the span's weight in the ranking by risk, from the user's column, or 1 [1]",
    "ignition_factor": "the user's factor, or 1, which line_ignition_per_km includes [1]",
    "corridor_circuits": "circuits on the span and on the lines beside it; for a line, the most [1]",
    "weighted_risk": "line_risk_per_km times consequence: a ranking, and no count",
    "risk_rank": "place by weighted_risk; empty if a tenth of the line or more is unknown",
    "riskiest_span_id": "the known span of highest weighted_risk, whose figures and own columns the line's row has",
    "risk_partly_known": "some of the line's risk is unknown, so its weighted_risk may be higher",
    "line_class_by": "what line_class comes from: the learned risk, or the wind rule",
    "ignition_model, size_model": "the version of the region's own model, or built-in",
    "size_from_ha": "large_fire_chance is that of a fire which reaches this area [ha]",
    "empty values": "unknown or not assessed, never zero",
}
TABLE_WRITERS = {
    ".gpkg": export_tables.write_geopackage,
    ".geojson": export_tables.write_geojson,
    ".csv": export_tables.write_csv,
    ".xlsx": export_tables.write_workbook,
}

Days = Sequence[date]


def export(pipeline: Pipeline, what: str, days: Days, path: Path) -> None:
    """Write whole or not at all, a day at a time, in the format of the path's extension."""
    writers = EXPORTS[what]
    if (write := writers.get(path.suffix.lower())) is None:
        raise FireOpsError(f"Cannot export {what} as {path.name}: end the name in {' or '.join(writers)}.")
    try:
        require_free([path], pipeline.region)
        path.parent.resolve(strict=True)  # a mistyped folder is not to be made
        with replacing(path) as draft:
            write(pipeline, days, draft)
    except OSError as error:
        raise FireOpsError(f"Cannot write {path} ({error.strerror}): choose another place.") from None


def outlook_of(region: Region, issue_day: date) -> Outlook:
    """Return the newest edition that was issued on a day, or else that day's replay."""
    replay = Outlook(region, issue_day, replay=True)
    return replay if replay.store.is_reenacted else Outlook(region, issue_day)


def _provenance(pipeline: Pipeline, product: Daily, days: Days) -> dict[date, Provenance]:
    """Return the provenance of days that are current or, in an outlook, as they were issued."""
    about = {}
    if not isinstance(pipeline, Outlook):
        product.require_current(days)
        if behind := plan.behind_inputs(pipeline, product.name, list(days)):
            raise FireOpsError(
                f"{product.name} is out of date for {describe(behind)}, since an input has changed: run "
                f"`fire-ops backfill {behind[0]} {behind[-1]}`."
            )
    elif set(days) <= set(issued := pipeline.issued(product)):
        about["issued"] = str(pipeline.issue_day)
        if pipeline.store.is_reenacted:
            about["replay"] = "made later, and never issued"
    else:
        raise FireOpsError(
            f"The outlook of {pipeline.issue_day} holds {product.name} for {describe(issued) or 'no day'}: "
            "choose other days, or leave out --issued."
        )
    return {day: record.provenance | about for day, record in product.require(days).items()}


def _risk(pipeline: Pipeline, days: Days) -> Iterator[xr.Dataset]:
    for day, provenance in _provenance(pipeline, pipeline.fire_risk, days).items():
        risk = pipeline.fire_risk.read(day)
        maps = pipeline.grid.dataset(risk | {"danger_class": risk["danger_class"].astype(np.int8)})
        maps["probability"].attrs |= {"long_name": f"daily chance of {provenance['label']}", "units": "1"}
        maps["danger_class"].attrs |= {"long_name": "fire danger class", **flags(DANGER)}
        yield export_files.dated(maps, day, provenance)


def _lightning(pipeline: Pipeline, days: Days) -> Iterator[xr.Dataset]:
    if not pipeline.region.lightning:
        raise FireOpsError("This region has no lightning index: add a [lightning] table to the region file.")
    for day, provenance in _provenance(pipeline, pipeline.lightning_index, days).items():
        maps = pipeline.grid.dataset(pipeline.lightning_index.read(day))
        for name, meaning in LIGHTNING.items():
            maps[name].attrs |= {"long_name": meaning, "units": "1"}
        yield export_files.dated(maps, day, provenance)


def _features(pipeline: Pipeline, days: Days) -> Iterator[xr.Dataset]:
    for day, provenance in _provenance(pipeline, pipeline.feature_grid, days).items():
        columns = pipeline.feature_grid.at_cells(day)
        maps = pipeline.grid.dataset(columns)
        for name in columns:
            maps[name].attrs["units"] = units_of(name)
        yield export_files.dated(maps, day, provenance, constant=pipeline.feature_grid.cell_features.static)


def _spans(pipeline: Pipeline, days: Days) -> Iterator[SpanDay]:
    """Give each day all its provenance as its stamp."""
    pipeline.line_spans.settings  # noqa: B018 - refuses a region without lines
    _provenance(pipeline, pipeline.fire_risk, days)
    by_day = _provenance(pipeline, pipeline.line_risk, days)
    places = Places.of(pipeline.region, pipeline.grid).locate(pipeline.line_spans.projected)
    for day, provenance in by_day.items():
        spans = pipeline.line_risk.read(day)
        if pipeline.region.lightning:
            lightning = pipeline.lightning_index
            lift = (
                lightning.read(day)["lift"]
                if lightning.records([day])
                else np.full(pipeline.grid.size, np.nan)
            )
            spans["lift"] = pipeline.line_spans.overlay.highest_known(lift)
        made_by = pipeline.line_risk.made_by(day)
        stamp = provenance | {key: str(made_by.get(key, "")) for key in export_files.LINE_PROVENANCE}
        spans = spans.join(places).assign(weighted_risk=weighted_risk(spans))
        yield SpanDay(day, spans, stamp, pipeline.line_spans.assets)


def _span_arrays(pipeline: Pipeline, days: Days) -> Iterator[xr.Dataset]:
    attributes = SPAN_ATTRIBUTES | {"lift": {"long_name": LIGHTNING["lift"], "units": "1"}}
    attributes["weighted_risk"] = {"long_name": MEANINGS["weighted_risk"]}
    units = {"longitude": "degrees_east", "latitude": "degrees_north", "voltage_kv": "kV"}
    units |= dict.fromkeys(("consequence", "ignition_factor", "corridor_circuits"), "1")
    for day, spans, provenance, assets in _spans(pipeline, days):
        variables = {}
        for name, column in spans.drop(columns="geometry").items():
            if column.dtype.kind in "if":
                variables[name] = (
                    "span",
                    column.to_numpy(),
                    attributes.get(name, {"units": units.get(name, "m")}),
                )
            else:
                variables[name] = ("span", column.astype(object).fillna("").to_numpy(), {})
        named = named_apart(assets, [*variables, *export_files.DAILY_PROVENANCE], as_words=True)
        for header, (name, texts) in zip(assets, named.items(), strict=True):
            variables[name] = ("span", texts.fillna("").to_numpy(object), {"long_name": header})
        yield export_files.dated(xr.Dataset(variables), day, provenance, variables.keys() - attributes.keys())


def _netcdf(read: Callable, pipeline: Pipeline, days: Days, path: Path) -> None:
    export_files.write_netcdf(read(pipeline, days), path)


def _geotiff(read: Callable, variable: str, pipeline: Pipeline, days: Days, path: Path) -> None:
    export_files.write_geotiff(read(pipeline, days), path, variable, len(days))


def _table(write: Callable, pipeline: Pipeline, days: Days, path: Path) -> None:
    region, settings = pipeline.region, pipeline.line_spans.settings
    if write is export_tables.write_workbook:
        export_tables.require_fit_in_sheet(len(days) * len(pipeline.line_spans.spans))
    first = _provenance(pipeline, pipeline.line_risk, days[:1])[days[0]]
    about: dict[str, str] = {
        name: str(first[name])
        for name in ("simulated", "label", "model", "issued", "replay")
        if name in first
    }
    about |= {
        "region": region.display_name,
        "corridor_width_m": f"{settings.corridor_width_m:g}",
        "thresholds": region.thresholds.model_dump_json(),
        **MEANINGS,
    }
    stamped = (
        SpanDay(
            day,
            spans,
            {"region": region.display_name}
            | {
                key: stamp[key]
                for key in ("status", "model_version", "replay", *export_files.LINE_PROVENANCE)
                if key in stamp
            },
            assets,
        )
        for day, spans, stamp, assets in _spans(pipeline, days)
    )
    write(stamped, path, about)


EXPORTS: dict[str, dict[str, Callable[[Pipeline, Days, Path], None]]] = {
    "risk": {".nc": partial(_netcdf, _risk), ".tif": partial(_geotiff, _risk, "probability")},
    "lightning": {".nc": partial(_netcdf, _lightning), ".tif": partial(_geotiff, _lightning, "lift")},
    "features": {".nc": partial(_netcdf, _features)},
    "lines": {
        **{suffix: partial(_table, write) for suffix, write in TABLE_WRITERS.items()},
        ".nc": partial(_netcdf, _span_arrays),
    },
}
