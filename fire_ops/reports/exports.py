"""A range of published days as one file."""

from collections.abc import Callable, Iterator, Sequence
from datetime import date
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np
import xarray as xr

from fire_ops.config import Region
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
from fire_ops.reports.export_meanings import MEANINGS
from fire_ops.reports.export_tables import SpanDay
from fire_ops.reports.threat_marks import as_issued, marks_by_day
from fire_ops.schema.classes import DANGER
from fire_ops.schema.days import between, describe
from fire_ops.store import Provenance

TABLE_WRITERS = {
    ".gpkg": export_tables.write_geopackage,
    ".geojson": export_tables.write_geojson,
    ".csv": export_tables.write_csv,
    ".xlsx": export_tables.write_workbook,
}

STAMP = (
    "status",
    "model_version",
    "replay",
    *export_files.LINE_PROVENANCE,
    "source",
    "issued",
    "fires_as_of",
)
"""The provenance that every row of a table repeats."""

Days = Sequence[date]
Writer = Callable[[Pipeline, Days, Path], None]


def chosen(region: Region, first: date, last: date, issued: date | None) -> tuple[Pipeline, list[date]]:
    """Return the products as they stand, or as they were `issued` on a day, and the days that a user asked for."""
    # An outlook reaches past the region's last day.
    days = between(first, last) if issued and first <= last else plan.days_of(region, first, last)
    return _bulletins_source(region, issued, days) if issued else Pipeline(region), days


def _bulletins_source(region: Region, issue_day: date, days: Days) -> Pipeline:
    """A bulletin without an outlook showed a published day."""
    outlook = outlook_of(region, issue_day)
    if outlook.issued(outlook.fire_risk) or not (document := as_issued(region, issue_day)):
        return outlook
    if not set(days) <= set(shown := [date.fromisoformat(each["date"]) for each in document["days"]]):
        raise FireOpsError(
            f"The bulletin of {issue_day} shows only {describe(shown)}: choose that, or leave out --issued."
        )
    return Pipeline(region, issue_day)


def weather_note(pipeline: Pipeline, days: Days) -> str:
    """Say which weather an export is from, and how to get a bulletin's figures if they are from another."""
    records = pipeline.fire_risk.records(days).values()
    kinds = " and ".join(dict.fromkeys(str(record.provenance["status"]) for record in records))
    if isinstance(pipeline, Outlook):
        return f"These are the figures of the bulletin of {pipeline.issue_day}, from its forecast."
    note = f"These figures are from the {kinds or 'stored'} weather as it stands."
    if pipeline.issue_day:
        return f"{note} The bulletin of {pipeline.issue_day} had no forecast. Any fires are its own."
    foreseen = (
        day
        for day in reversed(days)
        if (outlook := outlook_of(pipeline.region, day)).issued(outlook.fire_risk)
    )
    if pipeline.region.forecast and (day := next(foreseen, None)):
        note += f" The bulletin of {day} used that night's forecast, and may differ: `--issued {day}` gives its own."
    return note


def outlook_of(region: Region, issue_day: date) -> Outlook:
    """Return the newest edition that was issued on a day, or else that day's replay."""
    replay = Outlook(region, issue_day, replay=True)
    return replay if replay.store.is_reenacted else Outlook(region, issue_day)


def provenance_of(pipeline: Pipeline, product: Daily, days: Days) -> dict[date, Provenance]:
    """Return the provenance of days that are current or, in an outlook, as they were issued."""
    about = {"issued": str(pipeline.issue_day)} if pipeline.issue_day else {}
    if not isinstance(pipeline, Outlook):
        product.require_current(days)
        if behind := plan.behind_inputs(pipeline, product.name, list(days)):
            raise FireOpsError(
                f"{product.name} is out of date for {describe(behind)}, since an input has changed: run "
                f"`fire-ops backfill {behind[0]} {behind[-1]}`."
            )
    elif set(days) <= set(issued := pipeline.issued(product)):
        if pipeline.store.is_reenacted:
            about["replay"] = "made later, and never issued"
    else:
        raise FireOpsError(
            f"The outlook of {pipeline.issue_day} holds {product.name} for {describe(issued) or 'no day'}: "
            "choose other days, or leave out --issued."
        )
    return {day: record.provenance | about for day, record in product.require(days).items()}


def risk_maps(pipeline: Pipeline, days: Days) -> Iterator[xr.Dataset]:
    """Yield each day's chance of a fire and danger class."""
    for day, provenance in provenance_of(pipeline, pipeline.fire_risk, days).items():
        risk = pipeline.fire_risk.read(day)
        maps = pipeline.grid.dataset(risk | {"danger_class": risk["danger_class"].astype(np.int8)})
        maps["probability"].attrs |= {"long_name": f"daily chance of {provenance['label']}", "units": "1"}
        maps["danger_class"].attrs |= {"long_name": "fire danger class", **flags(DANGER)}
        yield export_files.dated(maps, day, provenance)


