"""A place on the patrol list, its stretches of line, and their words."""

from dataclasses import dataclass
from functools import cached_property

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from fire_ops.bulletin import fire_phrases, phrases
from fire_ops.bulletin.messages import Message
from fire_ops.bulletin.positions import position
from fire_ops.lines.drivers import Driver
from fire_ops.lines.hours import Hours
from fire_ops.lines.patrols import into_stretches, place_id
from fire_ops.lines.ranking import span_chance_per_km
from fire_ops.lines.risk import SEVERITY, WORST_FIRST, worst_danger
from fire_ops.lines.spans import TOWER_COLUMNS
from fire_ops.lines.threats import AT_THE_LINE
from fire_ops.schema.classes import DANGER, FIRE_WEATHER, HIGH, Level

NAMED_CIRCUITS = 3
STRETCH_COLUMNS = [
    "span_id",
    "line_id",
    "name",
    "voltage_kv",
    "start_m",
    "length_m",
    *TOWER_COLUMNS,
    "geometry",
]


@dataclass(frozen=True)
class Stretch:
    """An unbroken run of one line. Its kilometres count from the line's start, and its points are in WGS84."""

    line_id: str
    name: str | None
    voltage_kv: float
    span_ids: list[str]
    from_km: float
    length_km: float
    from_tower: str | None
    to_tower: str | None
    geometry: shapely.LineString

    @property
    def to_km(self) -> float:
        return self.from_km + self.length_km

    @property
    def start(self) -> tuple[float, float]:
        return self._point(0)

    @property
    def end(self) -> tuple[float, float]:
        return self._point(-1)

    def circuit(self) -> Message | str:
        return fire_phrases.circuit(pd.Series(vars(self)))

    def words(self) -> Message:
        """Name the line, and the stretch's ends along it."""
        parts = [self.circuit(), Message("span.km", start=self.from_km, end=self.to_km)]
        if self.from_tower and self.to_tower:
            first, second = (" ".join(tower.split()) for tower in (self.from_tower, self.to_tower))
            parts.append(Message("span.towers", first=first, second=second))
        return Message("patrol.stretch", parts=parts)

    def _point(self, index: int) -> tuple[float, float]:
        longitude, latitude = self.geometry.coords[index]
        return round(longitude, 5), round(latitude, 5)


@dataclass(frozen=True, eq=False)
class Place:
    """The listed spans within 10 km of the worst of them, which is the place's pin."""

    rank: int
    ranked_by: str
    rows: gpd.GeoDataFrame
    """Its spans in WGS84, the worst first, with their positions in words and their values for the day."""
    threat: pd.Series | None
    """The pin's row of the threatened spans."""
    fire: pd.Series | None
    """The row of the incident that threatens the pin."""
    drivers: list[Driver]
    hours: Hours | None

    @cached_property
    def pin(self) -> pd.Series:
        return self.rows.iloc[0]

    @property
    def reason(self) -> str:
        return self.ranked_by if self.threat is None else "threatened"

    @property
    def id(self) -> str:
        return place_id(self.pin["longitude"], self.pin["latitude"])

    @property
    def spans(self) -> np.ndarray:
        """The positions of its spans in the network."""
        return self.rows.index.to_numpy()

    @property
    def span_ids(self) -> list[str]:
        return self.rows["span_id"].tolist()

    @property
    def length_km(self) -> float:
        return float(self.rows["length_m"].to_numpy().sum() / 1000)

    @property
    def chance_per_km(self) -> float:
        """Of a new fire, at the worst span. It is unknown if that of any span is."""
        return float(span_chance_per_km(self.rows).max())

    @property
    def fwi(self) -> float:
        return float(self.rows["fwi"].to_numpy().max())

    @cached_property
    def danger_class(self) -> int:
        classes, length_m = (self.rows[name].to_numpy() for name in ("danger_class", "length_m"))
        return int(worst_danger(classes, length_m, np.zeros(len(classes))).item())

    @property
    def danger(self) -> Level:
        """Without a model, the classes are those of the Fire Weather Index."""
        return (FIRE_WEATHER if self.ranked_by == "fire_weather" else DANGER)[self.danger_class]

    @property
    def line_class(self) -> int:
        return int(WORST_FIRST[SEVERITY[self.rows["line_class"].to_numpy()].min()])

    @property
    def reach_chance(self) -> float:
        return np.nan if self.threat is None else float(self.threat["reach_chance"])

    @property
    def incident_id(self) -> str | None:
        return None if self.threat is None else self.threat["incident"]

    @cached_property
    def stretches(self) -> list[Stretch]:
        """The pin's comes first."""
        spans = list(self.rows[STRETCH_COLUMNS].itertuples())
        return [_stretch([spans[row] for row in run]) for run in into_stretches(self.rows)]

    def where(self) -> Message:
        return position(self.pin)

    def circuits(self) -> list[Message | str]:
        return [each.circuit() for each in {each.line_id: each for each in self.stretches}.values()]

    def extent(self) -> Message:
        """Give its length and its first circuits."""
        circuits = self.circuits()
        if unnamed := len(circuits[NAMED_CIRCUITS:]):
            circuits[NAMED_CIRCUITS:] = [Message("alert.other_lines", n=unnamed)]
        return Message("patrol.extent", km=phrases.kilometres(self.length_km), circuits=circuits)

    def why(self) -> list[Message]:
        """Give what put it on the list, and then what makes it worse."""
        found = [self._reason()]
        if self.line_class == HIGH:
            found.append(Message("patrol.high"))
        return found + list(map(self.driver_words, self.drivers))

    def driver_words(self, driver: Driver) -> Message:
        """Say how much a driver raises the score that listed the place."""
        return phrases.reason(driver, "risk" if self.reason == "line_fire" else "odds")

    def when(self) -> Message | None:
        if (hours := self.hours) is None:
            return None
        end = f"{hours.end:%H:%M}".replace("00:00", "24:00")
        return Message("patrol.hours", **hours._asdict() | {"start": f"{hours.start:%H:%M}", "end": end})

    def _reason(self) -> Message:
        if self.threat is not None:
            key = "patrol.at_line" if self.threat["severity"] == AT_THE_LINE else "patrol.threatened"
            return Message(key, how=fire_phrases.approach(self.threat))
        return Message(f"patrol.{self.reason}", chance=phrases.chance(self.chance_per_km), fwi=self.fwi)


def name_and_age(incident: pd.Series) -> Message:
    """Name a fire, and say when it was last seen."""
    name = Message("incident.headline", name=fire_phrases.incident_name(incident))
    return fire_phrases.with_last_seen(name, incident)


def _stretch(spans: list) -> Stretch:
    first, last = spans[0], spans[-1]
    name, from_tower, to_tower = (
        None if pd.isna(text) else text for text in (first.name, first.from_tower, last.to_tower)
    )
    points = shapely.get_coordinates([span.geometry for span in spans])
    return Stretch(
        line_id=first.line_id,
        name=name,
        voltage_kv=first.voltage_kv,
        span_ids=[span.span_id for span in spans],
        from_km=first.start_m / 1000,
        length_km=sum(span.length_m for span in spans) / 1000,
        from_tower=from_tower,
        to_tower=to_tower,
        geometry=shapely.remove_repeated_points(shapely.LineString(points)),
    )
