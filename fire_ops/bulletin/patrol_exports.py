"""The patrol lists of published days, or of an outlook's, as one file."""

from collections.abc import Callable, Iterator, Sequence
from datetime import date
from functools import lru_cache, partial
from pathlib import Path

import geopandas as gpd

from fire_ops.bulletin.issued_patrols import issued_patrols
from fire_ops.bulletin.latest_schema import Latest
from fire_ops.bulletin.patrol_files import PatrolList, as_table, to_gpx, to_kml
from fire_ops.bulletin.patrols import Lister
from fire_ops.bulletin.reasons import explain_places
from fire_ops.bulletin.situation import DayRisk
from fire_ops.config import Region
from fire_ops.errors import FireOpsError
from fire_ops.products.catalog import Pipeline
from fire_ops.products.hours import forecast_steps
from fire_ops.products.places import Places
from fire_ops.products.reach import Reach
from fire_ops.products.threats import burning_at
from fire_ops.reports.exports import provenance_of
from fire_ops.reports.spreadsheets import spreadsheet_safe_csv
from fire_ops.reports.threat_marks import as_issued, fire_time
from fire_ops.store import Provenance

STAMP = ("status", "model_version", "issued", "replay")
"""The provenance that every row of a table repeats."""


def stored_patrols(source: Pipeline, days: Sequence[date]) -> Iterator[tuple[PatrolList, Provenance]]:
    """Yield each day's list and its provenance: the source's bulletin's, or else with the fires at its `fire_time`."""
    region, lines, pipeline = source.region, source.line_spans, Pipeline(source.region)
    lines.settings  # noqa: B018 - refuses a region without lines
    provenance_of(source, source.fire_risk, days)
    by_day, places = provenance_of(source, source.line_risk, days), Places.of(region, source.grid)
    lister = Lister(region, lines.projected.join(places.locate(lines.projected)))
    burning = lru_cache(1)(partial(burning_at, pipeline, replay=True, places=places, reach=Reach(pipeline)))
    bulletin = _bulletin(region, source.issue_day) if source.issue_day else None
    for day, values in source.line_risk.read_days(list(by_day)):
        risk = DayRisk(day, provenance := by_day[day], {}, lines.spans.assign(**values))
        risk.steps = forecast_steps(source.weather, day)
        if bulletin:
            yield issued_patrols(bulletin, risk, lister.spans), provenance
        else:
            fires = burning(fire_time(source, day))
            explain_places(source, source, [risk], [lister.on_day(risk, fires)])
            yield lister.on_day(risk, fires), provenance


def _bulletin(region: Region, issue_day: date) -> Latest:
    if not (document := as_issued(region, issue_day)):
        raise FireOpsError(
            f"No patrol list is on record for the bulletin of {issue_day}: leave out --issued."
        )
    return Latest.model_validate(document)


def _for_phones(encode: Callable[..., bytes], source: Pipeline, days: Sequence[date], path: Path) -> None:
    path.write_bytes(encode(source.region, *(patrols for patrols, _ in stored_patrols(source, days))))


def _table(source: Pipeline, days: Sequence[date]) -> gpd.GeoDataFrame:
    stored = list(stored_patrols(source, days))
    table = as_table((patrols for patrols, _ in stored), source.region.bulletin.language)
    stamps = {str(patrols.day): provenance for patrols, provenance in stored}
    columns = {
        key: [stamps[day][key] for day in table["date"]] for key in STAMP if key in stamps[str(days[0])]
    }
    return table.assign(region=source.region.display_name, **columns)


def _vectors(source: Pipeline, days: Sequence[date], path: Path) -> None:
    _table(source, days).to_file(path, layer="patrols")


def _csv(source: Pipeline, days: Sequence[date], path: Path) -> None:
    rows = _table(source, days).drop(columns="geometry")
    path.write_text(spreadsheet_safe_csv(rows), "utf-8-sig", newline="")  # Excel needs the byte-order mark


PATROL_WRITERS: dict[str, Callable[[Pipeline, Sequence[date], Path], None]] = {
    ".gpx": partial(_for_phones, to_gpx),
    ".kml": partial(_for_phones, to_kml),
    ".gpkg": _vectors,
    ".geojson": _vectors,
    ".csv": _csv,
}
