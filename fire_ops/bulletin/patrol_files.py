"""The patrol list for other programs: records, a table, and GPX and KML for a crew's phone."""

import html
import re
from collections.abc import Iterable
from typing import Any, TypeAlias
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import geopandas as gpd
import pandas as pd
import shapely

from fire_ops.bulletin import phrases
from fire_ops.bulletin.issued_patrols import IssuedPatrols
from fire_ops.bulletin.messages import Message, say
from fire_ops.bulletin.patrol_places import Place, Stretch, name_and_age
from fire_ops.bulletin.patrols import DayPatrols
from fire_ops.bulletin.positions import coordinates
from fire_ops.config import Region
from fire_ops.schema.classes import LINE

PatrolList: TypeAlias = DayPatrols | IssuedPatrols

NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
KML_COLOURS = {"threatened": "ff1c1cd7", "listed": "ff008cff"}
"""Red and orange, in KML's order: opacity, blue, green, red."""
POSITION = ("longitude", "latitude", "district", "nearest_town", "town_district", "town_km", "town_direction")
TABLE_TYPES = {
    **{"date": "str", "rank": "int", "place_id": "str", "reason": "str", "where": "str"},
    **{name: "float" if name in ("longitude", "latitude", "town_km") else "str" for name in POSITION},
    **{"length_km": "float", "circuits": "str", "stretches": "str", "why": "str"},
    **{"chance_per_km": "float", "danger_class": "str", "line_class": "str", "fwi": "float"},
    **{"incident_id": "str", "reach_chance": "float"},
    **{"hours_start": "str", "hours_end": "str", "gust_max_ms": "float", "humidity_min_pct": "float"},
    **{"span_ids": "str", "notes": "str"},
}


def as_record(place: Place, language: str) -> dict[str, Any]:
    """Return a place as JSON holds it. What is unknown is None."""
    hours = place.hours and {
        "start": place.hours.start.isoformat(timespec="minutes"),
        "end": place.hours.end.isoformat(timespec="minutes"),
        "gust_max_ms": round(place.hours.gust_max_ms, 1),
        "humidity_min_pct": round(place.hours.humidity_min_pct, 1),
    }
    return {
        "place_id": place.id,
        "rank": place.rank,
        "reason": place.reason,
        "where": say(place.where(), language),
        **{name: _known(place.pin[name]) for name in POSITION},
        "length_km": round(place.length_km, 3),
        "circuits": [say(circuit, language) for circuit in place.circuits()],
        "stretches": [_stretch_record(stretch) for stretch in place.stretches],
        "why": [say(reason, language) for reason in place.why()],
        "chance_per_km": _known(place.chance_per_km),
        "danger_class": place.danger.name,
        "line_class": LINE[place.line_class].name,
        "fwi": _known(round(place.fwi, 1)),
        "incident_id": place.incident_id,
        "reach_chance": _known(place.reach_chance),
        "hours": hours,
        "span_ids": place.span_ids,
    }


def as_table(days: Iterable[PatrolList], language: str) -> gpd.GeoDataFrame:
    """Return a row for each place and day, with its stretches as geometry and its lists as text."""
    rows, shapes = [], []
    for patrols in days:
        notes = " ".join(say(note, language) for note in patrols.notes())
        for place in patrols.places:
            record = as_record(place, language)
            record["stretches"] = [say(_ends(stretch), language) for stretch in place.stretches]
            hours = record["hours"] or {}
            rows.append(
                {
                    name: "; ".join(value) if isinstance(value, list) else value
                    for name, value in record.items()
                }
                | hours
                | {f"hours_{end}": hours.get(end) for end in ("start", "end")}
                | {"date": str(patrols.day), "notes": notes}
            )
            shapes.append(shapely.MultiLineString([stretch.geometry for stretch in place.stretches]))
    table = pd.DataFrame(rows, columns=list(TABLE_TYPES)).astype(TABLE_TYPES)
    return gpd.GeoDataFrame(table, geometry=shapes, crs=4326)


def to_gpx(region: Region, *days: PatrolList) -> bytes:
    """Write a waypoint to drive to for each place, and a track of its stretches."""
    gpx = Element("gpx", version="1.1", creator="fire_ops", xmlns="http://www.topografix.com/GPX/1/1")
    _add(gpx, "metadata", name=_title(region, days), desc="\n".join(_about(region, each) for each in days))
    places = [(_name(region, days, each, place), each, place) for each in days for place in each.places]
    for name, patrols, place in places:
        point = _add(gpx, "wpt", name=name, desc=_description(region, patrols, place), type=place.reason)
        point.attrib = _gpx_point(place.pin["longitude"], place.pin["latitude"])
    for name, _, place in places:
        track = _add(gpx, "trk", name=name, type=place.reason)
        for stretch in place.stretches:
            segment = _add(track, "trkseg")
            for longitude, latitude in stretch.geometry.coords:
                SubElement(segment, "trkpt", _gpx_point(longitude, latitude))
    return _document(gpx)


