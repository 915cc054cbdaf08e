"""The items of `latest.json`, from the objects and the words that the page and the alerts use."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from fire_ops.bulletin import fire_phrases
from fire_ops.bulletin.briefing import FOLDERS
from fire_ops.bulletin.faults import Fault
from fire_ops.bulletin.latest_schema import Caution, Day, Incident, Place, Reason, Span, Threat
from fire_ops.bulletin.messages import say
from fire_ops.bulletin.patrol_files import as_record
from fire_ops.bulletin.patrols import DayPatrols
from fire_ops.bulletin.situation import DayRisk, Situation
from fire_ops.lines.ranking import kilometres
from fire_ops.products.threats import Burning
from fire_ops.reports.export_tables import in_shortest_digits
from fire_ops.schema.classes import DANGER, FIRE_WEATHER, HIGH, LINE, NOT_ASSESSED, UNKNOWN

LISTED_CLASSES = {"danger_class": [DANGER[1].name, FIRE_WEATHER[1].name], "line_class": [LINE[HIGH].name]}


def day_of(situation: Situation, risk: DayRisk, patrols: DayPatrols | None) -> Day:
    """Sum a day up."""
    language, lines = situation.region.bulletin.language, dict[str, Any]()
    if patrols and risk.spans is not None:
        lengths = kilometres(risk.spans).sum()
        lines = {
            "danger_i_km": lengths["danger_i_km"] if risk.has_model else None,
            "high_km": lengths["high_km"] if risk.has_model else None,
            "unknown_km": risk.unknown_spans["length_m"].sum() / 1000,
            "patrol_km": patrols.length_km,
            "budget_km": patrols.budget_km,
            "ranked_by": patrols.ranked_by,
            "summary": patrols.summary().text(language),
            "notes": [note.text(language) for note in patrols.notes()],
        }
    return Day(
        date=risk.day,
        weather_source=risk.provenance["source"],
        weather_status=risk.provenance["status"],
        model_version=risk.provenance.get("model_version"),
        unknown_share=np.mean(risk.cells["danger_class"] == UNKNOWN),
        **lines,
    )


def places_of(situation: Situation, patrols: DayPatrols) -> Iterator[Place]:
    """Yield a day's places in order."""
    language = situation.region.bulletin.language
    for place in patrols.places:
        record = as_record(place, language)
        hours = record["hours"] or {}
        yield Place.model_validate(
            record
            | hours
            | {
                "date": patrols.day,
                "hours_start": place.hours and place.hours.start.replace(tzinfo=situation.region.timezone),
                "hours_end": place.hours and place.hours.end.replace(tzinfo=situation.region.timezone),
                "reasons": [
                    Reason(
                        theme=each.theme,
                        factor=each.odds_factor,
                        text=place.driver_words(each).text(language),
                    )
                    for each in place.drivers
                ],
                "geometry": _geojson(shapely.MultiLineString([each.geometry for each in place.stretches])),
            }
        )


def span_table(situation: Situation, risk: DayRisk, patrols: DayPatrols) -> gpd.GeoDataFrame:
    """Return all spans of a day in WGS84, with the fields of `Span` but for the marks of fires."""
    assert risk.spans is not None
    assert situation.spans is not None
    spans = risk.spans.join(situation.spans.drop(columns=risk.spans.columns, errors="ignore"))
    line_class, danger_class = (
        spans[column].map({code: level.name for code, level in levels.items()})
        for column, levels in (("line_class", LINE), ("danger_class", situation.danger_scale[1]))
    )
    place_ids = pd.Series({span: place.id for place in patrols.places for span in place.spans}, dtype="str")
    return spans.assign(
        date=str(risk.day),
        place_id=place_ids,
        line_class=line_class,
        danger_class=danger_class.mask(spans["line_class"] == NOT_ASSESSED, line_class),
    ).filter([*Span.model_fields, "geometry"])


def listed_spans(marked: pd.DataFrame) -> list[Span]:
    """Return those of a marked `span_table` that call for something."""
    in_class = marked[list(LISTED_CLASSES)].isin(LISTED_CLASSES).any(axis=1)
    listed = marked[in_class | marked["place_id"].notna() | marked["incident_id"].notna()]
    return [Span.model_validate(row) for row in _records(in_shortest_digits(listed))]


def incidents_of(burning: Burning) -> Iterator[Incident]:
    """Yield the incidents in order, each with the lines near it."""
    language, threats = burning.region.bulletin.language, dict[str, list[Threat]]()
    for line, record in zip(_rows(burning.lines), _records(burning.lines), strict=True):
        words = {
            "grade": fire_phrases.GRADES[line["severity"]],
            "text": say(fire_phrases.threat(line), language),
        }
        threats.setdefault(line["incident"], []).append(Threat.model_validate(record | words))
    incidents = burning.incidents.to_crs(4326)
    for incident, record in zip(_rows(incidents), _records(incidents), strict=True):
        yield Incident.model_validate(
            record
            | {
                "incident_id": incident["incident"],
                "merged_ids": list(incident["merged"]),
                "name": fire_phrases.incident_name(incident).text(language),
                "text": fire_phrases.incident_facts(incident).text(language),
                "threats": threats.get(incident["incident"], []),
                "geometry": _geojson(incident["geometry"]),
            }
        )


def warnings_of(faults: Iterable[Fault], language: str, is_about_fires: bool) -> Iterator[Caution]:
    """Yield one warning for each cause. The file may be published, so it names none of the server's folders."""
    for cause, group in groupby(sorted(faults, key=lambda fault: fault.cause), lambda fault: fault.cause):
        alike = list(group)
        yield Caution(
            warning_id=cause,
            is_grave=any(fault.grave for fault in alike),
            is_about_fires=is_about_fires,
            text=FOLDERS.sub("", " ".join(fault.message.text(language) for fault in alike)),
        )


def _records(table: pd.DataFrame) -> list[dict[str, Any]]:
    values = pd.DataFrame(table).drop(columns="geometry", errors="ignore")
    return _rows(values.astype(object).where(values.notna(), None))


def _rows(table: pd.DataFrame) -> list[Any]:
    """Return a dict for each row, several times as fast as pandas does."""
    names = list(table)
    return [dict(zip(names, row, strict=True)) for row in table.to_numpy(object).tolist()]


def _geojson(shape: shapely.Geometry) -> Mapping[str, Any]:
    return shapely.geometry.mapping(shapely.transform(shape, lambda points: points.round(5)))
