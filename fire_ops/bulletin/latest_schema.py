"""What `latest.json` and the webhooks hold. The published JSON Schema is made from these models and their words."""

import datetime as dt
from typing import Annotated, Any, Literal

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field

Chance = Annotated[float, Field(ge=0, le=1)]
Geometry = Annotated[dict[str, Any], Field(description="A GeoJSON geometry in WGS84.")]
LineClass = Literal["High", "Moderate", "Low", "Unknown", "Not assessed"]
Ranking = Literal["new_fire", "line_fire", "fire_weather"]


class Item(BaseModel):
    """Null is unknown or does not apply, and is never zero."""

    model_config = ConfigDict(use_attribute_docstrings=True, json_schema_serialization_defaults_required=True)


class Point(Item):
    """A position in WGS84 degrees, and how a crew finds it."""

    longitude: float
    latitude: float
    district: str | None
    nearest_town: str | None
    town_district: str | None
    """The town's own district, which may not be the point's."""
    town_km: float | None
    town_direction: str | None
    """From the town to the point: N, NE and so on."""


class Circuit(Item):
    """A line, as its file names it."""

    line_id: str
    name: str | None
    voltage_kv: float | None


class Bulletin(Item):
    """The night that gave the days, the places and the spans' risks."""

    issue_day: dt.date
    issued_at: AwareDatetime
    overdue_at: AwareDatetime
    """From this time on the bulletin is stale, and must not be shown as current."""
    headline: str


class Fires(Item):
    """The look at the fires that gave the incidents and the marks on the spans."""

    checked_at: AwareDatetime
    checked_by: Literal["night", "watch"]
    known_until: AwareDatetime | None
    """The time up to which the source has delivered."""
    is_complete: bool
    """If false, fires or threats may be missing, and a warning says why."""
    reach_model: str | None
    """The version that gave the chances, or `built-in`."""
    headline: str | None


class Day(Item):
    """One day of the bulletin. Its kilometres are of line, and null in a region without any."""

    date: dt.date
    weather_source: str
    weather_status: str
    """`forecast`, `preliminary`, `final` or `missing`."""
    model_version: int | None
    """Of the fire model. Without one, the danger classes are those of the Fire Weather Index."""
    unknown_share: Chance
    """Of the region's area."""
    danger_i_km: float | None = None
    """In danger class I, on the line that is known."""
    high_km: float | None = None
    """In line class High, on the line that is known."""
    unknown_km: float | None = None
    """Whose danger or line class is unknown. It may be in either."""
    patrol_km: float | None = None
    budget_km: float | None = None
    """Null with a threshold."""
    ranked_by: Ranking | None = None
    summary: str | None = None
    notes: list[str] = []


class Reason(Item):
    """Something that raises the risk at a place's worst span."""

    theme: str
    """Such as `wind`, `drought`, `dry_air`, `fire_weather`, `fuel` or `past_fires`."""
    factor: float
    """By how many times."""
    text: str


class Stretch(Circuit):
    """An unbroken run of one line in a place."""

    from_km: float
    to_km: float
    length_km: float
    from_tower: str | None
    to_tower: str | None
    start: tuple[float, float]
    """Longitude and latitude."""
    end: tuple[float, float]
    span_ids: list[str]


class Place(Point):
    """A place to patrol on a day. Its position is that of its worst span."""

    place_id: str
    """The same ground has the same id on any day."""
    date: dt.date
    rank: int
    reason: Literal["threatened"] | Ranking
    where: str
    length_km: float
    circuits: list[str]
    why: list[str]
    chance_per_km: Chance | None
    """Of a new fire along one kilometre of the worst span's corridor."""
    danger_class: str
    line_class: LineClass
    fwi: float | None
    incident_id: str | None
    """The fire that threatened it when the bulletin was issued."""
    reach_chance: Chance | None
    hours_start: AwareDatetime | None = None
    """The window of the worst wind and dryness, if the forecast has steps within the day."""
    hours_end: AwareDatetime | None = None
    gust_max_ms: float | None = None
    humidity_min_pct: float | None = None
    span_ids: list[str]
    reasons: list[Reason]
    stretches: list[Stretch]
    geometry: Geometry