def to_kml(region: Region, *days: PatrolList) -> bytes:
    """Write a folder for each day, with a pin for each place and a path for each of its stretches."""
    kml, language = Element("kml", xmlns="http://www.opengis.net/kml/2.2"), region.bulletin.language
    document = _add(kml, "Document", name=_title(region, days))
    for name, colour in KML_COLOURS.items():
        style = SubElement(document, "Style", id=name)
        _add(style, "IconStyle", color=colour)
        _add(style, "LineStyle", color=colour, width="4")
    for patrols in days:
        folder = _add(document, "Folder", name=str(patrols.day), description=_html(_about(region, patrols)))
        for place in patrols.places:
            style_url = "#listed" if place.threat is None else "#threatened"
            name, text = _name(region, days, patrols, place), _html(_description(region, patrols, place))
            pin = _add(folder, "Placemark", name=name, description=text, styleUrl=style_url)
            _add(pin, "Point", coordinates=_kml_points([place.pin[["longitude", "latitude"]]]))
            for stretch in place.stretches:
                name = Message("patrol.name", rank=place.rank, where=stretch.words()).text(language)
                path = _add(folder, "Placemark", name=name, styleUrl=style_url)
                _add(path, "LineString", tessellate="1", coordinates=_kml_points(stretch.geometry.coords))
    return _document(kml)


def _known(value: Any) -> Any:
    return None if pd.isna(value) else value if isinstance(value, str) else float(value)


def _stretch_record(stretch: Stretch) -> dict[str, Any]:
    return {
        "line_id": stretch.line_id,
        "name": stretch.name,
        "voltage_kv": _known(stretch.voltage_kv),
        **{name: round(getattr(stretch, name), 3) for name in ("from_km", "to_km", "length_km")},
        "from_tower": stretch.from_tower,
        "to_tower": stretch.to_tower,
        "start": list(stretch.start),
        "end": list(stretch.end),
        "span_ids": stretch.span_ids,
    }


def _ends(stretch: Stretch) -> Message:
    start, end = (
        coordinates({"longitude": longitude, "latitude": latitude})
        for longitude, latitude in (stretch.start, stretch.end)
    )
    return Message("patrol.ends", stretch=stretch.words(), start=start, end=end)


def _title(region: Region, days: tuple[PatrolList, ...]) -> str:
    ends = sorted({days[0].day, days[-1].day})
    dates = " – ".join(say(day, region.bulletin.language) for day in ends)
    return Message("patrol.title", region=phrases.region_name(region), day=dates).text(
        region.bulletin.language
    )


def _about(region: Region, patrols: PatrolList) -> str:
    return " ".join(say(part, region.bulletin.language) for part in (patrols.summary(), *patrols.notes()))


def _name(region: Region, days: tuple[PatrolList, ...], patrols: PatrolList, place: Place) -> str:
    name = Message("patrol.name", rank=place.rank, where=place.where()).text(region.bulletin.language)
    return name if len(days) == 1 else f"{patrols.day} {name}"


def _description(region: Region, patrols: PatrolList, place: Place) -> str:
    """Each pin says its day, since a phone keeps the pins of earlier files."""
    title = _title(region, (patrols,))
    fire = None if place.fire is None else name_and_age(place.fire)
    parts = [title, place.extent(), place.when(), *place.why(), fire, *map(_ends, place.stretches)]
    return "\n".join(say(part, region.bulletin.language) for part in parts if part)


def _html(text: str) -> str:
    """Viewers read a KML description as HTML."""
    return html.escape(text).replace("\n", "<br>")


def _gpx_point(longitude: float, latitude: float) -> dict[str, str]:
    return {"lat": f"{latitude:.5f}", "lon": f"{longitude:.5f}"}


def _kml_points(points: Iterable[Any]) -> str:
    return " ".join(f"{longitude:.5f},{latitude:.5f}" for longitude, latitude in points)


def _add(parent: Element, tag: str, **children: str) -> Element:
    element = SubElement(parent, tag)
    for name, text in children.items():
        SubElement(element, name).text = NOT_IN_XML.sub("", text)
    return element


def _document(root: Element) -> bytes:
    indent(root)
    return tostring(root, "utf-8", xml_declaration=True)