def lightning_maps(pipeline: Pipeline, days: Days) -> Iterator[xr.Dataset]:
    """Yield each day's lightning index."""
    if not pipeline.region.lightning:
        raise FireOpsError("This region has no lightning index: add a [lightning] table to the region file.")
    for day, provenance in provenance_of(pipeline, pipeline.lightning_index, days).items():
        maps = pipeline.grid.dataset(pipeline.lightning_index.read(day))
        for name, meaning in LIGHTNING.items():
            maps[name].attrs |= {"long_name": meaning, "units": "1"}
        yield export_files.dated(maps, day, provenance)


def _features(pipeline: Pipeline, days: Days) -> Iterator[xr.Dataset]:
    for day, provenance in provenance_of(pipeline, pipeline.feature_grid, days).items():
        columns = pipeline.feature_grid.at_cells(day)
        maps = pipeline.grid.dataset(columns)
        for name in columns:
            maps[name].attrs["units"] = units_of(name)
        yield export_files.dated(maps, day, provenance, constant=pipeline.feature_grid.cell_features.static)


def span_days(pipeline: Pipeline, days: Days) -> Iterator[SpanDay]:
    """Yield each day's spans with their places and the marks of fires, and all its provenance as its stamp."""
    pipeline.line_spans.settings  # noqa: B018 - refuses a region without lines
    by_day = provenance_of(pipeline, pipeline.line_risk, days)
    places = Places.of(pipeline.region, pipeline.grid).locate(pipeline.line_spans.projected)
    risks = pipeline.line_risk.read_days(list(by_day))
    for (day, values), marks in zip(risks, marks_by_day(pipeline, by_day), strict=True):
        spans, provenance = pipeline.line_spans.spans.assign(**values), by_day[day]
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
        spans = marks.on(spans.join(places).assign(weighted_risk=weighted_risk(spans)))
        stamp["fires_as_of"] = marks.at.astimezone(pipeline.region.timezone).isoformat(timespec="minutes")
        yield SpanDay(day, spans, stamp, pipeline.line_spans.assets)


def _span_arrays(pipeline: Pipeline, days: Days) -> Iterator[xr.Dataset]:
    attributes = SPAN_ATTRIBUTES | {"lift": {"long_name": LIGHTNING["lift"], "units": "1"}}
    attributes["weighted_risk"] = {"long_name": MEANINGS["weighted_risk"]}
    attributes["threatened"] = {
        "long_name": "1 if a fire that burns at fires_as_of may reach it",
        "units": "1",
    }
    attributes["reach_chance"] = {"long_name": MEANINGS["reach_chance"].removesuffix(" [1]"), "units": "1"}
    attributes["fire_distance_m"] = {"long_name": "distance of the fire that threatens it", "units": "m"}
    units = {"longitude": "degrees_east", "latitude": "degrees_north", "voltage_kv": "kV", "town_km": "km"}
    units |= dict.fromkeys(("consequence", "ignition_factor", "corridor_circuits"), "1")
    for day, spans, provenance, assets in span_days(pipeline, days):
        variables = {}
        for name, column in (
            spans.drop(columns=["geometry", "incident_id"]).astype({"threatened": "float32"}).items()
        ):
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
    first = next(later := span_days(pipeline, days))
    about: dict[str, str] = {
        name: str(first.stamp[name])
        for name in ("simulated", "label", "model", "issued", "replay")
        if name in first.stamp
    }
    about |= {
        "region": region.display_name,
        "weather": weather_note(pipeline, days),
        "corridor_width_m": f"{settings.corridor_width_m:g}",
        "thresholds": region.thresholds.model_dump_json(),
        **MEANINGS,
    }
    stamped = (
        SpanDay(
            day,
            spans,
            {"region": region.display_name} | {key: stamp[key] for key in STAMP if key in stamp},
            assets,
        )
        for day, spans, stamp, assets in chain([first], later)
    )
    write(stamped, path, about)


EXPORTS: dict[str, dict[str, Writer]] = {
    "risk": {".nc": partial(_netcdf, risk_maps), ".tif": partial(_geotiff, risk_maps, "probability")},
    "lightning": {".nc": partial(_netcdf, lightning_maps), ".tif": partial(_geotiff, lightning_maps, "lift")},
    "features": {".nc": partial(_netcdf, _features)},
    "lines": {
        **{suffix: partial(_table, write) for suffix, write in TABLE_WRITERS.items()},
        ".nc": partial(_netcdf, _span_arrays),
    },
}