class Span(Point, Circuit):
    """A span on a day, by its middle. The figures are those of `fire-ops export lines`."""

    span_id: str
    """It lasts as long as the line's id, route and `max_span_m` do."""
    date: dt.date
    place_id: str | None
    from_tower: str | None
    to_tower: str | None
    start_m: float
    length_m: float
    danger_class: str
    line_class: LineClass
    corridor_probability: Chance | None
    """Of a new fire in the span's corridor."""
    line_ignition_per_km: float | None
    large_fire_chance: Chance | None
    line_risk_per_km: float | None
    """The last two multiplied: a ranking."""
    wind_max_ms: float | None
    gust_max_ms: float | None
    fwi: float | None
    threatened: bool | None
    """By a fire that burns at `fires.checked_at`. Null if none is known to, but fires may be missing."""
    incident_id: str | None
    reach_chance: Chance | None
    """That a fire reaches a threatened span within 48 hours."""
    fire_distance_m: float | None


class Threat(Point, Circuit):
    """How an incident stands to one line, at the line's nearest span."""

    span_id: str
    grade: Literal["near", "threatened", "likely", "at_line"]
    """All but `near` raise an alert."""
    distance_m: float
    trend: Literal["new", "closing", "steady"]
    reach_chance: Chance | None
    """The highest along the line, within 48 hours."""
    threatened_km: float
    text: str


class Incident(Point):
    """A fire that burns."""

    incident_id: str
    """It lasts as the fire grows. Where fires merge, the oldest id lasts."""
    merged_ids: list[str]
    """The ids that this one has taken over."""
    name: str
    first_seen: AwareDatetime
    last_seen: AwareDatetime
    has_time: bool
    """False for an agency's record, of which only the day is known."""
    detections: int
    frp_mw: float | None
    area_ha: float | None
    growth_ha: float | None
    """Since the pass before."""
    is_large: bool
    is_reported: bool
    text: str
    threats: list[Threat]
    """The most important first."""
    geometry: Geometry


class Caution(Item):
    """Something that is wrong with the data."""

    warning_id: str
    """Its cause, such as `stale`, `unknown` or `no_fires`."""
    is_grave: bool
    """The risk or the fires may be worse than shown."""
    is_about_fires: bool
    """Such a warning is renewed by each round of the watch, and any other by each night."""
    text: str


class Findings(Item):
    """What the file and a webhook have in common."""

    schema_version: Literal[1] = 1
    """Fields may be added within a version, but none is removed or changes its meaning."""
    region: str
    is_simulated: bool
    is_replay: bool = False
    """Made afterwards, as of an earlier time. Nobody was given it then."""
    language: str
    bulletin: Bulletin | None = None
    fires: Fires | None = None
    warnings: list[Caution] = []
    incidents: list[Incident] = []
    """The most important first."""
    days: list[Day] = []
    places: list[Place] = []
    """By day, and in each in the order in which to visit them."""
    spans: list[Span] = []
    """Those in a place, threatened, High or in the top danger class, on the days that alerts cover."""


class Latest(Findings):
    """The newest bulletin, with the fires as the newest round of the watch saw them."""

    fires: Fires


class Webhook(Findings):
    """The `data` of an alert: its topic, and those items of the lists that are news."""

    topic: str


def json_schema() -> dict[str, Any]:
    """Return the schema of `latest.json`. That of a webhook's `data` is in it as `#/$defs/Webhook`."""
    latest, webhook = (model.model_json_schema(mode="serialization") for model in (Latest, Webhook))
    del webhook["$defs"]
    latest["$defs"]["Webhook"] = webhook
    return {"$schema": "https://json-schema.org/draft/2020-12/schema"} | latest
